"""What labeler.yml can ask of a pull request, and which labels follow from it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from trunkwright.settings import Minimatch, Regex

# The built-in `any`, or `all`.
Quantifier = Callable[[Iterable[bool]], bool]
# Of a longer path, which hardly any system can check out, only the start is matched.
MAX_PATH = 1024


class Change(NamedTuple):
    paths: Sequence[str]
    head_branch: str
    base_branch: str


Condition = Callable[[Change], bool]


def combined(quantifier: Quantifier, conditions: Sequence[Condition]) -> Condition:
    return lambda change: bool(conditions) and quantifier(c(change) for c in conditions)


def any_glob(files: Quantifier, globs: Sequence[Minimatch]) -> Condition:
    return lambda change: bool(change.paths) and any(
        files(map(glob.matches, change.paths)) for glob in globs
    )


def all_globs(files: Quantifier, globs: Sequence[Minimatch]) -> Condition:
    return lambda change: bool(change.paths) and files(
        all(glob.matches(path) for glob in globs) for path in change.paths
    )


def head_branch(regex: Regex) -> Condition:
    return lambda change: regex.matches(change.head_branch)


def base_branch(regex: Regex) -> Condition:
    return lambda change: regex.matches(change.base_branch)


@dataclass(frozen=True)
class LabelerRule:
    name: str
    holds: Condition
    # The file's two limits apply only to these.
    looks_at_files: bool


@dataclass(frozen=True)
class Labeler:
    rules: tuple[LabelerRule, ...] = ()
    max_files_changed: int | None = None
    changed_files_labels_limit: int | None = None

    def labels(self, change: Change, is_addable: Callable[[str], bool]) -> list[str]:
        change = change._replace(paths=[path[:MAX_PATH] for path in change.paths])
        rules = [rule for rule in self.rules if is_addable(rule.name)]
        most_files, limit = self.max_files_changed, self.changed_files_labels_limit
        if most_files is not None and len(change.paths) > most_files:
            rules = [rule for rule in rules if not rule.looks_at_files]
        rules = [rule for rule in rules if rule.holds(change)]
        if limit is not None and sum(rule.looks_at_files for rule in rules) > limit:
            rules = [rule for rule in rules if not rule.looks_at_files]
        return [rule.name for rule in rules]
