"""Reads the packages that Python, npm and Cargo declare, and compares the config with them."""

from trunkwright.manifests._drift import Drift, find_drift
from trunkwright.manifests._graph import LOCK_FILES, Found, find_packages, reachable
from trunkwright.manifests._manifest import Files, is_within

__all__ = [
    "LOCK_FILES",
    "Drift",
    "Files",
    "Found",
    "find_drift",
    "find_packages",
    "is_within",
    "reachable",
]
