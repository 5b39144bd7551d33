"""Lets a folder's `__init__.py` import each of its names only when that is first used.

A command then loads just the modules that it needs, and starts quickly.
"""

import importlib
import re
import sys
from collections.abc import Callable
from pathlib import Path

_IMPORT = re.compile(r"^ +from (\S+) import (\([^)]*|.*)", re.MULTILINE)
_NAME = re.compile(r"(\w+)(?: as (\w+))?")


def import_on_demand(package: str) -> Callable[[str], object]:
    """Return a `__getattr__` that makes the package's `if TYPE_CHECKING:` imports."""
    face = sys.modules[package]
    homes = {
        alias or name: (module, name)
        for module, names in _IMPORT.findall(
            Path(str(face.__file__)).read_text("utf-8")
        )
        for name, alias in _NAME.findall(names)
    }

    def find(wanted: str) -> object:
        if wanted not in homes:
            raise AttributeError(f"module {package!r} has no attribute {wanted!r}")
        module, name = homes[wanted]
        if module == package:
            return importlib.import_module(f"{package}.{name}")
        return getattr(importlib.import_module(module), name)

    return find
