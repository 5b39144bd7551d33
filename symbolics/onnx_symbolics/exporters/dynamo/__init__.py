"""torch's default exporter, which traces with torch.export, with the fixes in place."""

__all__: list[str] = []
