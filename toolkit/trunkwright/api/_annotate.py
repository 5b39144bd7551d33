"""Makes GitHub annotations of `lintrunner --output json`, or of the breaks since a commit.

Users have committed a lint action that runs this module by name, so it cannot move.
"""

import json
import sys
from os.path import commonprefix
from pathlib import Path

from trunkwright._errors import TrunkwrightError
from trunkwright.api.analysis import named_paths
from trunkwright.api.checks import compare
from trunkwright.api.output import annotation, display_path
from trunkwright.failures import patch_lines


def _as_text(text: str) -> str:
    """Keep it on one line, and from being read as a workflow command."""
    return " ".join(text.split()).lstrip(":").replace("##[", "# #[")


def _annotate_lints() -> None:
    """Print the annotations, and then the findings as text, since the log shows no
    annotation's file.
    """
    lints = [json.loads(line) for line in sys.stdin.buffer]
    if not lints:
        return
    patches: list[str] = []
    report = []
    for lint in lints:
        path = lint.get("path") and display_path(Path(lint["path"]))
        text = lint.get("description") or lint["name"]
        title = f"{lint['code']} {lint['name']}"
        print(annotation("error", path, lint.get("line"), title, text))
        if path and None not in (lint.get("original"), lint.get("replacement")):
            texts = lint["original"], lint["replacement"]
            patches += patch_lines(path, *texts)
            # A formatter gives no line, so the first that it changes is shown.
            lint["line"] = lint.get("line") or commonprefix(texts).count("\n") + 1
        report += [
            (
                f">>> Lint for {_as_text(path)}:"
                if path
                else ">>> General linter failure:"
            ),
            f"  Error ({_as_text(lint['code'])}) {_as_text(lint['name'])}",
            f"    {_as_text(text)}\n",
            *([f"    >>> {int(lint['line'])}  |\n"] if lint.get("line") else ()),
        ]
    print("::group::Fixes to suggest", *patches, "::endgroup::", *report, sep="\n")


def _annotate_breaks(ref: str) -> None:
    try:
        findings = compare(named_paths(()), ref, signatures=True)
    except TrunkwrightError as error:
        print(annotation("warning", None, None, "The API was not compared", str(error)))
        return
    for found in findings:
        place = display_path(found.path), found.line
        if found.rule in ("syntax-error", "not-compared"):
            print(
                annotation("warning", *place, "The API was not compared", found.message)
            )
        elif found.fails:
            print(
                annotation("warning", *place, f"Breaking: {found.rule}", found.message)
            )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--breaks-since", ref]:
            _annotate_breaks(ref)
        case _:
            _annotate_lints()
