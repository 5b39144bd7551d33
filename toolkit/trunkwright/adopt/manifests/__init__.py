"""Reads the packages that Python, npm and Cargo declare, one file for each."""

__all__: list[str] = []
