"""Compares what the public names are in two revisions, importing neither."""

from trunkwright.api.signatures._classes import Class, is_class
from trunkwright.api.signatures._compare import Comparison, Pair
from trunkwright.api.signatures._names import Defined, Namespace, Revision, blocks

__all__ = [
    "Class",
    "Comparison",
    "Defined",
    "Namespace",
    "Pair",
    "Revision",
    "blocks",
    "is_class",
]
