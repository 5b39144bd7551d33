"""`revert`: by a push, or by a pull request where the branch is protected."""

__all__: list[str] = []
