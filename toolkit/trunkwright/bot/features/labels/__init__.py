"""`label` and `unlabel`, automatic labels, cc lists and the release label reminder."""

__all__: list[str] = []
