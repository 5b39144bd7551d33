"""Imports every module of a package, and prints what it saw as JSON. Run as a script.

It shares no code with Trunkwright, whose results it is there to judge.
"""

import contextlib
import importlib
import inspect
import json
import os
import pkgutil
import sys


def describe(module):
    listed = getattr(module, "__all__", None)
    try:
        exec(f"from {module.__name__} import *", {})
        star_works = True
    except Exception:
        star_works = False
    own = [
        name
        for name, value in list(vars(module).items())
        if (inspect.isfunction(value) or inspect.isclass(value))
        and getattr(value, "__module__", None) == module.__name__
    ]
    return {
        "file": getattr(module, "__file__", None),
        "all": None if listed is None else [str(name) for name in listed],
        "own": own,
        "names": list(vars(module)),
        "star_works": star_works,
    }


def walk(name):
    with contextlib.suppress(BaseException):
        module = importlib.import_module(name)
        modules[name] = module
        for child in pkgutil.iter_modules(vars(module).get("__path__", ()), f"{name}."):
            if "__main__" not in child.name:
                walk(child.name)


root, package, report = sys.argv[1:]
sys.path.insert(0, root)
sys.argv[1:], modules = [], {}
walk(package)
with open(report, "w") as stream:
    json.dump({name: describe(module) for name, module in modules.items()}, stream)
os._exit(0)
