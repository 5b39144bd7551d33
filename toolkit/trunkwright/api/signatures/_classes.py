"""A class as its users see it: its bases, and its members with those that it inherits."""

import ast
import functools
from collections.abc import Iterator
from dataclasses import dataclass

from trunkwright.api.analysis import INITIALIZERS, MAX_DEPTH, text_of, with_interface
from trunkwright.api.signatures._names import (
    Defined,
    Function,
    Outside,
    Thing,
    blocks,
    names_bound_by,
    without_wrapping,
)

# Bases from outside that bring no public member.
_BARE_BASES = {"object", "ABC", "Generic", "Protocol"}


@dataclass(frozen=True, eq=False)
class Member:
    owner: "Class"
    # None: it is in `__slots__`, or the instance is given what may be a function.
    defined: Defined | None
    line: int

    @property
    def is_conditional(self) -> bool:
        """Whether it is under an `if` or a `try`, and so may never have existed."""
        last = self.defined.last if self.defined else None
        is_declared = self.defined in self.owner.declared.values()
        return is_declared and last not in self.owner.node.body


def is_class(thing: Thing | None) -> bool:
    """Return whether it is a class that the project defines."""
    return isinstance(thing, Defined) and isinstance(thing.last, ast.ClassDef)


def _set_on_self(function: Function) -> Iterator[tuple[ast.Attribute, ast.expr | None]]:
    own = [arg.arg for arg in (*function.args.posonlyargs, *function.args.args)][:1]
    for block in blocks(function.body):
        for node in block:
            if isinstance(node, ast.Assign | ast.AnnAssign):
                targets = (
                    node.targets if isinstance(node, ast.Assign) else [node.target]
                )
                for part in (p for t in targets for p in getattr(t, "elts", [t])):
                    match part:
                        case ast.Attribute(ast.Name(name)) if name in own:
                            yield part, node.value


class Classes:
    """Reads each class once."""

    def __init__(self) -> None:
        self._known: dict[Defined, Class] = {}
        self._reading: list[Defined] = []

    def _base(self, node: ast.expr, of: Defined) -> "Class | Outside":
        for _ in range(MAX_DEPTH):
            node = node.value if isinstance(node, ast.Subscript) else node
            thing = of.namespace.evaluate(node)
            if not (
                isinstance(thing, Defined) and isinstance(thing.value, ast.Subscript)
            ):
                break
            node, of = thing.value, thing
        if isinstance(thing, Outside):
            return thing
        is_followed = thing not in self._reading and len(self._reading) < MAX_DEPTH
        if isinstance(thing, Defined) and is_class(thing) and is_followed:
            return self.read(thing)
        # With no name, it is one that reading cannot tell: a call, for example.
        return Outside("")

    def read(self, defined: Defined) -> "Class":
        if defined not in self._known:
            assert isinstance(defined.last, ast.ClassDef)
            self._reading.append(defined)
            bases = [self._base(node, defined) for node in defined.last.bases]
            self._known[defined] = Class(self._reading.pop(), defined.last, bases)
        return self._known[defined]


class Class:
    """A class of the project, with its ancestors and its members."""

    def __init__(
        self, defined: Defined, header: ast.ClassDef, bases: "list[Class | Outside]"
    ) -> None:
        self.name, self.namespace = defined.name, defined.namespace
        self.header, self.bases = header, bases
        inherited = [
            a for b in bases for a in (b.lineage if isinstance(b, Class) else [b])
        ]
        # As in Python, a base that several share comes after them all.
        self.lineage: list[Class | Outside] = [
            self,
            *[*dict.fromkeys(inherited[::-1])][::-1],
        ]

    @functools.cached_property
    def node(self) -> ast.ClassDef:
        return with_interface(self.header, self.namespace.source)

    @functools.cached_property
    def text(self) -> str:
        return text_of(self.header, self.namespace.source)

    @property
    def heading(self) -> str:
        bases = ", ".join(map(ast.unparse, self.header.bases))
        return f"class {self.name}({bases})" if bases else f"class {self.name}"

    @functools.cached_property
    def known(self) -> "list[Class]":
        """Itself and the ancestors that the project defines."""
        return [each for each in self.lineage if isinstance(each, Class)]

    @functools.cached_property
    def outside(self) -> list[Outside]:
        return [
            a
            for a in self.lineage
            if isinstance(a, Outside) and a.name not in _BARE_BASES
        ]

    @functools.cached_property
    def declared(self) -> dict[str, Defined]:
        """What its own body binds. Of several branches, the first counts."""
        found: dict[str, Defined] = {}
        for block in blocks(
            self.node.body, self.namespace.source.path.suffix == ".pyi"
        ):
            here: dict[str, list[ast.stmt]] = {}
            for node in block:
                for name in names_bound_by(node):
                    here.setdefault(name, []).append(node)
            for name, nodes in here.items():
                found.setdefault(
                    name, Defined(self.namespace, name, without_wrapping(name, nodes))
                )
        # `old_name = new_name`
        for name, defined in found.items():
            if isinstance(defined.value, ast.Name) and defined.value.id in found:
                found[name] = found[defined.value.id]
        return found

    def _on_instances(self) -> Iterator[tuple[str, Member]]:
        slots = self.declared.get("__slots__")
        for slot in getattr(slots and slots.value, "elts", ()):
            if isinstance(slot, ast.Constant) and str(slot.value).isidentifier():
                yield str(slot.value), Member(self, None, slot.lineno)
        for defined in filter(None, map(self.declared.get, INITIALIZERS)):
            sets = (
                _set_on_self(defined.last) if isinstance(defined.last, Function) else ()
            )
            for target, value in sets:
                # To its users, it is like a field that the class declares.
                field = ast.copy_location(
                    ast.AnnAssign(target, target, None, 0), target
                )
                may_be_called = isinstance(value, ast.Lambda | ast.Call | ast.Attribute)
                declared = (
                    None
                    if may_be_called
                    else Defined(self.namespace, target.attr, (field,))
                )
                yield target.attr, Member(self, declared, target.lineno)

    @functools.cached_property
    def _own_members(self) -> tuple[dict[str, Member], dict[str, Member]]:
        declared = {
            name: Member(self, defined, defined.last.lineno)
            for name, defined in self.declared.items()
            if not _is_init_only(defined.last)
        }
        return declared, dict(self._on_instances())

    @functools.cached_property
    def members(self) -> dict[str, Member]:
        found: dict[str, Member] = {}
        for part in (1, 0):
            for ancestor in reversed(self.known):
                found |= ancestor._own_members[part]
        return found

    @property
    def has_annotations(self) -> bool:
        return any(isinstance(node, ast.AnnAssign) for node in self.node.body)


def _is_init_only(node: ast.stmt) -> bool:
    if not isinstance(node, ast.AnnAssign):
        return False
    return "InitVar" in ast.unparse(node.annotation) and node.value is None
