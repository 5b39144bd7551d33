"""The merge queue: its planner, its candidates and its line."""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.bot.merging.queue._feature import MERGE_QUEUE
    from trunkwright.bot.merging.queue._hazards import hazards, publishing_hazard
    from trunkwright.bot.merging.queue._messages import whole_queue
    from trunkwright.bot.merging.queue._places import as_reason, places_in, standing_of
    from trunkwright.bot.merging.queue._workflows import (
        cannot_start,
        edits_a_workflow,
        queue_workflows,
        sources_of,
        started_on_a_candidate,
        starts_on_push,
        wakes_the_bot,
    )
else:
    __getattr__ = import_on_demand(__name__)

__all__ = [
    "MERGE_QUEUE",
    "as_reason",
    "cannot_start",
    "edits_a_workflow",
    "hazards",
    "places_in",
    "publishing_hazard",
    "queue_workflows",
    "sources_of",
    "standing_of",
    "started_on_a_candidate",
    "starts_on_push",
    "wakes_the_bot",
    "whole_queue",
]
