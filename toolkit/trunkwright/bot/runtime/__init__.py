"""One run: it surveys the repository, chooses threads, and gives each its turn."""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.bot.runtime._explain import explain
    from trunkwright.bot.runtime._job_output import append_to_job_file, describe_quota
    from trunkwright.bot.runtime._run import run
    from trunkwright.bot.runtime._show_queue import show_queue
else:
    __getattr__ = import_on_demand(__name__)

__all__ = ["append_to_job_file", "describe_quota", "explain", "run", "show_queue"]
