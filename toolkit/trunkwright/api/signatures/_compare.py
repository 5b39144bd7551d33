"""Compares what each public name stood for with what it stands for now."""

import ast
import functools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from trunkwright.api.analysis import Unreadable
from trunkwright.api.signatures import _contracts, _kinds, _members
from trunkwright.api.signatures._calls import Break, broken_calls
from trunkwright.api.signatures._classes import Class, Classes, Member, is_class
from trunkwright.api.signatures._constructors import Constructors
from trunkwright.api.signatures._members import Unseen
from trunkwright.api.signatures._names import Defined, Namespace, Thing
from trunkwright.api.signatures._signature import Callee, callee_of
from trunkwright.api.signatures._unchanged import (
    SameClasses,
    has_same_header,
    is_same_function,
)

_METHODS = (_kinds.METHOD, _kinds.ASYNC_METHOD, _kinds.STATIC, _kinds.CLASS_METHOD)


class Pair(NamedTuple):
    """A name that is public in both revisions."""

    module: str
    name: str
    old: Thing
    new: Thing
    # Where the name is, for a thing that has no line of its own.
    namespace: Namespace
    line: int


class Edit(NamedTuple):
    breaks: bool
    added_members: set[str]


class _Found(NamedTuple):
    found: Break
    seen_on: Class | None = None
    # The same for a class and for all that inherit the break from it.
    cause: object = None


def _callee(defined: Defined, name: str, kind: str | None) -> Callee:
    has_self = kind in _METHODS and kind != _kinds.STATIC
    is_operator = has_self and name.endswith("__") and not name.endswith("__call__")
    return callee_of(
        _kinds.functions_of(defined), defined.namespace, has_self, is_operator
    )


def _shown(name: str, thing: Thing | None, kind: str | None) -> str:
    if isinstance(thing, Defined):
        if isinstance(thing.last, ast.ClassDef):
            return f"class {name}"
        if kind in (*_METHODS, _kinds.FUNCTION, _kinds.ASYNC):
            prefix = "async " * isinstance(thing.last, ast.AsyncFunctionDef)
            return prefix + _callee(thing, name, kind).promised[0].text(name)
        if thing.value:
            return f"{name} = {ast.unparse(thing.value)[:80]}"
    return f"module {name}" if isinstance(thing, Namespace) else name


def _changed_kind(
    name: str,
    things: Sequence[Thing | None],
    kinds: Sequence[str | None],
    place: tuple[Namespace, int],
) -> Break | None:
    (old, new), (before, after) = things, kinds
    if not (before and after and _kinds.is_broken(before, after, old, new)):
        return None
    shown = _shown(name, old, before), _shown(name, new, after)
    return Break(
        "kind-changed", name, f"was {before} and is now {after}", *shown, *place
    )


def _changed_calls(name: str, old: Defined, new: Defined) -> Iterator[Break]:
    if not has_same_header(old, new):
        yield from broken_calls(
            name, _callee(old, name, None), _callee(new, name, None)
        )


def _changed_contracts(name: str, old: Class, new: Class) -> Iterator[_Found]:
    for member in _contracts.newly_abstract(old, new):
        dotted, now = f"{name}.{member}", new.members[member]
        what = "is newly abstract, so every subclass has to define it"
        after = _shown(dotted, now.defined, _kinds.member_kind(now.defined))
        place = now.owner.namespace, now.line
        yield _Found(
            Break("abstract-added", dotted, what, old.heading, after, *place),
            old,
            now.owner,
        )
    for rule, what, owner in _contracts.lost_abilities(old, new):
        place = owner.namespace, owner.header.lineno
        headings = _contracts.heading(old), _contracts.heading(new)
        yield _Found(Break(rule, name, what, *headings, *place), old, owner)


