"""The built-in CLA: records signatures, and reports who has yet to sign."""

__all__: list[str] = []
