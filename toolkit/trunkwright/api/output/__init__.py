"""Findings as people and other programs read them."""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.api.output import _lintrunner as lintrunner
    from trunkwright.api.output._escape import annotation, display_path, escape_for_log
    from trunkwright.api.output._formats import FORMATS
    from trunkwright.api.output._other_linters import wait_for_other_linters
else:
    __getattr__ = import_on_demand(__name__)

__all__ = [
    "FORMATS",
    "annotation",
    "display_path",
    "escape_for_log",
    "lintrunner",
    "wait_for_other_linters",
]
