"""`trunkwright health`: one page on what has landed, and on how CI has fared."""

from trunkwright.health._command import health

__all__ = ["health"]
