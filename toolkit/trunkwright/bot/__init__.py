"""The bot: read a pull request, decide, act."""

__all__: list[str] = []
