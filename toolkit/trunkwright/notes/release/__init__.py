"""Release pull requests, and publishing them once they are merged."""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.notes.release._command import release
else:
    __getattr__ = import_on_demand(__name__)

__all__ = ["release"]
