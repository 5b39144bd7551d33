"""What sort of thing a name or a member is, and which changes of sort break its users."""

import ast

from trunkwright.api.analysis import last_name
from trunkwright.api.signatures._names import Defined, Function, Namespace, Thing

FUNCTION, ASYNC, CLASS = "a function", "an async function", "a class"
METHOD, ASYNC_METHOD = "a method", "an async method"
STATIC, CLASS_METHOD = "a static method", "a class method"
PROPERTY, WRITABLE, ATTRIBUTE = "a read-only property", "a property", "an attribute"
_VALUE = "a plain value"
_LITERALS = (ast.Constant, ast.List, ast.Tuple, ast.Dict, ast.Set, ast.JoinedStr)
_TYPE_ALIASES = {"Union", "Optional", "Literal", "Callable"}
_KEEP_A_FUNCTION = {
    "staticmethod",
    "classmethod",
    "abstractmethod",
    "overload",
    "override",
    "final",
}
_HARMLESS = {
    (METHOD, STATIC),
    (METHOD, CLASS_METHOD),
    (STATIC, CLASS_METHOD),
    (CLASS_METHOD, STATIC),
    *(
        (one, other)
        for one in (PROPERTY, ATTRIBUTE)
        for other in (PROPERTY, WRITABLE, ATTRIBUTE)
    ),
    (WRITABLE, ATTRIBUTE),
}


def functions_of(defined: Defined) -> list[Function | ast.Lambda]:
    if isinstance(defined.value, ast.Lambda):
        return [defined.value]
    if not isinstance(defined.last, Function):
        return []
    return [node for node in defined.statements if isinstance(node, Function)]


def _is_awaited(function: Function) -> bool:
    """Return whether the function is surely async. A decorator can change that."""
    decorators = set(map(last_name, function.decorator_list))
    return isinstance(function, ast.AsyncFunctionDef) and decorators <= _KEEP_A_FUNCTION


def kind_of(thing: Thing | None) -> str | None:
    """Return what sort of thing it is, or None where only running the code would tell."""
    if not isinstance(thing, Defined):
        return "a module" if isinstance(thing, Namespace) else None
    if isinstance(thing.last, Function):
        return ASYNC if _is_awaited(thing.last) else FUNCTION
    match thing.value:
        case ast.Lambda():
            return FUNCTION
        case ast.Subscript(value) if last_name(value) in _TYPE_ALIASES:
            return "a type alias"
        # It may be a placeholder, which other code fills in.
        case ast.Constant(None) if thing.namespace.source.mentions("global "):
            return None
        case ast.UnaryOp(_, value) | value if isinstance(value, _LITERALS):
            return _VALUE
    return CLASS if isinstance(thing.last, ast.ClassDef) else None


def member_kind(defined: Defined | None) -> str | None:
    if defined is None:
        return ATTRIBUTE
    if not isinstance(defined.last, Function):
        is_annotated = isinstance(defined.last, ast.AnnAssign) and not defined.value
        kind = _VALUE if is_annotated else kind_of(defined)
        return {_VALUE: ATTRIBUTE, CLASS: CLASS}.get(kind or "")
    decorators = {
        last_name(decorator).lower()
        for node in defined.statements
        for decorator in getattr(node, "decorator_list", ())
    }
    if "setter" in decorators:
        return WRITABLE
    if any(
        "property" in name or "attr" in name or "field" in name for name in decorators
    ):
        return PROPERTY if "property" in decorators else ATTRIBUTE
    if "staticmethod" in decorators:
        return STATIC
    if "classmethod" in decorators or any("validator" in name for name in decorators):
        return CLASS_METHOD
    return ASYNC_METHOD if _is_awaited(defined.last) else METHOD


def _decorators(thing: Thing | None) -> set[str]:
    last = thing.last if isinstance(thing, Defined) else None
    return set(map(last_name, getattr(last, "decorator_list", ())))


def is_broken(before: str, after: str, old: Thing | None, new: Thing | None) -> bool:
    if before == after or (before, after) in _HARMLESS:
        return False
    # It was a placeholder, which other code filled in.
    if isinstance(old, Defined) and getattr(old.value, "value", 0) is None:
        return False
    kinds, changed = {before, after}, _decorators(old) ^ _decorators(new)
    if kinds in ({FUNCTION, ASYNC}, {METHOD, ASYNC_METHOD}):
        return not (changed - _KEEP_A_FUNCTION)
    # What an instance is given, or a decorator of the project makes, can be anything.
    if old is None or new is None:
        return False
    unknown = (
        changed
        - _KEEP_A_FUNCTION
        - {"property", "setter", "cached_property", "dataclass"}
    )
    return not unknown or _VALUE in kinds
