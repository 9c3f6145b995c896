"""Reads MIG configs as mig-parted does, and knows the cards that they must fit."""
