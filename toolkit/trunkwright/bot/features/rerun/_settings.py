"""The config key of `rerun`."""

from trunkwright.settings._config import Setting
from trunkwright.settings._readers import number

RERUN_LIMIT = Setting(
    "rerun_limit",
    number(0, 50).described("How often `rerun` re-runs a workflow for one commit."),
    3,
)
