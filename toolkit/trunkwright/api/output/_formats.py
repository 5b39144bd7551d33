"""Findings as text, JSON, GitHub annotations and SARIF."""

import functools
import json
from collections.abc import Callable, Sequence
from pathlib import Path
from urllib.parse import quote

from trunkwright import __version__
from trunkwright.api._rules import RULES
from trunkwright.api.checks import Finding
from trunkwright.api.output._escape import annotation, display_path, escape_for_log


def _text(findings: Sequence[Finding]) -> list[str]:
    shown = functools.cache(display_path)
    return [
        escape_for_log(f"{shown(f.path)}:{f.line}: {f.rule}: {f.message}")
        for f in findings
    ]


def _fields(finding: Finding) -> dict[str, object]:
    fields = finding._asdict() | {"path": display_path(finding.path)}
    if not finding.before:
        del fields["before"], fields["after"]
    return fields


def _json(findings: Sequence[Finding]) -> list[str]:
    return [json.dumps(list(map(_fields, findings)), indent=2)]


def _github(findings: Sequence[Finding]) -> list[str]:
    return [
        annotation(
            "error" if f.fails else "notice",
            display_path(f.path),
            f.line,
            f.rule,
            f.message,
        )
        for f in findings
    ]


def _sarif_result(finding: Finding) -> dict[str, object]:
    path = display_path(finding.path)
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


# The function that prints each `--format`.
FORMATS: dict[str, Callable[[Sequence[Finding]], list[str]]] = {
    "text": _text,
    "json": _json,
    "github": _github,
    "sarif": _sarif,
}