class Comparison:
    """Finds the breaks in pairs of old and new definitions."""

    def __init__(self, had_public_name: Callable[[Class], bool]) -> None:
        self._had_public_name = had_public_name
        self.errors: list[Unreadable] = []
        self._unseen = Unseen()
        # Hundreds of classes may inherit one member.
        self._sound: set[tuple[Member, Member]] = set()
        self._callee = functools.cache(_callee)
        self._constructors = Constructors()
        self._classes, self._is_same_class = Classes(), SameClasses()

    def _member(self, name: str, was: Member, now: Member) -> Iterator[Break]:
        old, new = was.defined, now.defined
        if old and new and has_same_header(old, new):
            return
        kinds = _kinds.member_kind(old), _kinds.member_kind(new)
        if changed := _changed_kind(
            name, (old, new), kinds, (now.owner.namespace, now.line)
        ):
            yield changed
        elif old and new and all(kind in _METHODS for kind in kinds):
            member = name.rpartition(".")[2]
            yield from broken_calls(
                name,
                self._callee(old, member, kinds[0]),
                self._callee(new, member, kinds[1]),
            )
        elif old and new and is_class(old) and is_class(new):
            yield from (each.found for each in self._class(name, old, new))

    def _members(self, name: str, old: Class, new: Class) -> Iterator[_Found]:
        for member, was in old.members.items():
            if not _members.is_public(member):
                continue
            dotted, now = f"{name}.{member}", new.members.get(member)
            if now and (was, now) not in self._sound:
                is_same = was.owner is not old and self._is_same_class(
                    was.owner, now.owner
                )
                if is_same or not (breaks := list(self._member(dotted, was, now))):
                    self._sound.add((was, now))
                else:
                    yield from (_Found(b, old, (was.owner, now.owner)) for b in breaks)
            elif not now and not _members.may_still_have(
                member, was, old, new, self._unseen
            ):
                kind = _kinds.member_kind(was.defined)
                what = f"was {kind or _kinds.ATTRIBUTE} and is gone"
                before = _shown(dotted, was.defined, kind)
                found = Break(
                    "member-removed",
                    dotted,
                    what,
                    before,
                    "",
                    new.namespace,
                    new.header.lineno,
                )
                yield _Found(found, old, was.owner)

    def _class(self, name: str, before: Defined, after: Defined) -> Iterator[_Found]:
        old, new = self._classes.read(before), self._classes.read(after)
        if self._is_same_class(old, new):
            return
        for base in _members.lost_bases(old, new, self._had_public_name):
            what, place = f"no longer inherits from `{base}`", (
                new.namespace,
                new.header.lineno,
            )
            yield _Found(
                Break("base-removed", name, what, old.heading, new.heading, *place), old
            )
        if (was := self._constructors.of(old)) and (now := self._constructors.of(new)):
            calls = broken_calls(f"{name}.__init__", was, now)
            yield from (_Found(b, old, (b.namespace, b.line)) for b in calls)
        yield from self._members(name, old, new)
        yield from _changed_contracts(name, old, new)

    def _pair(self, pair: Pair) -> Iterator[_Found]:
        name, old, new = pair.name, pair.old, pair.new
        kinds = _kinds.kind_of(old), _kinds.kind_of(new)
        place = (
            (new.namespace, new.last.lineno) if isinstance(new, Defined) else pair[4:]
        )
        if (
            isinstance(old, Defined)
            and isinstance(new, Defined)
            and kinds[0] == kinds[1]
        ):
            if kinds[0] == _kinds.CLASS:
                yield from self._class(name, old, new)
            elif _kinds.functions_of(old) and not is_same_function(old, new):
                yield from map(_Found, _changed_calls(name, old.whole, new.whole))
        elif changed := _changed_kind(name, [_whole(old), _whole(new)], kinds, place):
            yield _Found(changed)

    def _read(self, pair: Pair) -> list[_Found]:
        try:
            return list(self._pair(pair))
        except Unreadable as error:
            self.errors.append(error)
        except RecursionError:
            self.errors.append(Unreadable("it is nested too deeply", pair.line))
            self.errors[-1].path = pair.namespace.source.path
        return []

    def edit(self, before: Defined, after: Defined) -> Edit | None:
        """Describe the edit of a function or a class.

        Return None if it may break a subclass in a way that the class does not show.
        """
        is_function = all(_kinds.functions_of(each) for each in (before, after))
        if not (is_function or (is_class(before) and is_class(after))):
            return None
        pair = Pair("", after.name, before, after, after.namespace, 1)
        broken = {each.found.name.partition(".")[2] for each in self._pair(pair)}
        if is_function:
            return Edit(bool(broken), set())
        old, new = self._classes.read(before), self._classes.read(after)
        was, now = _contracts.inherited_from(old), _contracts.inherited_from(new)
        if was.outline != now.outline or any(
            n not in broken for n, _ in was.members - now.members
        ):
            return None
        return Edit(bool(broken), {member for member, _ in now.members - was.members})

    def breaks(self, pairs: Sequence[Pair]) -> Iterator[tuple[str, Break]]:
        """Yield each break with its module.

        A thing with several names goes by its shortest.
        """

        def rank(pair: Pair) -> tuple[object, ...]:
            is_alias = pair.name != getattr(pair.old, "name", pair.name)
            return is_alias, pair.module.count("."), pair.module, pair.name

        distinct = {(p.old, p.new): p for p in sorted(pairs, key=rank, reverse=True)}
        found = [(p.module, each) for p in distinct.values() for each in self._read(p)]
        reporters: dict[object, set[Class | None]] = {}
        for _, each in found:
            reporters.setdefault(_cause(each), set()).add(each.seen_on)
        for module, each in dict.fromkeys(found):
            ancestors = each.seen_on.known[1:] if each.seen_on else []
            if reporters[_cause(each)].isdisjoint(ancestors):
                yield module, each.found


def _whole(thing: Thing) -> Thing:
    return thing.whole if isinstance(thing, Defined) else thing


def _cause(each: _Found) -> object:
    return each.cause, each.found.name.partition(".")[2], each.found.what
