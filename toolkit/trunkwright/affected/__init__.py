"""`trunkwright affected`: the packages of a monorepo that a change reaches."""

from trunkwright.affected._command import affected

__all__ = ["affected"]
