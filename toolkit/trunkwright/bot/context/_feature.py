"""What a feature consists of, and the registry that holds them all."""

import enum
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from trunkwright.bot.commands import Command, Grammar, ReceivedCommand, Syntax
from trunkwright.bot.context._contexts import RunContext, SummaryContext, ThreadContext
from trunkwright.settings import (
    Config,
    Problem,
    Schema,
    Setting,
    config_schema,
    read_config,
)


@dataclass(frozen=True)
class CommandHandler:
    """A command's syntax, the function that carries it out, and when it may run."""

    syntax: Syntax
    handle: Callable[[ThreadContext, ReceivedCommand, Any], None]
    works_on_issues: bool = False
    works_with_faulty_settings: bool = False
    # It means the same whatever an earlier command does, so it need not wait for one.
    is_independent: bool = False
    # It starts or ends a merge, so it has the first claim on the quota.
    is_urgent: bool = False
    # Whether it may freeze merges, and so has to go ahead of those that wait.
    may_freeze: Callable[[Any, Config], bool] = lambda command, config: False
    # If false, it may get a snapshot from before the run's last write, which saves a
    # read.
    needs_fresh_snapshot: bool = True


class Stage(enum.Enum):
    """When a step runs, and how much of the quota it may claim."""

    # What a merge depends on, and so comes ahead of each command.
    GROUNDWORK = enum.auto()
    # What somebody is waiting for.
    FOLLOW_UP = enum.auto()
    # What only keeps people informed, and is left when the quota runs low.
    COSMETIC = enum.auto()


def _never(_: object) -> bool:
    return False


@dataclass(frozen=True)
class Step:
    """Work on a pull request that no command sets off. It must be safe to repeat."""

    stage: Stage
    run: Callable[[ThreadContext], None]
    runs_when_locked: Callable[[ThreadContext], bool] = _never
    # It runs even where no feature informs or has work.
    runs_when_idle: bool = False


@dataclass(frozen=True)
class DeferredCommands:
    """Commands that were answered and are carried out later, each named by its key."""

    due: Callable[[ThreadContext], list[str]]
    carry_out: Callable[[ThreadContext, str], None]
    # It is handed the cause of the last failure.
    give_up: Callable[[ThreadContext, str, str], None]


class NeedsReading(enum.Enum):
    """Whether a pull request has to be read in full."""

    NO = enum.auto()
    PERHAPS = enum.auto()
    YES = enum.auto()


@dataclass(frozen=True)
class Feature:
    """One thing that the bot does: its commands, its steps and its settings."""

    commands: tuple[CommandHandler, ...] = ()
    steps: tuple[Step, ...] = ()
    deferred: DeferredCommands | None = None
    settings: tuple[Setting[Any], ...] = ()
    # The labels that the config gives a meaning.
    labels: Callable[[Config], Iterable[str]] = lambda config: ()
    # Whether its steps have work on every pull request, asked for or not.
    informs: Callable[[Config], bool] = _never
    # Whether they may have work on this one.
    has_work: Callable[[ThreadContext], bool] = _never
    # From a summary alone: whether it owes something there.
    needs_reading: Callable[[SummaryContext], NeedsReading] = (
        lambda context: NeedsReading.NO
    )
    # Likewise, whether its notice there is out of date. None: it cannot tell.
    is_out_of_date: Callable[[SummaryContext], bool | None] = lambda context: None
    after_run: Callable[[RunContext], None] = lambda context: None


class Registry:
    """All of the features, with their commands as one grammar."""

    def __init__(self, *features: Feature) -> None:
        self.features = features
        handlers = [handler for feature in features for handler in feature.commands]
        self._handlers = {handler.syntax.build: handler for handler in handlers}
        self._settings = [s for feature in features for s in feature.settings]
        self.grammar = Grammar(handler.syntax for handler in handlers)

    def handler(self, command: Command) -> CommandHandler:
        return self._handlers[type(command)]

    def steps(self, *stages: Stage) -> list[Step]:
        steps = [step for feature in self.features for step in feature.steps]
        return [step for stage in stages for step in steps if step.stage is stage]

    def read_config(self, content: bytes | None) -> tuple[Config, list[Problem]]:
        return read_config(content, self._settings)

    def config_schema(self) -> Schema:
        return config_schema(self._settings)

    def informs(self, config: Config) -> bool:
        """Return whether the bot has work on a pull request where nobody has asked for any."""
        return any(feature.informs(config) for feature in self.features)

    def labels(self, config: Config) -> list[str]:
        return [name for feature in self.features for name in feature.labels(config)]
