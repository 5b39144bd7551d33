"""Messages for lintrunner.

lintrunner runs its linters side by side, and the last to write a file wins. So one
linter makes both changes, `__all__` and then the formatter's, and offers one replacement.
Beside a formatter that the project runs itself, ours waits, and patches last.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from trunkwright._errors import UsageError
from trunkwright.api.checks import Finding
from trunkwright.api.fix import Fix
from trunkwright.api.output._other_linters import wait_for_other_linters

_CODE = "PYFMT"
# Our linter's code in a config that the project wrote, where `PYFMT` may be taken.
CODE_BESIDE_OTHERS = "PUBLIC_API"


Message = dict[str, object]


def _message(name: str, description: str, **fields: object) -> Message:
    common: Message = {"code": _CODE, "severity": "error", "name": name}
    return common | {"description": description} | fields


def report(finding: Finding, more: str = "") -> Message:
    """Return lintrunner's message for a finding that has no patch."""
    fields = {"path": str(finding.path), "line": finding.line}
    severity = "error" if finding.fails else "advice"
    return _message(finding.rule, finding.message + more, severity=severity, **fields)


def _patch(path: Path, content: bytes, fixed: Sequence[Finding]) -> Iterator[Message]:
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


def _formatted(
    formatter: str, contents: Mapping[Path, bytes]
) -> tuple[dict[Path, bytes], str]:
    from trunkwright.api.fix import format_with_black, format_with_ruff

    return (format_with_ruff if formatter == "ruff" else format_with_black)(contents)


def _offer(
    fixes: Mapping[Path, Fix], contents: Mapping[Path, bytes]
) -> Iterator[Message]:
    for path, content in contents.items():
        if content != path.read_bytes():
            yield from _patch(path, content, fixes.get(path, Fix()).fixed)
    yield from (report(finding) for fix in fixes.values() for finding in fix.remaining)


def _fixed(fixes: Mapping[Path, Fix]) -> dict[Path, bytes]:
    return {path: fix.content for path, fix in fixes.items() if fix.content}


def messages(
    fixes: Mapping[Path, Fix], formatter: str | None, to_format: Sequence[Path]
) -> Iterator[Message]:
    """Yield lintrunner's messages for the fixes, with one patch for each file."""
    contents = _fixed(fixes)
    if formatter and to_format:
        unfixed = {path: path.read_bytes() for path in to_format}
        contents, errors = _formatted(formatter, unfixed | contents)
        if errors:
            yield _message(f"{formatter}-failed", errors)
    yield from _offer(fixes, contents)


def _as_formatted_as_before(
    formatter: str, contents: dict[Path, bytes]
) -> dict[Path, bytes]:
    """Format only the files that were in order, since the project may exclude the others."""
    before = {path: path.read_bytes() for path in contents}
    try:
        formatted = _formatted(formatter, before)[0]
        in_order = {p: c for p, c in contents.items() if formatted[p] == before[p]}
        return contents | _formatted(formatter, in_order)[0]
    except UsageError:
        # The project runs its formatter from an environment of its own.
        return contents


def _after_others(
    propose: Callable[[], Mapping[Path, Fix]], formatter: str | None
) -> Iterator[Message]:
    if not _fixed(fixes := propose()):
        yield from _offer(fixes, {})
    elif not wait_for_other_linters():
        advice = " Run `trunkwright api --fix`, or install Trunkwright's `lint` extra."
        yield from (
            report(found, advice) for fix in fixes.values() for found in fix.fixed
        )
        yield from _offer(fixes, {})
    else:
        contents = _fixed(fixes := propose())
        yield from _offer(
            fixes,
            _as_formatted_as_before(formatter, contents) if formatter else contents,
        )


def messages_after_others(
    propose: Callable[[], Mapping[Path, Fix]], formatter: str | None
) -> Iterator[Message]:
    """Propose the fixes again once the other linters have applied their patches."""
    return (
        each | {"code": CODE_BESIDE_OTHERS}
        for each in _after_others(propose, formatter)
    )
