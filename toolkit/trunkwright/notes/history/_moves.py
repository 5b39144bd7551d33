"""Chooses a package's changes, wherever its files were at the time."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence

from trunkwright import _paths
from trunkwright.notes.history._change import Change
from trunkwright.notes.history._commits import ask, files_of, has_path
from trunkwright.settings import roots_of, uncovered

Paths = tuple[str, ...]
_MOST_MOVES = 20


def _files(changes: Sequence[Change]) -> dict[Change, list[str]]:
    commits = {c: c.inner if c.is_batched else [c.commit] for c in changes}
    files = files_of([commit for each in commits.values() for commit in each])
    return {
        c: [p for commit in each for p in files[commit.sha]]
        for c, each in commits.items()
    }


def _touching(paths: Paths, files: Mapping[Change, list[str]]) -> list[Change]:
    others = set(uncovered(paths, {path for each in files.values() for path in each}))
    return [change for change, each in files.items() if not others.issuperset(each)]


def _origin(change: Change, folder: str) -> str | None:
    """Return the folder that this change turned into `folder`, if it did."""
    sha, parents = change.commit.sha, change.commit.parents
    if not parents or has_path(parents[0], folder):
        return None
    options = ("-r", "-M", "--diff-filter=R", "--name-status", "--no-relative", "-z")
    fields = ask("diff-tree", *options, parents[0], sha).names.split("\0")
    origins = Counter(
        old.removesuffix(new.removeprefix(folder))
        for old, new in zip(fields[1::3], fields[2::3], strict=True)
        if new.startswith(f"{folder}/") and f"/{old}".endswith(new.removeprefix(folder))
    )
    for origin, _ in origins.most_common(1):
        # A folder that is still there has only given some files away.
        if not has_path(sha, origin) or folder.startswith(f"{origin}/"):
            return origin
    return None


def of_package(
    changes: Sequence[Change], paths: Paths, paths_at: Callable[[str], Paths | None]
) -> list[Change]:
    """Return the package's changes among these, which go oldest first.

    `paths_at` gives what the config said at a commit.
    """
    files, places = _files(changes), {change: n for n, change in enumerate(changes)}
    # For each set of paths: how many of the oldest changes it held for.
    held = {paths: len(changes)}
    for change in reversed(changes):
        if _paths.CONFIG in files[change] and change.commit.parents:
            held.setdefault(paths_at(change.commit.parents[0]) or paths, places[change])
    chosen: set[Change] = set()
    waiting = list(held.items())
    for count, (patterns, end) in enumerate(waiting):
        own = {change: files[change] for change in changes[:end]}
        chosen.update(_touching(patterns, own))
        for folder in filter(None, roots_of(patterns) if count < _MOST_MOVES else ()):
            inside = (c for c in own if any(p.startswith(f"{folder}/") for p in own[c]))
            if (first := next(inside, None)) and (origin := _origin(first, folder)):
                waiting.append(((origin,), places[first]))
    return [change for change in changes if change in chosen]
