"""One folder for each thing that the bot does. `_registry.py` lists them."""

__all__: list[str] = []
