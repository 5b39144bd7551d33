"""The config key of `rerun`."""

from trunkwright.settings._config import Setting
from trunkwright.settings._readers import number

RERUN_LIMIT = Setting("rerun_limit", number(0, 50), 3)
