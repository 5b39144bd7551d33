"""A list of features, and what follows from it."""

from trunkwright.bot.commands._grammar import Grammar
from trunkwright.bot.commands._syntax import Command
from trunkwright.bot.context._feature import CommandHandler, Feature, Stage, Step
from trunkwright.settings._config import Config, read_config
from trunkwright.settings._document import Problem


class Registry:
    def __init__(self, *features: Feature) -> None:
        self.features = features
        handlers = [handler for feature in features for handler in feature.commands]
        self._handlers = {handler.syntax.build: handler for handler in handlers}
        self.grammar = Grammar(handler.syntax for handler in handlers)

    def handler(self, command: Command) -> CommandHandler:
        return self._handlers[type(command)]

    def steps(self, *stages: Stage) -> list[Step]:
        steps = [step for feature in self.features for step in feature.steps]
        return [step for stage in stages for step in steps if step.stage is stage]

    def read_config(self, content: bytes | None) -> tuple[Config, list[Problem]]:
        return read_config(content, [s for f in self.features for s in f.settings])

    def informs(self, config: Config) -> bool:
        """Whether the bot has work on a pull request where nobody has asked for any."""
        return any(feature.informs(config) for feature in self.features)

    def labels(self, config: Config) -> list[str]:
        return [name for feature in self.features for name in feature.labels(config)]
