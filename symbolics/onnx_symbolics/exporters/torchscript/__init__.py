"""torch's older exporter, which `dynamo=False` selects, with the fixes in place."""

__all__: list[str] = []
