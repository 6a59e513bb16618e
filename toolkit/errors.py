"""Failures that a user can act on. The command line prints each as one line."""


class TkError(Exception):
    """Something failed for a reason outside tk; the message names the file and the cause."""

    exit_status = 1


class UsageError(TkError):
    """The options make no sense, alone or together."""

    exit_status = 2
