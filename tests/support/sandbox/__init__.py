"""A stateful stand-in for GitHub on loopback, over real bare repositories."""

from tests.support.sandbox.server import Sandbox

__all__ = ["Sandbox"]
