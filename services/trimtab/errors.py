"""Errors that a user can act on. The CLI prints their text with no traceback."""


class TrimtabError(Exception):
    """The work could not be done."""

    exit_status = 1


class InputError(TrimtabError):
    """The input is wrong. The text names the place and the cause."""

    exit_status = 2
