"""All use of PyGithub and git, behind frozen dataclasses."""

__all__: list[str] = []
