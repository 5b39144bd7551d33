"""The fixes that the lint action writes into its log, for the bot to suggest."""

import difflib
import json
import re
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from itertools import islice

# What each line of a log that holds a patch starts with.
PATCH_MARK = "trunkwright-patch:v1 "
MOST_PATCHES = 200
_MOST_BYTES = 8000
_CONTEXT = 2
_LINE = re.compile(re.escape(PATCH_MARK).encode() + rb"(\{[^\n]*)")


@dataclass(frozen=True)
class Patch:
    """Some lines of a file, and what a linter puts in their place."""

    path: str
    # The number of the first of `old`, in the commit that was linted.
    line: int
    old: list[str]
    new: list[str]
    # The lines around them, by which they are found in another commit.
    above: list[str]
    below: list[str]


def patch_lines(path: str, original: str, replacement: str) -> Iterator[str]:
    """Yield a line of the log for each change that is small enough to suggest."""
    old, new = original.split("\n"), replacement.split("\n")
    for kind, start, end, first, last in difflib.SequenceMatcher(
        None, old, new
    ).get_opcodes():
        if kind == "insert":
            # A suggestion has to replace a line.
            if start:
                start, first = start - 1, first - 1
            else:
                end, last = end + 1, last + 1
        if kind != "equal":
            around = old[max(start - _CONTEXT, 0) : start], old[end : end + _CONTEXT]
            patch = Patch(path, start + 1, old[start:end], new[first:last], *around)
            # The runner takes `##[` for a command anywhere in a line.
            text = json.dumps(asdict(patch)).replace("#[", "#\\u005b")
            if len(text) <= _MOST_BYTES:
                yield PATCH_MARK + text


def _patch(text: bytes) -> Patch | None:
    try:
        patch = Patch(**json.loads(text[: _MOST_BYTES + 1]))
    except (ValueError, TypeError, RecursionError):
        return None
    parts = patch.old, patch.new, patch.above, patch.below
    is_sound = (type(patch.path), type(patch.line)) == (str, int) and all(
        type(part) is list
        and all(type(t) is str and not re.search("[\r\n]", t) for t in part)
        for part in parts
    )
    return patch if is_sound and patch.old else None


def read_patches(content: bytes) -> list[Patch]:
    """Return the patches in a job's log."""
    matches = islice(_LINE.finditer(content), MOST_PATCHES)
    return list(filter(None, (_patch(match[1]) for match in matches)))
