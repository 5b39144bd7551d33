"""A made-up month of merges and CI in the sandbox, for the health page to show."""

import random
from datetime import timedelta

from tests.support.job_logs import failing
from tests.support.sandbox.model import Job
from trunkwright._paths import CONFIG

SETTINGS = "triage: {unstable: [nightly]}\nqueue: {checks: [CI]}\nstable_checks: [CI]\n"
VERBS = ("Fix", "Speed up", "Document", "Simplify", "Test", "Cache")
PARTS = (
    "the parser",
    "the scheduler",
    "retries in the client",
    "the exporter",
    "paths",
)
FLAKY = ("tests/test_client.py::test_timeout", "tests/test_pool.py::test_shutdown")
SYSTEMS = ("ubuntu", "macos", "windows")


def job_names(count):
    tests = (
        f"test (3.{10 + n // 3 % 5}, {SYSTEMS[n % 3]}{f', {n // 15}' * (n > 14)})"
        for n in range(count)
    )
    return ["lint", "docs", "nightly", *tests][:count]


def _trailers(repo, number, command, *more):
    url = f"{repo.sandbox.url}/example/project/pull/{number}"
    lines = (
        f"Pull-Request: {url}",
        f"Merge-Command: {url}#issuecomment-{command}",
        *more,
    )
    return "\n".join((*lines, "Trunkwright-Format: 1\n"))


class BusyMonth:
    """Now and then a forced merge breaks some jobs, until it is reverted."""

    def __init__(self, repo, commits, jobs, workflows=1):
        self.repo, self.dice, self.names = repo, random.Random(3), job_names(jobs)
        self.workflows = ["CI", *(f"CI{n}" for n in range(2, workflows + 1))]
        now = repo.hub.clock.now()
        files = {
            f".github/workflows/{name.lower()}.yml": "on: push"
            for name in self.workflows
        }
        # A history of its own, since the sandbox's first commit is of today.
        store, start = repo.state.store, now - timedelta(days=31)
        author = ("maintainer", "maintainer@example.com")
        self.tip = store.write_commit(
            [], files | {CONFIG: SETTINGS}, "Start\n", author, start
        )
        hours = sorted(self.dice.uniform(1, 29 * 24) for _ in range(commits))
        self.culprit = None
        for left, ago in reversed(list(enumerate(hours))):
            self._land(now - timedelta(seconds=int(ago * 3600)), left)
            if left == 3:
                repo.set_branch("viable/strict", self.tip)
        repo.set_branch("main", self.tip)
        repo.hub.events.clear()
        repo.hub.clock.last = int(now.timestamp())

    def _message(self, at, left):
        repo, dice = self.repo, self.dice
        if self.culprit and left % 23 == 4:
            (sha, title), self.culprit = self.culprit, None
            return (
                f'Revert "{title}"\n\nThis reverts commit {sha}.\n\nReverted-by: maintainer\n'
                "Revert-Reason: it broke the tests on Windows\nTrunkwright-Format: 1\n"
            )
        if dice.random() < 0.04:
            return "Bump the version\n"
        thread = repo.open_pr(approved_by=None, checks={}, branch="work")
        command = thread.write("@bot merge")
        command.created_at = at - timedelta(minutes=dice.uniform(25, 70))
        more = []
        if left % 23 == 7:
            more += ["Forced-by: maintainer", "Force-Reason: the release cannot wait"]
            more += [
                f"Skipped-Check: CI / {self.names[-1]} (pending)",
                "Skipped-Queue: main",
            ]
        elif dice.random() < 0.35:
            test = FLAKY[dice.random() < left / 60]
            more += [f"Retried-Check: CI / {self.names[-1]} ({test})"]
        title = f"{dice.choice(VERBS)} {dice.choice(PARTS)} (#{thread.number})"
        return f"{title}\n\n{_trailers(repo, thread.number, command.id, *more)}"

    def _land(self, at, left):
        repo, message = self.repo, self._message(at, left)
        author = ("author", "author@example.com")
        self.tip = repo.state.store.write_commit(
            [self.tip], {"file": str(left)}, message, author, at
        )
        if "Forced-by" in message:
            self.culprit = (self.tip, message.partition("\n")[0])
        for place, workflow in enumerate(self.workflows):
            run = repo.hub.start_suite(
                repo.state, self.tip, workflow, event="push", branch="main"
            )
            run.jobs = [
                self._job(name, at) for name in self.names[place :: len(self.workflows)]
            ]
            has_failed = any(job.conclusion == "failure" for job in run.jobs)
            run.status, run.conclusion = "completed", (
                "failure" if has_failed else "success"
            )

    def _job(self, name, at):
        system = next((system for system in SYSTEMS if system in name), "ubuntu")
        slowness = (1 + SYSTEMS.index(system)) * self.dice.uniform(0.8, 1.2)
        job = Job(
            next(self.repo.hub.ids),
            name,
            "completed",
            "success",
            labels=(f"{system}-latest",),
        )
        job.created_at, job.started_at = at, at + timedelta(
            seconds=int(slowness**3 * 6)
        )
        job.completed_at = job.started_at + timedelta(
            minutes=int(slowness * (7 if "test" in name else 2))
        )
        if self.culprit and system == "windows":
            job.conclusion = "failure"
            job.log = failing(
                "tests/test_paths.py::test_drive", error="OSError: no C:"
            ).encode()
        elif name == "nightly" and self.dice.random() < 0.3:
            job.conclusion, job.log = "failure", failing("nightly").encode()
        elif name == "docs" and self.dice.random() < 0.4:
            job.conclusion = "skipped"
        return job
