"""Finds the members and the bases that a class has lost."""

import ast
import builtins
import collections.abc
import functools
import re
from collections.abc import Callable, Iterator

from trunkwright.api.analysis import in_full, last_name
from trunkwright.api.signatures._classes import Class, Member
from trunkwright.api.signatures._names import (
    Defined,
    Namespace,
    Outside,
    blocks,
    names_bound_by,
)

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

# The special methods that a user's code reaches through syntax or a built-in.
_PROTOCOLS = {
    *(name for each in (int, set, dict, list) for name in dir(each)),
    *(
        f"__{a}{name}__"
        for a in ("", "a")
        for name in ("enter", "exit", "iter", "next")
    ),
    *("__call__", "__await__", "__matmul__", "__rmatmul__", "__fspath__", "__bytes__"),
    *("__getattr__", "__missing__", "__get__", "__set__", "__delete__"),
} - {*dir(object), "__getnewargs__"}
# For type checkers, or made by the class's own methods.
_NO_REAL_BASES = {"", "Protocol", "TypedDict", "NamedTuple"}
_TYPING_ALIASES = ("Dict", "List", "Tuple", "Set", "FrozenSet")
_OTHER_SPELLINGS = {
    "StrEnum": ("str", "Enum"),
    "IntEnum": ("int", "Enum"),
    "IntFlag": ("int", "Flag"),
}


def _in_body(of: Class) -> set[str]:
    """Return the names that the class's body binds, also those for type checkers only."""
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
    """Return the attributes that the class's text may assign.

    The rest need no walk through it.
    """
    text = of.text
    lines = _MAY_ASSIGN.findall(text)
    return {*re.findall(r"\.\s*(\w+)", " ".join(lines)), *_QUOTED.findall(text)}


def _mentioned(of: Class) -> set[str]:
    """Return the words that the class mentions as strings or as keywords."""
    found = re.findall(r"""['"](\w+)['"]|\b(\w+)=""", of.text)
    return {word for pair in found for word in pair}


def _set_from_outside(namespace: Namespace) -> set[tuple[str, str]]:
    """Return each class and member that the module sets from outside.

    An empty member means any.
    """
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


def is_public(name: str) -> bool:
    return not name.startswith("_") or name in _PROTOCOLS


def _may_override(name: str, member: Member) -> bool:
    nodes = member.defined.statements if member.defined else ()
    decorators = (last_name(d) for n in nodes for d in getattr(n, "decorator_list", ()))
    return (
        name.startswith("__")
        or "override" in decorators
        or f"super().{name}" in member.owner.text
    )


def _standard(base: Outside) -> type | None:
    """Return the built-in or `collections` class that a base names, without importing anything."""
    name = base.name.lower() if base.name in _TYPING_ALIASES else base.name
    found = (
        getattr(place, name, None) for place in (builtins, collections.abc, collections)
    )
    return next((each for each in found if isinstance(each, type)), None)


def may_still_have(
    name: str, member: Member, old: Class, new: Class, unseen: Unseen
) -> bool:
    standard = [object, *filter(None, map(_standard, new.outside))]
    unread = [base for base in new.outside if not _standard(base)]
    return (
        member.is_conditional
        or any(hasattr(each, name) for each in standard)
        or any(base not in old.outside for base in unread)
        or (bool(unread) and _may_override(name, member))
        or unseen.computes_members(new) > unseen.computes_members(old)
        or unseen.may_have(new, name)
    )


def lost_bases(
    old: Class, new: Class, is_public_base: Callable[[Class], bool]
) -> Iterator[str]:
    """Yield the public bases that the class has lost.

    A private base shows only in its members.
    """
    kept = {each.name for each in new.lineage}
    kept |= {name for each in list(kept) for name in _OTHER_SPELLINGS.get(each, ())}
    standard = [*filter(None, map(_standard, new.outside))]
    # A new base from outside may well inherit from the one that it replaces.
    if any(base not in old.outside and not _standard(base) for base in new.outside):
        return
    lost: set[Class | Outside] = set()
    for heir in old.known:
        for base in heir.bases:
            if base.name in kept or base in lost:
                continue
            if isinstance(base, Class):
                # It may live on as another name for a base that stays.
                now = new.namespace.find(base.name)
                is_alias = isinstance(now, Defined) and now.name in kept
                is_lost = not is_alias and is_public_base(base)
            else:
                wanted = _standard(base)
                is_lost = (
                    base in old.outside
                    and base.name not in _NO_REAL_BASES
                    and not base.name.startswith("_")
                    and not (
                        wanted and any(issubclass(each, wanted) for each in standard)
                    )
                )
            if is_lost:
                lost.update(base.lineage if isinstance(base, Class) else [base])
                yield base.name
