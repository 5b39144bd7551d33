"""The rules, which turn what was read into findings."""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.api.checks import _runtime as runtime
    from trunkwright.api.checks._baseline import Baseline
    from trunkwright.api.checks._breaks import broken_names
    from trunkwright.api.checks._cache import check
    from trunkwright.api.checks._findings import Finding
    from trunkwright.api.checks._runtime import Allowlist
    from trunkwright.api.checks._since import compare
else:
    __getattr__ = import_on_demand(__name__)

__all__ = [
    "Allowlist",
    "Baseline",
    "Finding",
    "broken_names",
    "check",
    "compare",
    "runtime",
]
