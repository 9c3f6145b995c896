"""Reads users' files, and cuts them into documents."""
