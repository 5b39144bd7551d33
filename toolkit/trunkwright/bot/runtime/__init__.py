"""One run: it surveys the repository, chooses threads, and gives each its turn."""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.bot.runtime._explain import explain, show_queue
    from trunkwright.bot.runtime._run import append_to_job_file, describe_quota, run
else:
    __getattr__ = import_on_demand(__name__)

__all__ = ["append_to_job_file", "describe_quota", "explain", "run", "show_queue"]
