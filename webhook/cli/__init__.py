"""Defines the command line. Server and cluster libraries are imported only by the commands that need them."""
