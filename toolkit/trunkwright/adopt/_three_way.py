"""Applies a release's changes to a file that the user may have changed too.

`git merge-file` will not do. It refuses changes on neighbouring lines, such as a user's
`runs-on` below our `if`, and it takes a step of one job for the same step of another.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher

import yaml

from trunkwright.settings import compose, entries, pairs, scalar

# A trigger, a job, or a step of an action.
_SECTION = re.compile(r" {0,2}[\w-]+:| {4}- name: .*")
_BETWEEN_SECTIONS = re.compile(r"\s*$| {0,2}#")
_Fact = tuple[str, ...]


class Conflict(Exception):
    """A change of the user's cannot be kept. Each argument describes one."""


@dataclass(frozen=True)
class _Edit:
    # The lines of the base that it replaces.
    start: int
    end: int
    lines: tuple[str, ...]

    def overlaps(self, other: "_Edit") -> bool:
        return self.start < other.end and other.start < self.end

    @property
    def order(self) -> tuple[int, int, int]:
        """The key to sort by.

        Of two insertions at one place, the deeper comes first, since it continues the
        lines above.
        """
        first = next((line for line in self.lines if line.strip()), "")
        return self.start, self.end, len(first.lstrip()) - len(first)


def split_lines(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n")


def _in_sections(lines: list[str]) -> list[tuple[str, str]]:
    section, placed = "", []
    for line in lines:
        if heading := _SECTION.match(line):
            section = heading[0]
        placed.append(("" if _BETWEEN_SECTIONS.match(line) else section, line.rstrip()))
    return placed


def _edits(base: list[str], changed: list[str]) -> dict[_Edit, int]:
    """Return the edits from `base` to `changed`, each with its first line in `changed`."""
    matcher = SequenceMatcher(None, _in_sections(base), _in_sections(changed), False)
    edits = {}
    for tag, start, end, first, last in matcher.get_opcodes():
        if tag == "replace" and end - start == last - first:
            for old, new in zip(range(start, end), range(first, last), strict=True):
                edits[_Edit(old, old + 1, (changed[new],))] = new + 1
        elif tag != "equal":
            edits[_Edit(start, end, tuple(changed[first:last]))] = first + 1
    return edits


def _shown(base: list[str], edit: _Edit) -> str:
    removed = (f"\n    -{line}" for line in base[edit.start : edit.end])
    return "".join([*removed, *(f"\n    +{line}" for line in edit.lines)])


def _facts(node: yaml.Node | None, *keys: str) -> Iterator[_Fact]:
    """Yield each word of each value, with the keys that it is under."""
    yield from ((*keys, word) for word in scalar(node).split())
    for entry in entries(node):
        yield from _facts(entry, *keys)
    names = [name for name, _ in pairs(node)]
    for name, value in pairs(node):
        if names.count(name) > 1:
            yield (*keys, name, "given twice")
        yield from _facts(value, *keys, name)


def _require_both_meanings(*texts: str) -> None:
    """Raise `Conflict` unless the merged YAML means what both sides meant.

    Lines that fit as text can still repeat a key, or land under the wrong one.
    """
    base, users, ours, merged = (set(_facts(compose(text))) for text in texts)
    expected = (users & ours) | (users - base) | (ours - base)
    if not merged:
        raise Conflict("this release's lines do not fit the way that you laid it out")
    if places := sorted({".".join(fact[:-1]) for fact in merged ^ expected}):
        raise Conflict(f"your changes and this release's meet at {', '.join(places)}")


def merge(base: str, users: str, ours: str, is_yaml: bool) -> str:
    """Merge the user's changes to `base` with ours, or raise `Conflict`."""
    if base == ours:
        return users
    old, lines = split_lines(base), split_lines(users)
    theirs, wanted = _edits(old, lines), _edits(old, split_lines(ours))
    new = [edit for edit in wanted if edit not in theirs]
    conflicts = [
        f"your change at line {number}{_shown(old, edit)}\n  meets this release's"
        + "".join(_shown(old, other) for other in new if edit.overlaps(other))
        for edit, number in theirs.items()
        if any(map(edit.overlaps, new))
    ]
    if conflicts:
        raise Conflict(*conflicts)
    merged: list[str] = []
    # The user's copy of an unchanged line is the one to keep, so both are followed.
    in_base = in_users = 0
    for edit in sorted([*theirs, *new], key=lambda edit: edit.order):
        unchanged = edit.start - in_base
        merged += [*lines[in_users : in_users + unchanged], *edit.lines]
        replaced = len(edit.lines) if edit in theirs else edit.end - edit.start
        in_base, in_users = edit.end, in_users + unchanged + replaced
    text = "\n".join([*merged, *lines[in_users:]]) + "\n"
    if is_yaml:
        _require_both_meanings(base, users, ours, text)
    return text
