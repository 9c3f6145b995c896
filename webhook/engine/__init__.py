"""Runs one pipeline for admission, the dry run and the command line.

It has dispatch, exemptions, mutation, attribution and modes.
"""
