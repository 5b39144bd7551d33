"""Applies a statement that mentions `__all__` to what is known of its value."""

import ast
from dataclasses import replace

from trunkwright.api.analysis._expressions import Evaluator, last_name
from trunkwright.api.analysis._listing import UNKNOWN, Listing
from trunkwright.api.analysis._module import Scope

_ADDING_METHODS = ("append", "extend", "insert")
_HARMLESS_METHODS = ("sort", "reverse", "copy", "index", "count")
_READING_FUNCTIONS = (
    "sorted",
    "list",
    "tuple",
    "set",
    "frozenset",
    "len",
    "enumerate",
    "print",
    "join",
)
_WAYS_TO_ITSELF = (
    "modules",
    "globals",
    "vars",
    "locals",
    "getmodule",
    "import_module",
    "f_globals",
    "__globals__",
)


def _is_all(node: ast.AST) -> bool:
    return isinstance(node, ast.Name) and node.id == "__all__"


def _call(
    method: str, call: ast.Call, current: Listing, evaluator: Evaluator, scope: Scope
) -> Listing | None:
    if current.kind is tuple and method in (*_ADDING_METHODS, "remove", "sort"):
        return evaluator.fault(call, f"it is a tuple, which has no `{method}`")
    match method, call.args:
        case ("append", [name]) | ("insert", [_, name]):
            return current.plus(evaluator.item(name, scope))
        case "extend", [names]:
            return current.plus(evaluator.iterable(names, scope))
        case "remove", [ast.Constant(str(text))]:
            return current.without(text)
    return None


def changes_in_place(statement: ast.stmt) -> bool:
    """Return whether it needs an `__all__` to be there."""
    match statement:
        case ast.AugAssign(target) | ast.Expr(ast.Call(ast.Attribute(target))):
            return _is_all(target)
        case ast.Assign([target], value) if _is_all(target):
            return any(map(_is_all, ast.walk(value)))
    return False


def apply(statement: ast.stmt, evaluator: Evaluator, scope: Scope) -> bool:
    """Apply the statement to the scope's `__all__`.

    Return False if its form is not understood.
    """
    current = scope.listing or UNKNOWN
    result = None
    match statement:
        case ast.Assign([target], value) | ast.AnnAssign(target, _, value) if _is_all(
            target
        ):
            result = evaluator.sequence(value, scope) if value else current
        case ast.AugAssign(target, ast.Add(), value) if _is_all(target):
            more = evaluator.iterable(value, scope)
            result = current.plus(more)
            if current.kind is tuple and more.kind is list:
                result = evaluator.fault(statement, "it adds a list to a tuple")
        case ast.Expr(ast.Call(ast.Attribute(owner, method)) as call) if _is_all(owner):
            result = _call(method, call, current, evaluator, scope)
    scope.listing = result or scope.listing
    return result is not None


def _only_reads(parent: ast.AST) -> bool:
    match parent:
        case ast.Attribute(_, method):
            return method in _HARMLESS_METHODS
        case ast.Call():
            return last_name(parent) in _READING_FUNCTIONS
        case ast.Subscript(ctx=context):
            return isinstance(context, ast.Load)
    readers = (
        ast.For,
        ast.comprehension,
        ast.Compare,
        ast.BinOp,
        ast.Starred,
        ast.Return,
    )
    return isinstance(parent, (*readers, ast.FormattedValue))


def _has_its_own(tree: ast.AST) -> bool:
    """Return whether it is a function or class in which `__all__` is a local name."""
    if not isinstance(tree, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return False
    is_global = any(isinstance(node, ast.Global) for node in ast.walk(tree))
    assignments = (s for s in tree.body if isinstance(s, ast.Assign))
    return not is_global and any(_is_all(s.targets[0]) for s in assignments)


def may_change(tree: ast.AST) -> bool:
    """Return whether this code might change this module's `__all__`."""
    for parent in () if _has_its_own(tree) else ast.walk(tree):
        for node in ast.iter_child_nodes(parent):
            if _is_all(node) and not _only_reads(parent):
                return True
    reaches_itself = any(
        isinstance(node, ast.Name | ast.Attribute)
        and last_name(node) in _WAYS_TO_ITSELF
        for node in ast.walk(tree)
    )
    return reaches_itself and may_change_another_modules(tree)


def may_change_another_modules(tree: ast.AST) -> bool:
    """Return whether it might change an `__all__` that it reaches through a module object."""
    for parent in ast.walk(tree):
        for node in ast.iter_child_nodes(parent):
            if isinstance(node, ast.Constant) and node.value == "__all__":
                return True
            is_attribute = isinstance(node, ast.Attribute) and node.attr == "__all__"
            if is_attribute and not _only_reads(parent):
                return True
    return False


def forget(scope: Scope) -> None:
    """Forget what `__all__` holds, after a change that is not understood."""
    scope.listing = replace(UNKNOWN, kind=scope.listing.kind if scope.listing else None)
