"""Edits to `__all__`, made only where they are proven safe."""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.api.fix._black import format_with_black
    from trunkwright.api.fix._fixer import Fix, fix_in_place, propose_fixes
    from trunkwright.api.fix._ruff import format_with_ruff
else:
    __getattr__ = import_on_demand(__name__)

__all__ = [
    "Fix",
    "fix_in_place",
    "format_with_black",
    "format_with_ruff",
    "propose_fixes",
]
