"""Finds the members and the bases that a class has lost."""

import builtins
import collections.abc
from collections.abc import Callable, Iterator

from trunkwright.api.analysis import last_name
from trunkwright.api.signatures._classes import Class, Member
from trunkwright.api.signatures._names import Defined, Outside
from trunkwright.api.signatures._unseen import Unseen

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
    """Only what is loaded in any case: nothing is imported for this."""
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
    """A private base shows only in its members."""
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
