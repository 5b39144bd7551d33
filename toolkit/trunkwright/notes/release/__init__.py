"""Release pull requests, and publishing them once they are merged."""

__all__: list[str] = []
