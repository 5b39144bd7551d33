"""`trunkwright queue`: prints the merge queue, and changes nothing."""

from collections.abc import Mapping
from contextlib import closing

from trunkwright.bot.features import FEATURES
from trunkwright.bot.merging import whole_queue
from trunkwright.bot.reader import LiveRepository
from trunkwright.forge import connect, read_repository, repository_here


def show_queue(environ: Mapping[str, str]) -> int:
    with closing(connect(environ, repository_here(environ))) as github:
        repository = LiveRepository(github, read_repository(github), FEATURES)
        print(whole_queue(repository))
    return int(repository.is_line_unreadable)
