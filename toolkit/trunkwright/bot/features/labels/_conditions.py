"""What labeler.yml can ask of a pull request, and which labels follow from it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from trunkwright.bot.text import log
from trunkwright.settings import Minimatch, Regex, SlowPattern, TimeBudget

# The built-in `any`, or `all`.
Quantifier = Callable[[Iterable[bool]], bool]
# Of a longer path, which hardly any system can check out, only the start is matched.
MAX_PATH = 1024


class Change(NamedTuple):
    paths: Sequence[str]
    head_branch: str
    base_branch: str


# It raises `SlowPattern` if one of its patterns runs out of time.
Condition = Callable[[Change, TimeBudget], bool]


def combined(quantifier: Quantifier, conditions: Sequence[Condition]) -> Condition:
    return lambda change, budget: bool(conditions) and quantifier(
        holds(change, budget) for holds in conditions
    )


def any_glob(files: Quantifier, globs: Sequence[Minimatch]) -> Condition:
    return lambda change, budget: bool(change.paths) and any(
        files(glob.matches(path, budget) for path in change.paths) for glob in globs
    )


def all_globs(files: Quantifier, globs: Sequence[Minimatch]) -> Condition:
    return lambda change, budget: bool(change.paths) and files(
        all(glob.matches(path, budget) for glob in globs) for path in change.paths
    )


def head_branch(regex: Regex) -> Condition:
    return lambda change, budget: regex.matches(change.head_branch, budget)


def base_branch(regex: Regex) -> Condition:
    return lambda change, budget: regex.matches(change.base_branch, budget)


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
        holding, undecided, budget = [], [], TimeBudget()
        for rule in rules:
            try:
                holding += [rule] if rule.holds(change, budget) else []
            except SlowPattern as slow:
                undecided.append(rule)
                log(
                    f"the label `{rule.name}` is left out, because the pattern"
                    f" `{slow.pattern[:100]}` ran out of time; make the patterns simpler"
                )
        # An undecided label may be the one that passes the limit, so it counts.
        count = sum(rule.looks_at_files for rule in (*holding, *undecided))
        if limit is not None and count > limit:
            holding = [rule for rule in holding if not rule.looks_at_files]
        return [rule.name for rule in holding]
