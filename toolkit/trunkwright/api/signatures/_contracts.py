"""What a class asks of its subclasses, and what its decorator gives its instances."""

import ast
from collections.abc import Iterator
from typing import NamedTuple

from trunkwright.api.analysis import last_name
from trunkwright.api.signatures._classes import Class, Member
from trunkwright.api.signatures._constructors import flag, generator_of, real_name
from trunkwright.api.signatures._members import is_public
from trunkwright.api.signatures._names import blocks

_ABSTRACT = {
    "abstractmethod",
    "abstractproperty",
    "abstractclassmethod",
    "abstractstaticmethod",
}
_CONSTRUCTORS = ("__init__", "__new__")


def heading(of: Class) -> str:
    """Return the class's first line, with its decorators."""
    decorators = (f"@{ast.unparse(node)} " for node in of.header.decorator_list)
    given = ", ".join(map(ast.unparse, (*of.header.bases, *of.header.keywords)))
    return f"{''.join(decorators)}class {of.name}{f'({given})' if given else ''}"


def _is_abstract(member: Member) -> bool:
    nodes = member.defined.statements if member.defined else ()
    decorators = (d for node in nodes for d in getattr(node, "decorator_list", ()))
    return any(real_name(d, member.owner.namespace) in _ABSTRACT for d in decorators)


def _has_metaclass(of: Class) -> bool:
    """Return whether the class may have a metaclass, without which `abstractmethod`
    does nothing.
    """
    return any(each.header.keywords for each in of.known) or any(
        not isinstance(base, Class) and not base.is_builtin and base.name != "Generic"
        for base in of.lineage
    )


def newly_abstract(old: Class, new: Class) -> list[str]:
    may_have = any(each.namespace.source.mentions("abstract") for each in new.known)
    members = new.members.items() if may_have and _has_metaclass(new) else ()
    return [
        name
        for name, member in members
        if _is_abstract(member)
        and not (name in old.members and _is_abstract(old.members[name]))
    ]


def _pydantic_frozen(of: Class) -> bool | None:
    config = of.declared.get("model_config")
    keywords = [*of.header.keywords, *getattr(config and config.value, "keywords", ())]
    values = [keyword.value for keyword in keywords if keyword.arg == "frozen"]
    return getattr(values[0], "value", None) is True if values else None


def _freezer(of: Class) -> Class | None:
    """Return the class, itself or an ancestor, that makes its instances read-only."""
    for each in of.known:
        generator = generator_of(each)
        kind = generator and real_name(generator, each.namespace)
        if kind in ("frozen", "NamedTuple") or flag(generator, "frozen", False):
            return each
        if (is_frozen := _pydantic_frozen(each)) is not None:
            return each if is_frozen else None
    return None


def _orderer(of: Class) -> Class | None:
    return next((c for c in of.known if flag(generator_of(c), "order", False)), None)


def lost_abilities(old: Class, new: Class) -> Iterator[tuple[str, str, Class]]:
    """Yield each rule, what happened, and the class that is the cause."""
    # A base that reading cannot tell may have been a named tuple.
    was_writable = not (
        _freezer(old) or any(b.name in ("", "tuple") for b in old.outside)
    )
    if (freezer := _freezer(new)) and was_writable:
        yield "became-frozen", "is now frozen, so its fields cannot be assigned", freezer
    is_generated = all(generator_of(each) for each in (old, new))
    if is_generated and _orderer(old) and not (_orderer(new) or new.outside):
        kind = last_name(generator_of(new) or ast.Name(""))
        if "__lt__" not in new.members and kind not in ("s", "attrs"):
            yield "member-removed", "has lost `order=True`, so `<` fails on it", new


class Inheritance(NamedTuple):
    """What a class passes on to those that inherit from it."""

    # Its heading, and any fields that become parameters.
    outline: list[str]
    # Each with whether it is abstract.
    members: set[tuple[str, bool]]


def inherited_from(of: Class) -> Inheritance:
    statements = (node for block in blocks(of.node.body) for node in block)
    fields = [
        ast.dump(n) for n in statements if isinstance(n, ast.Assign | ast.AnnAssign)
    ]
    members = {
        (name, is_abstract)
        for name, member in of.members.items()
        if member.owner is of
        and (
            (is_abstract := _is_abstract(member))
            or is_public(name)
            or name in _CONSTRUCTORS
        )
    }
    has_fields = bool(
        of.header.decorator_list or of.header.keywords or generator_of(of)
    )
    return Inheritance([heading(of), *fields * has_fields], members)
