"""Tells whether a name is gone from a module that could make names at run time.

Many modules have a `__getattr__` for a few deprecated names, or a function that looks
into `sys.modules`. Neither brings back a definition that was deleted.
"""

import ast
import functools
import re
from collections.abc import Iterator

from trunkwright.api.analysis._files import Unreadable
from trunkwright.api.analysis._module import CREATES_HIDDEN_NAMES, Module

_MAKES_NAMES = re.compile("|".join(CREATES_HIDDEN_NAMES))


def _is_written_out(table: ast.expr) -> bool:
    keys = table.keys if isinstance(table, ast.Dict) else getattr(table, "elts", [None])
    return all(isinstance(key, ast.Constant) for key in keys)


def _fixed_tables(tree: ast.Module) -> set[str]:
    """Return the constants that only `__getattr__` and `__dir__` use, so that nothing
    adds to them.
    """
    tables, used = set(), list[str]()
    for node in tree.body:
        match node:
            case ast.Assign([ast.Name(name)], value) | ast.AnnAssign(
                ast.Name(name), _, ast.expr() as value
            ) if _is_written_out(value):
                tables.add(name)
            case ast.FunctionDef("__getattr__" | "__dir__"):
                continue
        used += (each.id for each in ast.walk(node) if isinstance(each, ast.Name))
    return {name for name in tables if used.count(name) == 1}


def _for_any_name(
    block: list[ast.stmt], asked: str, tables: set[str]
) -> Iterator[ast.stmt]:
    """Yield the statements that run for a name which the module does not spell out."""
    for node in block:
        match node:
            case ast.If(ast.Compare(ast.Name(name), [test], [other])) if name == asked:
                is_listed = _is_written_out(other) or getattr(other, "id", "") in tables
                is_constant = isinstance(test, ast.Eq | ast.NotEq) and isinstance(
                    other, ast.Constant
                )
                if is_listed if isinstance(test, ast.In | ast.NotIn) else is_constant:
                    holds = isinstance(test, ast.NotIn | ast.NotEq)
                    taken = node.body if holds else node.orelse
                    yield from _for_any_name(taken, asked, tables)
                    continue
        yield node


def _refuses_other_names(tree: ast.Module) -> bool:
    """Return whether the module's `__getattr__` raises for them."""
    outside_classes = (n for n in tree.body if not isinstance(n, ast.ClassDef))
    match [node for node in outside_classes if "__getattr__" in ast.unparse(node)]:
        case [ast.FunctionDef("__getattr__", ast.arguments(args=[asked]), body, [])]:
            for step in _for_any_name(body, asked.arg, _fixed_tables(tree)):
                if isinstance(step, ast.Raise):
                    return True
                if any(isinstance(each, ast.Return) for each in ast.walk(step)):
                    return False
    return False


def _lines_that_make_names(module: Module) -> dict[int, str]:
    if not any(
        re.search(pattern, module.source.text) for pattern in CREATES_HIDDEN_NAMES
    ):
        return {}
    lines = enumerate(map(str.strip, module.source.lines), 1)
    return {n: s for n, s in lines if s[:1] != "#" and _MAKES_NAMES.search(s)}


class Gone:
    """The names that `old` defined, and that `new` has no way left to provide."""

    def __init__(self, old: Module, new: Module) -> None:
        self._old, self._new = old, new

    @functools.cached_property
    def _words(self) -> set[str]:
        return set(re.findall(r"\w+", self._new.source.text))

    @functools.cached_property
    def _makes_only_what_it_spells(self) -> bool:
        new, lines = self._new, _lines_that_make_names(self._new)
        known = set(_lines_that_make_names(self._old).values())
        if new.has_unknown_names or not known.issuperset(lines.values()):
            return False
        if not lines and "__getattr__" not in new.bindings:
            return True
        try:
            tree = new.source.parse()
        except Unreadable:
            return False
        definitions = [
            node
            for node in tree.body
            if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
        ]
        # What the import itself runs may read its names from anywhere.
        used = {
            each.id
            for node in {*tree.body}.difference(definitions)
            for each in ast.walk(node)
            if isinstance(each, ast.Name)
        }
        idle = {
            line
            for node in definitions
            if node.name not in used
            for line in range(node.lineno, (node.end_lineno or 0) + 1)
        }
        return idle.issuperset(lines) and (
            "__getattr__" not in new.bindings or _refuses_other_names(tree)
        )

    def __contains__(self, name: object) -> bool:
        return (
            name in self._old.bindings
            and name not in self._new.bindings
            and name not in self._new.submodules
            and name not in self._words
            and self._makes_only_what_it_spells
        )
