"""Release notes, from the history in git."""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.notes._command import Options, notes
else:
    __getattr__ = import_on_demand(__name__)

__all__ = ["Options", "notes"]
