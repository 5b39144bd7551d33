"""Messages for lintrunner.

lintrunner runs its linters side by side, and the last to write a file wins. So one
linter makes both changes, `__all__` and then the formatter's, and offers one replacement.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from trunkwright.api.checks._finding import Finding
from trunkwright.api.fix._fixer import Fix

_CODE = "PYFMT"


def _message(name: str, description: str, **fields: object) -> str:
    common = {"code": _CODE, "severity": "error", "name": name}
    return json.dumps(common | {"description": description} | fields)


def report(finding: Finding, more: str = "") -> str:
    fields = {"path": str(finding.path), "line": finding.line}
    severity = "error" if finding.fails else "advice"
    return _message(finding.rule, finding.message + more, severity=severity, **fields)


def _patch(path: Path, content: bytes, fixed: Sequence[Finding]) -> Iterator[str]:
    try:
        texts = {
            "original": path.read_bytes().decode(),
            "replacement": content.decode(),
        }
    except UnicodeDecodeError:
        # lintrunner would write the file back as UTF-8.
        advice = " lintrunner patches only UTF-8; run `trunkwright api --fix` and the formatter."
        yield from (report(finding, advice) for finding in fixed)
        if not fixed:
            yield _message(
                "format", f"The formatter would change this.{advice}", path=str(path)
            )
        return
    # A message with no replacement would outlive `-a`, so this one speaks for them all.
    lines = [f"Line {finding.line}: {finding.message}" for finding in fixed]
    description = "\n".join([*lines, "Run `lintrunner -a` to apply this patch."])
    name, line = (fixed[0].rule, fixed[0].line) if fixed else ("format", None)
    yield _message(name, description, path=str(path), line=line, **texts)


def messages(
    fixes: Mapping[Path, Fix], formatter: str | None, to_format: Sequence[Path]
) -> Iterator[str]:
    contents = {path: fix.content for path, fix in fixes.items() if fix.content}
    if to_format:
        from trunkwright.api.fix._black import format_with_black
        from trunkwright.api.fix._ruff import format_with_ruff

        run = format_with_ruff if formatter == "ruff" else format_with_black
        contents, errors = run({p: p.read_bytes() for p in to_format} | contents)
        if errors:
            yield _message(f"{formatter}-failed", errors)
    for path, content in contents.items():
        if content != path.read_bytes():
            yield from _patch(path, content, fixes.get(path, Fix()).fixed)
    yield from (report(finding) for fix in fixes.values() for finding in fix.remaining)
