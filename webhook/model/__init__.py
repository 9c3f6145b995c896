"""Answers "can this pod run there, and if not, why not", for every command and for admission."""
