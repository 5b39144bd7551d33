"""A repository with the queue on, whose test matrix flakes, driven round by round.

Nobody helps: each pull request is approved and told to merge once, and then left alone.
"""

import random
from dataclasses import dataclass

from tests.support.job_logs import failing
from tests.support.queue_ci import QueueCi, is_testing
from trunkwright._paths import CANDIDATE_PREFIX, WAKE_JOB

FLAKY = [f"flaky_{number}" for number in range(5)]
WORKFLOW = f"""name: CI
on: [pull_request, workflow_dispatch]
jobs:
  test: {{runs-on: x, strategy: {{fail-fast: false, matrix: {{n: [0]}}}}}}
  {WAKE_JOB}: {{needs: [test]}}
"""
# The test that each breaks, whether in every job, and whether only on top of trunk.
REGRESSIONS = [
    (FLAKY[0], False, False),
    (FLAKY[1], False, True),
    ("other", True, True),
    (FLAKY[2], True, False),
    (FLAKY[3], True, True),
    ("other", False, False),
]


@dataclass
class Outcome:
    good: int
    good_landed: int
    regressions: int
    regressions_landed: int
    jobs: int
    points: int
    requests: int

    @property
    def jobs_a_landing(self):
        return self.jobs / self.good_landed


class FlakyCi(QueueCi):
    def __init__(self, repo, chance=0.1, jobs=28, seed=0):
        super().__init__(
            repo, config="triage: true\nstatus_comment: true\n", workflow=WORKFLOW
        )
        self.chance, self.names = chance, [f"test ({n})" for n in range(jobs)]
        self.random, self.jobs_run = random.Random(seed), 0

    def broken_tests(self, run, name):
        is_on_trunk = run.branch == "main" or (run.branch or "").startswith(
            CANDIDATE_PREFIX
        )
        for file in self.files(run.sha):
            if file.startswith("broken_"):
                test, everywhere, only_merged = REGRESSIONS[int(file.split("_")[1])]
                if (everywhere or name == self.names[0]) and (
                    is_on_trunk or not only_merged
                ):
                    yield test

    def finish(self, run, result=None):
        running = [job.name for job in run.jobs if not job.conclusion]
        for name in running or self.names:
            self.hub.report_job(run, name, None)
        for name in running or self.names:
            self.jobs_run += 1
            tests = set(self.broken_tests(run, name))
            if self.random.random() < self.chance:
                tests.add(self.random.choice(FLAKY))
            job = self.hub.report_job(run, name, "failure" if tests else "success")
            job.log = failing(*sorted(tests)).encode()
        self.wake_the_bot(run)

    @property
    def running(self):
        return list(filter(is_testing, self.repo.state.suites))

    def round(self):
        """Half an hour. Trunk's tip is tested too, and flakes like the rest."""
        self.rounds += 1
        self.repo.sandbox.pause(1800)
        if not any(run.sha == self.repo.tip() for run in self.repo.state.suites):
            self.hub.start_suite(self.repo.state, self.repo.tip(), "CI", branch="main")
        for run in self.running:
            self.finish(run)
        # The concurrency group drops all but the newest event.
        del self.hub.events[:-1]
        self.repo.deliver()
        self.repo.sandbox.traffic.clear()

    def play(self, count, at_once=4, regress_every=8):
        good, bad = [], []
        for number in range(count):
            is_bad = number % regress_every == regress_every - 1
            name = (
                f"broken_{len(bad) % len(REGRESSIONS)}_" * is_bad + f"change_{number}"
            )
            pr = self.repo.open_pr(
                {name: ""}, checks=dict.fromkeys(self.names, "pending")
            )
            (bad if is_bad else good).append(pr)
            pr.comment("@bot merge")
            if number % at_once == at_once - 1:
                self.round()
        limit = self.rounds + 60
        while any(pr.is_waiting for pr in (*good, *bad)) and self.rounds < limit:
            self.round()
        login, spent = self.repo.bot_token.account.login, self.hub.limits.spent
        return Outcome(
            len(good),
            sum(pr.merged for pr in good),
            len(bad),
            sum(pr.merged for pr in bad),
            self.jobs_run,
            spent[login, "graphql"],
            spent[login, "core"],
        )
