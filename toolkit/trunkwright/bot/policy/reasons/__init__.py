"""Why a merge is refused or waits. Each reason says what is wrong and who has to act."""

__all__: list[str] = []
