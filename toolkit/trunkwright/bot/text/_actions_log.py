"""Lines for the Actions log, where text that looks like a workflow command is one."""

import sys

from trunkwright.bot.text._escape import one_line


def inert(text: str) -> str:
    return one_line(text).replace("##[", "## [")


def log(text: str) -> None:
    print(f"trunkwright: {inert(text)}", flush=True)


def log_error(text: str) -> None:
    print(f"trunkwright: error: {inert(text)}", file=sys.stderr, flush=True)
