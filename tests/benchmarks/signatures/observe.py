"""Imports one release, and writes down what some dotted paths are in it."""

import dataclasses
import dis
import importlib.util
import inspect
import json
import re
import sys

MISSING = object()


def instance_attributes(cls):
    names = {*vars(cls).get("__annotations__", ())}
    for function in vars(cls).values():
        if inspect.isfunction(function) and inspect.isfunction(
            code := inspect.unwrap(function)
        ):
            steps = list(dis.get_instructions(code))
            names |= {
                step.argval
                for before, step in zip(steps, steps[1:], strict=False)
                if step.opname == "STORE_ATTR" and before.argval == "self"
            }
            if "register_buffer" in code.__code__.co_names:
                names |= {c for c in code.__code__.co_consts if isinstance(c, str)}
    return names


def member(owner, name):
    """With the class or the module that it comes from."""
    for cls in owner.__mro__ if inspect.isclass(owner) else ():
        if name in vars(cls):
            return vars(cls)[name], cls
    for cls in reversed(owner.__mro__) if inspect.isclass(owner) else ():
        if name in instance_attributes(cls):
            return None, cls
    return getattr(owner, name, MISSING), owner


def walk(path):
    top, *parts = path.split(".")
    thing, owner = importlib.import_module(top), None
    for count, part in enumerate(parts, 1):
        parent = thing
        thing, owner = member(parent, part)
        is_in_module = inspect.ismodule(parent) and hasattr(parent, "__path__")
        # A function can hide the submodule that it has its name from.
        if is_in_module and (
            thing is MISSING or count < len(parts) and not inspect.isclass(thing)
        ):
            name = f"{parent.__name__}.{part}"
            if importlib.util.find_spec(name):
                thing = importlib.import_module(name)
        if thing is MISSING:
            break
    return thing, owner


def kind_of(thing):
    if inspect.ismodule(thing):
        return "module"
    if inspect.isclass(thing):
        return "class"
    if isinstance(thing, staticmethod | classmethod):
        return type(thing).__name__
    if inspect.iscoroutinefunction(thing):
        return "async"
    if isinstance(thing, property):
        return "writable" if thing.fset else "value"
    return (
        "function"
        if callable(thing) and "typing" not in type(thing).__module__
        else "value"
    )


def parameters(thing, owner, name):
    if name == "__init__" and thing is object.__init__:
        return []
    try:
        signature = inspect.signature(getattr(thing, "__func__", thing))
    except (TypeError, ValueError):
        return None
    fields = {}
    if name == "__init__" and dataclasses.is_dataclass(owner):
        fields = {
            f.name: f.default_factory
            for f in dataclasses.fields(owner)
            if callable(f.default_factory)
        }
    has_self = inspect.isclass(owner) and not isinstance(thing, staticmethod)

    def default(p):
        value = (
            fields[p.name]()
            if repr(p.default) == "<factory>" and p.name in fields
            else p.default
        )
        return None if value is p.empty else re.sub(" at 0x\\w+", "", repr(value))

    def kind(p):
        is_mangled = re.match(r"_\w*__\w", p.name) and p.kind is p.POSITIONAL_OR_KEYWORD
        return "POSITIONAL_ONLY" if is_mangled else p.kind.name

    found = [[p.name, kind(p), default(p)] for p in signature.parameters.values()]
    return found[has_self and bool(found) and not found[0][1].startswith("VAR") :]


def name_of(thing):
    return (
        thing.__name__
        if inspect.ismodule(thing)
        else f"{thing.__module__}.{thing.__qualname__}"
    )


def observe(path):
    try:
        thing, owner = walk(path)
    except BaseException as error:
        return {"error": repr(error)}
    if thing is MISSING:
        return {"exists": False}
    name = path.rpartition(".")[2]
    is_named = (
        inspect.isclass(thing) or inspect.isfunction(thing) or inspect.ismodule(thing)
    )
    return {
        "exists": True,
        "identity": (
            name_of(thing)
            if is_named and not inspect.isclass(owner)
            else f"{name_of(owner)}.{name}"
        ),
        "listed": (
            name in owner.__all__
            if hasattr(owner, "__all__") and inspect.ismodule(owner)
            else None
        ),
        "kind": kind_of(thing),
        "abstract": inspect.isclass(owner)
        and name in getattr(owner, "__abstractmethods__", ()),
        "frozen": inspect.isclass(thing)
        and (
            getattr(vars(thing).get("__dataclass_params__"), "frozen", False)
            or "frozen" in getattr(thing.__setattr__, "__name__", "")
        ),
        "parameters": parameters(thing, owner, name),
        "bases": (
            [name_of(cls) for cls in getattr(thing, "__mro__", ())[1:]]
            if inspect.isclass(thing)
            else []
        ),
    }


if __name__ == "__main__":
    folder, questions, answers = sys.argv[1:]
    sys.path.insert(0, folder)
    with open(questions) as file:
        observed = {path: observe(path) for path in json.load(file)}
    with open(answers, "w") as file:
        json.dump(observed, file)
