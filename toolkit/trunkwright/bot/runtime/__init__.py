"""One run: it surveys the repository, chooses threads, and gives each its turn."""

__all__: list[str] = []
