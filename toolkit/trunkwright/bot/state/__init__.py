"""What the bot stores on GitHub, and what that says was asked, answered and waits."""

__all__: list[str] = []
