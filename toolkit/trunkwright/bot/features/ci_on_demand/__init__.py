"""CI on demand: dispatches a `ciflow` workflow, once a head, on a writer's say."""

__all__: list[str] = []
