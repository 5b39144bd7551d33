"""The test matrix: cells, the pytest plugin, the reports and the plan of CI's jobs."""

__all__: list[str] = []
