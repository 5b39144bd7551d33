"""`trunkwright labels sync`: creates the labels that the config names."""

from collections.abc import Mapping
from contextlib import closing

from trunkwright import _checkout, _paths
from trunkwright._errors import TrunkwrightError
from trunkwright.adopt._check_labeler import labeler_problems
from trunkwright.bot.features import FEATURES
from trunkwright.bot.features.labels import read_labeler
from trunkwright.forge import connect, repository_here
from trunkwright.settings import LABEL_RULES, LABELER, LabelRule


def sync(environ: Mapping[str, str]) -> int:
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
    with closing(connect(environ, repository_here(environ))) as github:
        existing = {name.lower() for name in github.labels()}
        missing = [rule for name, rule in wanted.items() if name not in existing]
        for rule in missing:
            github.create_label(rule.name, rule.color, rule.description)
            print(f"created {rule.name}")
    print(f"{len(missing)} created, {len(wanted) - len(missing)} there already")
    return 0
