"""Lines for the Actions log, where text that looks like a workflow command is one."""

import sys

from trunkwright.bot._text import one_line


def _inert(text: str) -> str:
    return one_line(text).replace("##[", "## [")


def log(text: str) -> None:
    print(f"trunkwright: {_inert(text)}", flush=True)


def log_error(text: str, secret: str) -> None:
    text = _inert(text.replace(secret, "***"))
    print(f"trunkwright: error: {text}", file=sys.stderr, flush=True)
