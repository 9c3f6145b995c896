"""Turns each vendor's tables and configs into what nodes offer. Features share nothing but what is here and below."""
