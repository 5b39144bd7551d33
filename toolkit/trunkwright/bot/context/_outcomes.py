"""The ways in which a step can end early."""

from trunkwright.forge import ForgeError


class Refused(Exception):
    """The command cannot be carried out, for the reason given."""


class NotReady(ForgeError):
    """GitHub has said "not yet" for as long as a run waits. That is no failed run."""
