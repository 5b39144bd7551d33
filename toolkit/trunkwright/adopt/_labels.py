"""Reads a checkout's labeler.yml, and creates the labels that the config names."""

import re
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path

from trunkwright import _checkout, _paths
from trunkwright._errors import TrunkwrightError
from trunkwright.bot.features import FEATURES
from trunkwright.bot.features.labels import read_labeler
from trunkwright.settings import LABEL_RULES, LABELER, Config, LabelRule, Problem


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


def sync(environ: Mapping[str, str]) -> int:
    """Run `trunkwright labels sync`, and return its exit status."""
    root = _checkout.find_root()
    config, problems = FEATURES.read_config(_checkout.read(root, _paths.CONFIG))
    if problems := problems or labeler_problems(root, config):
        raise TrunkwrightError("\n".join(map(str, problems)))
    names = FEATURES.labels(config)
    if path := LABELER.of(config):
        labeler, _ = read_labeler(path, _checkout.read(root, path) or b"")
        names += (rule.name for rule in labeler.rules)
    rules = (*map(LabelRule, names), *LABEL_RULES.of(config))
    wanted = {rule.name.lower(): rule for rule in rules}
    # Here, so that `check` does not load PyGithub.
    from trunkwright.forge import connect, repository_here

    with closing(connect(environ, repository_here(environ))) as github:
        existing = {name.lower() for name in github.labels()}
        missing = [rule for name, rule in wanted.items() if name not in existing]
        for rule in missing:
            github.create_label(rule.name, rule.color, rule.description)
            print(f"created {rule.name}")
    print(f"{len(missing)} created, {len(wanted) - len(missing)} there already")
    return 0
