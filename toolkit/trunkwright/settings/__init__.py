"""The two files that a repository configures the bot with."""

__all__: list[str] = []
