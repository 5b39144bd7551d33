"""What every other part needs: a model's call and state, a graph's interface, errors."""

__all__: list[str] = []
