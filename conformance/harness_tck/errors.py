"""Errors that a command shows as one line."""


class UsageError(Exception):
    """The user asked for something that cannot be done. A command exits 2 on it."""
