"""Watches the default branch: retries a red run, keeps an issue, and finds the culprit."""

from trunkwright.bot.features.watch._feature import WATCH
from trunkwright.bot.features.watch._safety import silent_workflows

__all__ = [
    "WATCH",
    "silent_workflows",
]
