"""Tells a pull request's own failures from flaky ones and trunk's, for merges and the status."""

__all__: list[str] = []
