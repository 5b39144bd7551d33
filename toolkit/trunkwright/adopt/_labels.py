"""`trunkwright labels sync`: creates the labels that the config names."""

from collections.abc import Mapping
from contextlib import closing

from trunkwright import _checkout, _paths
from trunkwright._errors import TrunkwrightError
from trunkwright.bot._environment import connect, repository_here
from trunkwright.settings._config import read_config


def sync(environ: Mapping[str, str]) -> int:
    config, problems = read_config(_checkout.read(_checkout.find_root(), _paths.CONFIG))
    if problems:
        raise TrunkwrightError("\n".join(map(str, problems)))
    with closing(connect(environ, repository_here(environ))) as github:
        existing = {name.lower() for name in github.labels()}
        missing = [r for r in config.known_labels if r.name.lower() not in existing]
        for rule in missing:
            github.create_label(rule.name, rule.color, rule.description)
            print(f"created {rule.name}")
    print(
        f"{len(missing)} created, {len(config.known_labels) - len(missing)} there already"
    )
    return 0
