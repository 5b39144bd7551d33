"""How the fixes reach each of torch's exporters. Neither is imported until it is used."""

__all__: list[str] = []
