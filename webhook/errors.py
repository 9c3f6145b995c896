class UserError(Exception):
    """A command cannot run, for a reason that its message explains to the user."""
