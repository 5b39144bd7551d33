"""Paths and messages, made safe for a terminal and for an Actions log."""

import re
from pathlib import Path


def display_path(path: Path) -> str:
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def escape_for_log(text: str) -> str:
    """One line that a terminal or an Actions log takes for nothing but text."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]", lambda match: repr(match[0])[1:-1], text)
    return re.sub(r"^(\s*)::", r"\1./::", text).replace("##[", "## [")


def annotation(
    level: str, path: str | None, line: int | None, title: str, text: str
) -> str:
    def escape(value: object, special: str) -> str:
        return re.sub(f"[%\r\n{special}]", lambda m: f"%{ord(m[0]):02X}", str(value))

    properties = {"file": path, "line": line, "title": title}
    listed = ",".join(f"{k}={escape(v, ':,')}" for k, v in properties.items() if v)
    return f"::{level} {listed}::{escape(text, '')}"
