"""Why a merge waits or is refused, each reason with its facts and its words."""

__all__: list[str] = []
