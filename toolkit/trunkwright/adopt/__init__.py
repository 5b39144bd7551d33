"""The commands that set a repository up and check it."""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.adopt._check import check
    from trunkwright.adopt._init import init
    from trunkwright.adopt._init_lint import add_pre_commit_hook
    from trunkwright.adopt._init_queue import init_queue
    from trunkwright.adopt._labels import sync
    from trunkwright.adopt._owners import owners
    from trunkwright.adopt._upgrade import upgrade
else:
    __getattr__ = import_on_demand(__name__)

__all__ = [
    "add_pre_commit_hook",
    "check",
    "init",
    "init_queue",
    "owners",
    "sync",
    "upgrade",
]
