"""`trunkwright doctor`: tries the set-up on the real repository, and changes nothing."""

from trunkwright.doctor._command import doctor

__all__ = ["doctor"]
