"""The config and the merge rules together, as a merge is judged by them."""

from collections.abc import Sequence
from dataclasses import dataclass

from trunkwright.settings._config import Config
from trunkwright.settings._document import Problem
from trunkwright.settings._patterns import uncovered
from trunkwright.settings._rules import Rule, covering_rules


@dataclass(frozen=True)
class Policy:
    """The config and the merge rules, with the problems of both."""

    config: Config
    rules: tuple[Rule, ...]
    problems: tuple[Problem, ...]
    has_ci_workflows: bool

    def rules_for(self, paths: Sequence[str]) -> list[Rule]:
        """Return the rules that have a say in a change to these files."""
        if not self.config.combine_rules:
            return covering_rules(self.rules, paths)
        return [r for r in self.rules if len(uncovered(r.patterns, paths)) < len(paths)]
