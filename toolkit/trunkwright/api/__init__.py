"""`trunkwright api`: checks that `__all__` lists what is public.

Imports point one way: output, then fix, then checks, then analysis.
"""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.api._command import Options, api
    from trunkwright.api._rules import STATIC_RULES
else:
    __getattr__ = import_on_demand(__name__)

__all__ = ["Options", "STATIC_RULES", "api"]
