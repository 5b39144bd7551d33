"""The config key of `rerun`."""

from trunkwright.settings import Setting, number

RERUN_LIMIT = Setting(
    "rerun_limit",
    number(0, 50).described("How often `rerun` re-runs a workflow for one commit."),
    3,
)
