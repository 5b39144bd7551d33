"""Look-ups in GitHub and git that several features need."""

__all__: list[str] = []
