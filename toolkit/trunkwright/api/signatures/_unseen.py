"""The members that a class may have, though its body and its `__init__` do not show them."""

import ast
import functools
import re

from trunkwright.api.analysis._expressions import last_name
from trunkwright.api.signatures._classes import Class
from trunkwright.api.signatures._names import Namespace, blocks, names_bound_by

_BY_COMPUTED_NAME = re.compile(
    r"def __getattr(?:ibute)?__|setattr(?:__)?\(\s*(?:self|cls),\s*[^\s'\"]"
    r"|__dict__(?:\.update|\[\w)|vars\(self\)|locals\(\)"
)
_SETS_BY_NAME = re.compile(r"_*setattr_*|register_\w+|add_module")
_ITSELF = re.compile(r"self|cls|obj|inst\w*")
_SET_FROM_OUTSIDE = re.compile(
    r"^[ \t]*(?:(\w+)\.(\w+) *=(?!=)|setattr\(\s*(\w+),)", re.M
)


def _set_inside(of: Class) -> set[str]:
    """In any method, or for type checkers only."""
    names = {
        name
        for block in blocks(of.node.body)
        for n in block
        for name in names_bound_by(n)
    }
    names.update(
        a.asname or a.name for n in of.node.body for a in getattr(n, "names", ())
    )
    for node in ast.walk(of.node):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            names.update(
                [node.attr] if _ITSELF.fullmatch(last_name(node.value)) else ()
            )
        elif isinstance(node, ast.Call) and _SETS_BY_NAME.fullmatch(last_name(node)):
            names.update(
                str(a.value) for a in node.args[:2] if isinstance(a, ast.Constant)
            )
        elif isinstance(node, ast.Subscript) and last_name(node.value) == "__dict__":
            names.add(str(getattr(node.slice, "value", "")))
    return names


def _mentioned(of: Class) -> set[str]:
    """As a string or as a keyword."""
    found = re.findall(r"""['"](\w+)['"]|\b(\w+)=""", of.text)
    return {word for pair in found for word in pair}


def _set_from_outside(namespace: Namespace) -> set[tuple[str, str]]:
    """Each class and member. With no member, it may be any."""
    found = _SET_FROM_OUTSIDE.findall(namespace.source.text)
    return {(owner or other, name) for owner, name, other in found}


class Unseen:
    def __init__(self) -> None:
        self._set_inside = functools.cache(_set_inside)
        self._mentioned = functools.cache(_mentioned)
        self._set_from_outside = functools.cache(_set_from_outside)
        self._computes = functools.cache(
            lambda of: bool(_BY_COMPUTED_NAME.search(of.text))
        )

    def computes_members(self, of: Class) -> bool:
        return any(map(self._computes, of.known))

    def may_have(self, of: Class, name: str) -> bool:
        computes = self.computes_members(of)
        return any(
            (name in each.text and name in self._set_inside(each))
            or (computes and name in self._mentioned(each))
            or {(each.name, name), (each.name, "")}
            & self._set_from_outside(each.namespace)
            for each in of.known
        )
