"""From a comment to typed commands. Each feature brings the syntax of its own."""

__all__: list[str] = []
