"""`trunkwright queue`: prints the merge queue, and changes nothing."""

from collections.abc import Mapping
from contextlib import closing

from trunkwright.bot.features._registry import FEATURES
from trunkwright.bot.merging import whole_queue
from trunkwright.bot.reader._repository import LiveRepository
from trunkwright.forge._environment import connect, repository_here
from trunkwright.forge._overview import read_repository


def show_queue(environ: Mapping[str, str]) -> int:
    with closing(connect(environ, repository_here(environ))) as github:
        repository = LiveRepository(github, read_repository(github), FEATURES)
        print(whole_queue(repository))
    return int(repository.is_line_unreadable)
