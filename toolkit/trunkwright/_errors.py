"""Failures that the command line reports in a sentence, with no traceback."""


class TrunkwrightError(Exception):
    """The work could not be done."""


class UsageError(TrunkwrightError):
    """The arguments or the environment are wrong."""
