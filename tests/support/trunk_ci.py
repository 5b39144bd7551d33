"""Plays CI on trunk and on the branches of a search, as GitHub would run it."""

import re

from tests.support.job_logs import failing
from tests.support.queue_ci import FILE, is_testing
from trunkwright._paths import CANDIDATE_PREFIX, PROBE_PREFIX, WAKE_JOB

WORKFLOW = f"""name: CI
on: [push, pull_request, workflow_dispatch]
jobs:
  test: {{runs-on: x}}
  {WAKE_JOB}: {{needs: [test]}}
"""
CONFIG = "trunk_workflows: [ci.yml]\ntriage: true\nwatch_trunk: %s\n"


class TrunkCi:
    """A file `broken_NAME` makes the test `test_NAME` fail."""

    def __init__(self, repo, watch="true", config="", workflow=WORKFLOW):
        self.repo, self.hub = repo, repo.hub
        # Given a run, the tests that fail in it for no fault of its commit.
        self.chance = lambda run: []
        self.rounds, self.most_at_once = 0, 0
        repo.commit({FILE: workflow})
        repo.configure(CONFIG % watch + config)
        self.finish(self.start())
        self.green = repo.tip()
        self.hub.events.clear()

    def start(self, sha=None):
        """The run that somebody's push to trunk starts."""
        where = {"event": "push", "branch": "main"}
        return self.hub.start_suite(
            self.repo.state, sha or self.repo.tip(), "CI", **where
        )

    def land(self, name):
        """Merge a pull request that adds the file, with no run, as in a batch of the queue."""
        pr = self.repo.open_pr({name: f"{name}\n"}, title=f"Add {name}")
        title = f"Add {name} (#{pr.number})"
        maintainer = self.repo.token("maintainer")
        self.hub.merge(maintainer, self.repo.state, pr.issue, None, "squash", title)
        self.hub.events.clear()
        return pr

    def break_trunk(self, before=2, after=2):
        """Land a batch with a culprit in it, and start CI on its last commit alone."""
        for _ in range(before):
            self.repo.commit({f"good_{next(self.hub.ids)}": ""})
        culprit = self.land("broken_sum")
        for _ in range(after):
            self.repo.commit({f"good_{next(self.hub.ids)}": ""})
        self.start()
        return culprit

    def failures(self, run):
        files = self.repo.state.store.entries(
            self.repo.state.store.entry(f"{run.sha}^{{tree}}")[0]
        )
        broken = [name[7:] for name in files if name.startswith("broken_")]
        return list(dict.fromkeys((*broken, *self.chance(run))))

    def report(self, run):
        tests = self.failures(run)
        job = self.hub.report_job(run, "test", "failure" if tests else "success")
        job.log = failing(*tests).encode()

    def finish(self, run):
        """The event is left undelivered."""
        is_retried = run.attempt > 1 and self.repo.bot_token.kind == "actions"
        run.is_silent |= is_retried
        self.report(run)
        workflow = self.repo.state.store.entry(
            f"{run.sha}:.github/workflows/{run.file}"
        )
        if run.is_silent and WAKE_JOB.encode() in workflow[2]:
            # The bot looks while the job that woke it is still running.
            job = self.hub.report_job(run, WAKE_JOB, None)
            self.repo.sandbox.meanwhile.append(
                lambda: job.conclusion or self.hub.report_job(run, WAKE_JOB, "success")
            )
            self.hub.events.append(("workflow_dispatch", {}))

    @property
    def running(self):
        own = ("main", PROBE_PREFIX, CANDIDATE_PREFIX)
        suites = self.repo.state.suites
        return [s for s in suites if (s.branch or "").startswith(own) and is_testing(s)]

    @property
    def probes(self):
        suites = self.repo.state.suites
        return [s for s in suites if (s.branch or "").startswith(PROBE_PREFIX)]

    @property
    def branches(self):
        return [b for b in self.repo.state.branches if b.startswith("trunkwright/")]

    @property
    def issues(self):
        return [i for i in self.repo.state.issues.values() if i.title == "Trunk is red"]

    @property
    def issue(self):
        (issue,) = self.issues
        return issue

    @property
    def named(self):
        """The commits that the issue calls culprits."""
        bodies = "".join(issue.body for issue in self.issues)
        return re.findall(r"The culprit is (\w+)", bodies)

    @property
    def reverts(self):
        return [c for c in self.repo.log() if c.trailers("Revert-Command")]

    def run_the_bot(self):
        """For the newest event alone, as its concurrency group has it."""
        while events := self.hub.events:
            last, events[:] = events[-1], []
            assert self.repo.run(*last) == 0

    def round(self):
        """End all the runs that go on. Only those of a search count as a round."""
        running = self.running
        probes = [run for run in running if run in self.probes]
        self.rounds += bool(probes)
        self.most_at_once = max(self.most_at_once, len(probes))
        self.hub.clock.advance(minutes=5)
        for run in running:
            self.finish(run)
        self.run_the_bot()

    def settle(self):
        self.run_the_bot()
        for _ in range(60):
            if not self.running:
                return
            self.round()
        raise AssertionError("the watch goes round in circles")
