"""`python -m tests.benchmarks.play_conversations FIRST COUNT [KIND]` plays that many seeds of each kind."""

import contextlib
import io
import sys
import traceback
from collections import Counter
from unittest import mock

from tests.support.conversations import Conversation
from tests.support.harness import Repository
from tests.support.monorepo_conversations import MonorepoConversation
from tests.support.queue_conversations import QueueConversation
from tests.support.sandbox import Sandbox
from tests.support.trunk_conversations import TrunkConversation


def play(kind, seeds):
    """Whether all of them held."""
    tally = Counter()
    for seed in seeds:
        with (
            Sandbox() as sandbox,
            mock.patch("trunkwright.forge._client.pause", sandbox.pause),
            contextlib.redirect_stdout(log := io.StringIO()),
        ):
            try:
                tally += kind(Repository(sandbox), seed).play()
            except AssertionError:
                tally["failed"] += 1
                report = f"{log.getvalue()}{traceback.format_exc(limit=-1)}"
                print(f"{kind.__name__} {seed}:\n{report}", file=sys.stderr, flush=True)
    print(f"{kind.__name__} {seeds[0]} to {seeds[-1]}: {dict(tally)}", flush=True)
    return not tally["failed"]


if __name__ == "__main__":
    first, count = map(int, sys.argv[1:3])
    seeds = range(first, first + count)
    kinds = (Conversation, MonorepoConversation, QueueConversation, TrunkConversation)
    wanted = "".join(sys.argv[3:])
    results = [play(kind, seeds) for kind in kinds if kind.__name__.startswith(wanted)]
    sys.exit(0 if all(results) else 1)
