"""The stable branch, which follows the newest commit of trunk that passed its checks."""

__all__: list[str] = []
