"""How the fixes reach each exporter. The only home of private torch imports."""

__all__: list[str] = []
