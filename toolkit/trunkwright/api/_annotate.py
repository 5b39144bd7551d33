"""Turns `lintrunner --output json` into GitHub annotations, for the lint action."""

import json
import sys
from pathlib import Path

from trunkwright.api._formats import annotation, shown

if __name__ == "__main__":
    for line in sys.stdin.buffer:
        lint = json.loads(line)
        path = lint.get("path") and shown(Path(lint["path"]))
        title, text = (
            f"{lint['code']} {lint['name']}",
            lint.get("description") or lint["name"],
        )
        print(annotation("error", path, lint.get("line"), title, text))
