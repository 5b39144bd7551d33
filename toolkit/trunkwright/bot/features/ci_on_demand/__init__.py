"""CI on demand: dispatches a `ciflow` workflow, once a head, on a writer's say."""

from trunkwright.bot.features.ci_on_demand._feature import CI_ON_DEMAND

__all__ = ["CI_ON_DEMAND"]
