"""The part of `trunkwright check` that reads the labeler.yml which the config names."""

import re
from pathlib import Path

from trunkwright import _checkout, _paths
from trunkwright.bot.features.labels import read_labeler
from trunkwright.settings import LABELER, Config, Problem


def labeler_problems(root: Path, config: Config) -> list[Problem]:
    if not (path := LABELER.of(config)):
        return []
    file = root / path
    # From GitHub, the bot would get the link and not the file behind it.
    if file.is_file() and not file.is_symlink():
        return list(read_labeler(path, file.read_bytes())[1])
    lines = (_checkout.read(root, _paths.CONFIG) or b"").lower().splitlines()
    key = re.compile(rb"""[^#]*\blabeler["' ]*:""")
    line = next((n for n, text in enumerate(lines, 1) if key.match(text)), 1)
    message = f"`labeler` needs {path} to be a file; add it, or give its path here"
    return [Problem(_paths.CONFIG, line, message)]
