"""From files to a set of objects, and from findings back to lines and edits."""
