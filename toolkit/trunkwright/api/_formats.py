"""Findings as text, JSON, GitHub annotations and SARIF."""

import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import quote

from trunkwright import __version__
from trunkwright.api._findings import RULES, Finding


def shown(path: Path) -> str:
    here = Path.cwd()
    return (path.relative_to(here) if path.is_relative_to(here) else path).as_posix()


def inert(text: str) -> str:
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


def _text(findings: Sequence[Finding]) -> list[str]:
    return [inert(f"{shown(f.path)}:{f.line}: {f.rule}: {f.message}") for f in findings]


def _json(findings: Sequence[Finding]) -> list[str]:
    return [json.dumps([vars(f) | {"path": shown(f.path)} for f in findings], indent=2)]


def _github(findings: Sequence[Finding]) -> list[str]:
    return [
        annotation(
            "error" if f.fails else "notice", shown(f.path), f.line, f.rule, f.message
        )
        for f in findings
    ]


def _sarif_result(finding: Finding) -> dict[str, object]:
    path = shown(finding.path)
    uri = finding.path.as_uri() if Path(path).is_absolute() else quote(path)
    location = {"artifactLocation": {"uri": uri}, "region": {"startLine": finding.line}}
    return {
        "ruleId": finding.rule,
        "level": "error" if finding.fails else "note",
        "message": {"text": finding.message},
        "locations": [{"physicalLocation": location}],
    }


def _sarif(findings: Sequence[Finding]) -> list[str]:
    rules = [{"id": rule, "shortDescription": {"text": t}} for rule, t in RULES.items()]
    driver = {"name": "trunkwright", "version": __version__, "rules": rules}
    run = {"tool": {"driver": driver}, "results": list(map(_sarif_result, findings))}
    return [json.dumps({"version": "2.1.0", "runs": [run]}, indent=2)]


FORMATS: dict[str, Callable[[Sequence[Finding]], list[str]]] = {
    "text": _text,
    "json": _json,
    "github": _github,
    "sarif": _sarif,
}
