"""The command line. Each command takes its arguments and returns the exit status.

Every run loads all of them, so each imports the code that does its work only once it
is chosen. That keeps PyGithub out of the offline commands.
"""

from trunkwright.cli._parser import build_parser

__all__ = ["build_parser"]
