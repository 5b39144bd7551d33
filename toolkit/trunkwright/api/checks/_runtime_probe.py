"""Imports a package and reports what each public module holds. Run as a script.

Its arguments are REPORT PACKAGE [ROOT]. It appends one JSON object a line to REPORT,
so that what came before a crash is kept. It imports nothing of Trunkwright's.
"""

import importlib
import inspect
import json
import os
import pkgutil
import sys
from types import ModuleType
from typing import TextIO


def _describe(module: ModuleType) -> dict[str, object]:
    dtype = getattr(sys.modules.get("torch"), "dtype", ())
    listed = getattr(module, "__all__", None)
    names = []
    for name in dir(module):
        if listed is None and name.startswith("_"):
            continue
        try:
            value = getattr(module, name)
            if callable(value) or inspect.isclass(value) or isinstance(value, dtype):
                home = getattr(value, "__module__", None)
                is_public = listed is None or name in listed
                names.append((name, home if isinstance(home, str) else None, is_public))
        except Exception:
            # A lazy attribute whose optional dependency is missing.
            continue
    file = getattr(module, "__file__", None)
    return {"file": file, "has_all": listed is not None, "names": names}


def _visit(name: str, report: TextIO, seen: set[str], is_top: bool = False) -> None:
    def note(**fields: object) -> None:
        print(json.dumps({"module": name, **fields}), file=report, flush=True)

    note()
    try:
        module = importlib.import_module(name)
        folders = [f for f in vars(module).get("__path__", ()) if f not in seen]
    except (Exception, SystemExit) as error:
        return note(error=f"{type(error).__name__}: {error}")
    is_public = not any(part.startswith("_") for part in name.split("."))
    # Importing a submodule can add names to its parent, so the order is PyTorch's.
    if is_public and not is_top:
        note(**_describe(module))
    seen.update(folders)
    for child in pkgutil.iter_modules(folders, f"{name}."):
        if "__main__" not in child.name:
            _visit(child.name, report, seen)
    if is_public and is_top:
        note(**_describe(module))


if __name__ == "__main__":
    path, package, *roots = sys.argv[1:]
    sys.path[:0], sys.argv[1:] = roots, []
    with open(path, "a", encoding="utf-8") as stream:
        _visit(package, stream, set(), is_top=True)
        print(json.dumps({"module": package, "done": True}), file=stream)
    # A thread that an import started must not keep the check waiting.
    os._exit(0)
