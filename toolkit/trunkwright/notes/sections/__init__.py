"""Where in the notes a change belongs."""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.notes.sections._entries import (
        Entry,
        Place,
        Section,
        entries_of,
        step_of,
    )
    from trunkwright.notes.sections._note import FENCE, release_note
    from trunkwright.notes.sections._titles import updated_dependency
else:
    __getattr__ = import_on_demand(__name__)

__all__ = [
    "Entry",
    "FENCE",
    "Place",
    "Section",
    "entries_of",
    "release_note",
    "step_of",
    "updated_dependency",
]
