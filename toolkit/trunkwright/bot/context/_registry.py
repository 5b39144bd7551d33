"""A list of features, and what follows from it."""

from trunkwright.bot.commands import Command, Grammar
from trunkwright.bot.context._feature import CommandHandler, Feature, Stage, Step
from trunkwright.settings import Config, Problem, Schema, config_schema, read_config


class Registry:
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
        """Whether the bot has work on a pull request where nobody has asked for any."""
        return any(feature.informs(config) for feature in self.features)

    def labels(self, config: Config) -> list[str]:
        return [name for feature in self.features for name in feature.labels(config)]
