"""An hour in a busy repository, with the status comment and triage on.

The bot's concurrency group lets one run through every 20 seconds, for the newest
event. The events before it are dropped, as GitHub drops them.
"""

import heapq
import itertools
import random
from dataclasses import dataclass

from tests.support.job_logs import failing

RUN_EVERY = 20
HOUR = 3600
WORKFLOWS = [f"Workflow {n}" for n in range(20)]
CONFIG = "status_comment: true\ntriage: true\ntrunk_workflows: [ci.yml]\n"
RULES = (
    "- {name: all, patterns: '*', approved_by: any writer, mandatory_checks_name: %s}"
)


@dataclass
class Spending:
    points: int
    rest: int
    landed: int
    runs: int


class BusyHour:
    """Pull requests open evenly over `opening` seconds, and CI takes up to `ci`.

    Each is approved, is told to merge while its CI runs, and passes. With `flaky`,
    one in so many has a job that fails by chance, and passes when it is run again.
    With `watch`, the bot watches trunk, where the end of each run wakes it.
    """

    def __init__(
        self, repo, count=50, opening=2700, ci=840, idle=0, flaky=0, watch=False
    ):
        self._flaky, self._ci, self._watched = flaky, ci, set() if watch else None
        self.repo, self.pulls, self.now = repo, [], 0
        self._agenda, self._ids, self._random = [], itertools.count(), random.Random(0)
        repo.commit({".github/workflows/ci.yml": "on: workflow_dispatch\n"})
        repo.configure(CONFIG + "watch_trunk: true\n" * watch, RULES % WORKFLOWS)
        self.idle = [self._idle(number) for number in range(idle)]
        repo.hub.clock.advance(days=2)
        repo.hub.clock.is_stopped = True
        repo.hub.events.clear()
        for n in range(count):
            self._at(n * opening // count, self._open, ci)

    def _idle(self, number):
        """A `merge --auto` that waits all hour: for a review, or for a check to be re-run."""
        lacks_review, runs = number % 2, []
        pr = self.repo.open_pr(
            approved_by=None if lacks_review else "maintainer", checks={}
        )
        for name in WORKFLOWS:
            is_red = name == WORKFLOWS[0] and not lacks_review
            runs.append(
                pr.start_workflow(name, {"job": "failure" if is_red else "success"})
            )
        pr.write("@bot merge --auto")
        self.repo.run(*self.repo.hub.events.pop())
        if not lacks_review:
            # The bot's own retry fails too.
            assert runs[0].attempt == 2
            self.repo.hub.report_job(runs[0], "job", "failure")
            self.repo.run(*self.repo.hub.events.pop())
        self.repo.hub.clock.advance(minutes=10)
        assert "merge idle" in pr.labels
        return pr

    def _at(self, second, action, *arguments):
        heapq.heappush(self._agenda, (second, next(self._ids), action, arguments))

    def _files(self):
        """Those of the next pull request, unless they are the usual ones."""

    def _open(self, ci):
        hub, earlier = self.repo.hub, list(self.repo.hub.events)
        self.pulls.append(
            pr := self.repo.open_pr(self._files(), approved_by=None, checks={})
        )
        hub.events += earlier
        pr.start_workflow("relay", {"relay": "success"}, file="trunkwright-relay.yml")
        for name in WORKFLOWS:
            run = pr.start_workflow(name, {"job": "pending"})
            end = self.now + self._random.randint(30, ci)
            if (
                self._flaky
                and name == WORKFLOWS[0]
                and not len(self.pulls) % self._flaky
            ):
                self._at(end, self._flake, run, end - self.now)
            else:
                self._at(end, hub.report_job, run, "job", "success")
        self._at(self.now + 60, pr.approve)
        self._at(self.now + 120, pr.write, "@bot merge")

    def _flake(self, run, seconds):
        self.repo.hub.report_job(run, "job", "failure").log = failing("flaky").encode()
        self._await_retry(run, seconds)

    def _await_retry(self, run, seconds):
        if run.attempt == 1:
            self._at(self.now + 10, self._await_retry, run, seconds)
        else:
            self._at(
                self.now + seconds, self.repo.hub.report_job, run, "job", "success"
            )

    def _end_on_trunk(self, run):
        self.repo.hub.report_job(run, "job", "success")
        self.repo.hub.events.append(("workflow_dispatch", {}))

    def _follow_trunk(self):
        for run in self.repo.state.suites:
            if run.branch == "main" and run not in self._watched:
                self._watched.add(run)
                self._at(self.now + self._ci, self._end_on_trunk, run)

    def _run(self):
        """After the first hour, only an event, the `wake` job or the sweep starts one."""
        repo, events = self.repo, list(self.repo.hub.events)
        repo.hub.events.clear(), repo.sandbox.traffic.clear()
        if self.now % 1800 == 420:
            repo.run("schedule")
        elif events or self.now <= HOUR:
            repo.run(*(events[-1] if events else ("workflow_run", {})))
        elif repo.wake_at and repo.wake_at <= repo.hub.clock.now():
            repo.wake()
        else:
            return False
        return True

    def play(self, seconds=HOUR):
        """What the next `seconds` cost. The sweep comes on time, twice an hour."""
        repo, hub, runs = self.repo, self.repo.hub, 0
        login, before = repo.bot_token.account.login, hub.limits.spent.copy()
        for _ in range(seconds):
            while self._agenda and self._agenda[0][0] <= self.now:
                _, _, action, arguments = heapq.heappop(self._agenda)
                action(*arguments)
            hub.clock.advance(seconds=1)
            self.now += 1
            if self.now % RUN_EVERY == 0:
                runs += self._run()
                if self._watched is not None:
                    self._follow_trunk()
        spent = hub.limits.spent - before
        landed = sum(pr.merged for pr in self.pulls)
        return Spending(spent[login, "graphql"], spent[login, "core"], landed, runs)
