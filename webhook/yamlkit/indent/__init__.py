"""Finds the line that is wrongly indented, by trying nearby re-indentations against a grammar."""
