"""Paths and messages, made safe for a terminal and for an Actions log."""

import os
import re
from pathlib import Path

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")


def display_path(path: Path) -> str:
    """Return the path as it is shown: from the current folder, with forward slashes."""
    text, here = str(path), os.path.join(os.getcwd(), "")
    return (text.removeprefix(here) if f"{text}{os.sep}" != here else ".").replace(
        os.sep, "/"
    )


def escape_for_log(text: str) -> str:
    """Return the text as one line that a terminal or an Actions log takes for nothing but text."""
    if not text.isprintable():
        text = _CONTROL.sub(lambda match: repr(match[0])[1:-1], text)
    if text.lstrip().startswith("::"):
        text = text.replace("::", "./::", 1)
    return text.replace("##[", "## [")


def annotation(
    level: str, path: str | None, line: int | None, title: str, text: str
) -> str:
    """Return the workflow command that makes a GitHub annotation."""

    def escape(value: object, special: str) -> str:
        return re.sub(f"[%\r\n{special}]", lambda m: f"%{ord(m[0]):02X}", str(value))

    properties = {"file": path, "line": line, "title": title}
    listed = ",".join(f"{k}={escape(v, ':,')}" for k, v in properties.items() if v)
    return f"::{level} {listed}".rstrip() + f"::{escape(text, '')}"
