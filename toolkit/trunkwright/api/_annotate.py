"""Makes GitHub annotations of `lintrunner --output json`, or of the breaks since a commit.

Users have committed a lint action that runs this module by name, so it cannot move.
"""

import json
import sys
from pathlib import Path

from trunkwright._errors import TrunkwrightError
from trunkwright.api.analysis._selection import named_paths
from trunkwright.api.checks._since import compare
from trunkwright.api.output._escape import annotation, display_path


def _annotate_lints() -> None:
    for line in sys.stdin.buffer:
        lint = json.loads(line)
        path = lint.get("path") and display_path(Path(lint["path"]))
        title = f"{lint['code']} {lint['name']}"
        text = lint.get("description") or lint["name"]
        print(annotation("error", path, lint.get("line"), title, text))


def _annotate_breaks(ref: str) -> None:
    try:
        findings = compare(named_paths(()), ref, signatures=True)
    except TrunkwrightError as error:
        print(annotation("warning", None, None, "The API was not compared", str(error)))
        return
    for found in findings:
        if found.fails and found.rule != "syntax-error":
            place = display_path(found.path), found.line
            print(
                annotation("warning", *place, f"Breaking: {found.rule}", found.message)
            )


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["--breaks-since", ref]:
            _annotate_breaks(ref)
        case _:
            _annotate_lints()
