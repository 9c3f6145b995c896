"""Finds the line whose indentation slipped, by trying nearby re-indentations against a grammar."""
