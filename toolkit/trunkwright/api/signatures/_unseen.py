"""The members that a class may have, though its body and its `__init__` do not show them."""

import ast
import functools
import re

from trunkwright.api.analysis import in_full, last_name
from trunkwright.api.signatures._classes import Class
from trunkwright.api.signatures._names import Namespace, blocks, names_bound_by

_BY_COMPUTED_NAME = re.compile(
    r"def __getattr(?:ibute)?__|setattr(?:__)?\(\s*(?:self|cls),\s*[^\s'\"]"
    r"|__dict__(?:\.update|\[\w)|vars\(self\)|locals\(\)"
)
_SETS_BY_NAME = re.compile(r"_*setattr_*|register_\w+|add_module")
# What stands before an `=`, over several lines if in brackets, or after `for` or `as`.
_MAY_ASSIGN = re.compile(
    r"(?m)^[ \t]*+(?:[(\[][^=]{0,2000}|[^\n]*)=(?!=)|\b(?:for|as) [^\n]*"
)
_QUOTED = re.compile(r"""['"](\w+)['"]""")
_ITSELF = re.compile(r"self|cls|obj|inst\w*")
_SET_FROM_OUTSIDE = re.compile(
    r"^[ \t]*(?:(\w+)\.(\w+) *=(?!=)|setattr\(\s*(\w+),)", re.M
)


def _in_body(of: Class) -> set[str]:
    """For type checkers only, too."""
    names = {
        name
        for block in blocks(of.node.body)
        for n in block
        for name in names_bound_by(n)
    }
    return names.union(
        a.asname or a.name for n in of.node.body for a in getattr(n, "names", ())
    )


def _set_in_methods(of: Class) -> set[str]:
    names: set[str] = set()
    for node in ast.walk(in_full(of.header, of.namespace.source)):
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


def _may_be_set(of: Class) -> set[str]:
    """Most attributes are only read, and spare us a walk through the class."""
    text = of.text
    lines = _MAY_ASSIGN.findall(text)
    return {*re.findall(r"\.\s*(\w+)", " ".join(lines)), *_QUOTED.findall(text)}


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
        self._in_body = functools.cache(_in_body)
        self._may_be_set = functools.cache(_may_be_set)
        self._set_in_methods = functools.cache(_set_in_methods)
        self._mentioned = functools.cache(_mentioned)
        self._set_from_outside = functools.cache(_set_from_outside)
        self._computes = functools.cache(
            lambda of: bool(_BY_COMPUTED_NAME.search(of.text))
        )

    def computes_members(self, of: Class) -> bool:
        return any(map(self._computes, of.known))

    def _sets(self, of: Class, name: str) -> bool:
        return name in self._in_body(of) or (
            name in self._may_be_set(of) and name in self._set_in_methods(of)
        )

    def may_have(self, of: Class, name: str) -> bool:
        computes = self.computes_members(of)
        return any(
            self._sets(each, name)
            or (computes and name in self._mentioned(each))
            or {(each.name, name), (each.name, "")}
            & self._set_from_outside(each.namespace)
            for each in of.known
        )
