"""Trunkwright's interface is the `trunkwright` command; its modules are private."""

__all__: list[str] = []
__version__ = "0.2.0"
