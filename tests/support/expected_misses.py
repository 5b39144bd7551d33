"""The misses that the long sweeps are known to have. Any other turns a sweep red."""

import re
import tomllib
from pathlib import Path

FILE = Path(__file__).with_suffix(".toml")


def unexpected(sweep, misses):
    """A sentence for each miss that no entry explains. A miss is a row of words."""
    entries = tomllib.loads(FILE.read_text()).get(sweep, ())
    patterns = [entry["miss"] for entry in entries if entry["reason"]]
    rows = (" | ".join(map(str, miss)) for miss in misses)
    return [
        f"{FILE.name} has no reason for: {row}"
        for row in rows
        if not any(re.match(pattern, row) for pattern in patterns)
    ]
