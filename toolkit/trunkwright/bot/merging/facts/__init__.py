"""Every read that a merge needs beyond its snapshot, from the API and from git."""

__all__: list[str] = []
