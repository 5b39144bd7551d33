"""Compares what the public names are in two revisions, importing neither."""

__all__: list[str] = []
