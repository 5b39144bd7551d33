"""Turns `lintrunner --output json` into GitHub annotations.

Users have committed a lint action that runs this module by name, so it cannot move.
"""

import json
import sys
from pathlib import Path

from trunkwright.api.output._escape import annotation, display_path

if __name__ == "__main__":
    for line in sys.stdin.buffer:
        lint = json.loads(line)
        path = lint.get("path") and display_path(Path(lint["path"]))
        title = f"{lint['code']} {lint['name']}"
        text = lint.get("description") or lint["name"]
        print(annotation("error", path, lint.get("line"), title, text))
