"""What features are written against."""
