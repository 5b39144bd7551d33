"""A queue's life in which one request fails: three join, two land as a batch, one is ejected.

`python -m tests.benchmarks.queue_life` makes each request and each push fail in turn: before and after
it takes effect, and once or for the rest of its run.
"""

import contextlib
import io
import itertools
import sys
import traceback
from unittest import mock

from tests.support.bot.helpers import assert_each_command_has_one_answer
from tests.support.harness import Repository
from tests.support.queue_ci import QueueCi
from tests.support.sandbox import Sandbox
from tests.support.sandbox.server import Fault


class Life:
    def __init__(self, repo, position, after_effect, is_lasting):
        self.repo, self.ci = repo, QueueCi(repo, slots=2)
        self.position, self.is_lasting = position, is_lasting
        self.fault = Fault(None if is_lasting else 502, after_effect=after_effect)
        self.count, self.is_down = 0, False

    def intercept(self, request):
        # Git makes several requests for each fetch, and the first stands for them all.
        if request.is_git and request.path.endswith("git-upload-pack"):
            return Fault(None) if self.is_down else None
        self.count += 1
        if self.count - 1 == self.position:
            self.is_down = self.is_lasting
            return self.fault
        return Fault(None) if self.is_down else None

    def run_the_bot(self):
        """By events and by the `wake` job alone."""
        repo, events = self.repo, self.repo.hub.events
        for _ in range(20):
            self.is_down = False
            if events:
                last, events[:] = events[-1], []
                repo.run(*last)
            elif repo.wake_at:
                repo.wake()
            else:
                return
        raise AssertionError("the bot keeps waking itself")

    def play(self):
        """Whether the request at that position was reached."""
        repo, ci = self.repo, self.ci
        pulls = ci.ready("a", "left", "right")
        repo.commit({"trunk": ""})
        for pr in pulls:
            pr.write("@bot merge")
        repo.sandbox.interceptor = self.intercept
        self.run_the_bot()
        for _ in range(10):
            for run in ci.running:
                ci.finish(run)
            self.run_the_bot()
        repo.sandbox.interceptor = None
        # Which of the two is in line first depends on which command failed.
        assert len(ci.landed) == len({*ci.landed}) == 2 and 1 in ci.landed
        assert ci.tree(repo.tip()) in ci.passed_trees
        for pr in pulls:
            said = "Merged" if pr.merged else "did not pass"
            assert sum(said in reply for reply in pr.replies) == 1, pr.replies
        assert ci.branches == [] and not any(pr.is_waiting for pr in pulls)
        return self.count > self.position


def main():
    lives = failures = 0
    for kind in itertools.product([False, True], repeat=2):
        for position in itertools.count():
            with (
                Sandbox() as sandbox,
                mock.patch("trunkwright.forge._client.pause", sandbox.pause),
                contextlib.redirect_stdout(log := io.StringIO()),
                contextlib.redirect_stderr(log),
            ):
                life, report = Life(Repository(sandbox), position, *kind), None
                try:
                    if not life.play():
                        break
                    for pr in life.ci.pulls:
                        assert_each_command_has_one_answer(pr)
                except AssertionError:
                    report = f"{log.getvalue()}{traceback.format_exc(limit=-1)}"
            lives, failures = lives + 1, failures + bool(report)
            if report:
                print(f"Request {position}, {kind}:\n{report}", flush=True)
    print(f"{lives} lives, of which {failures} ended wrongly.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
