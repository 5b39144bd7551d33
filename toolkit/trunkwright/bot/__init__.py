"""The bot: it reads a pull request, decides, and acts. docs/design.md has the map."""

__all__: list[str] = []
