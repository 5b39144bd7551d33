"""What a feature is handed, what it may ask to have done, and how it registers."""

__all__: list[str] = []
