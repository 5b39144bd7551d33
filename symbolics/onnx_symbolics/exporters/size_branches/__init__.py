"""Keeps both sides of the model's decisions by a size, under either exporter."""

__all__: list[str] = []
