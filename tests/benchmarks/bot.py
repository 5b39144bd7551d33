"""Requests and time for each kind of event, against the sandbox. Run by scripts/bench."""

import contextlib
import io
import os
import statistics
import sys
import tempfile
from unittest import mock

from tests.benchmarks.busy_hour import BusyHour
from tests.benchmarks.timing import print_machine, timed
from tests.support.harness import Repository
from tests.support.sandbox import Sandbox
from tests.support.sandbox.store import GIT_ENV
from tests.support.stacks import landings, open_stack
from tests.support.workloads import (
    EVERYTHING_ON,
    idle_pull_requests,
    long_history,
    sized_pull_request,
)

RUNS = 9


class Bench(Repository):
    """Each event is a process of its own, as it is on a runner."""

    def __init__(self, sandbox):
        super().__init__(sandbox)
        self.commit({".github/workflows/ci.yml": "on: workflow_dispatch\n"})
        self.configure("trunk_workflows: [ci.yml]\n")
        self.seconds = 0

    def run_with(self, variables):
        variables = variables | {"PATH": os.environ["PATH"]}
        self.seconds += timed(sys.executable, "-m", "trunkwright", "run", env=variables)
        return 0

    def report(self, name, action):
        self.seconds, start = 0, len(self.sandbox.traffic)
        requests = self.requests_of(action)
        api, points = len(requests), sum(request.points for request in requests)
        git = len(self.sandbox.traffic) - start - api
        print(f"{name:<52}{api:>5}{points:>7}{git:>5}{self.seconds:>9.2f}", flush=True)
        return api


def events(size):
    with Sandbox() as sandbox:
        repo = Bench(sandbox)
        pr = sized_pull_request(repo, size, green=False)
        total = repo.report(
            "merge that must wait: the comment", lambda: pr.comment("@bot merge")
        )
        repo.report("wake-up that changes nothing", lambda: repo.run("workflow_run"))
        total += repo.report("the event that lands it", lambda: pr.finish_check("last"))
        print(f"{'  from comment to landed, both events':<52}{total:>5}")
        assert pr.merged
    with Sandbox() as sandbox:
        repo = Bench(sandbox)
        pr = sized_pull_request(repo, size, green=True)
        repo.report("merge that lands at once", lambda: pr.comment("@bot merge"))
        assert pr.merged
        repo.hub.clock.advance(days=2)
        pr = sized_pull_request(repo, size, green=True)
        repo.commit({"trunk.py": ""})
        repo.report("rebase", lambda: pr.comment("@bot rebase"))
        assert "Rebased" in pr.replies[0]


def sweep(idle, waiting):
    with Sandbox() as sandbox:
        repo = Bench(sandbox)
        idle_pull_requests(repo, idle)
        for _ in range(waiting):
            sized_pull_request(repo, 10, green=False).write("@bot merge")
        repo.sweep()
        repo.report(f"{idle:,} idle pull requests, {waiting} waiting", repo.sweep)


def slow_markdown():
    """Fifty comments of the greatest length on one issue, none of them a command."""
    for markup in ("![", "<?", "- a\n", "> ", "[a](", "<b>"):
        with Sandbox() as sandbox:
            repo = Bench(sandbox)
            issue = repo.open_issue(by="stranger")
            for n in range(50):
                issue.write((f"`\n@bot {n}\n`" + markup * 40_000)[:65_536], "stranger")
            repo.report(f"{markup!r} over and over", repo.sweep)


def slow_descriptions():
    with Sandbox() as sandbox:
        repo = Bench(sandbox)
        repo.configure("ciflow: {gpu: {workflow: gpu.yml, tags: gpu}}")
        for n in range(50):
            repo.open_pr(by="stranger", body=f"`gpu` {n}" + "![" * 32_000)
        repo.report("fifty descriptions of '![', with a flow's tag", repo.sweep)


def busy_hour(name, token="actions", is_limited=True, **load):
    """In this process, and by the sandbox's clock."""
    with (
        Sandbox() as sandbox,
        mock.patch("trunkwright.forge._client.pause", sandbox.pause),
        contextlib.redirect_stdout(io.StringIO()),
        contextlib.redirect_stderr(io.StringIO()),
    ):
        repo, sandbox.hub.limits.is_on = Repository(sandbox), is_limited
        repo.use_app() if token == "app" else None
        hour = BusyHour(repo, **load)
        first = last = hour.play()
        hours = 1
        while last.landed < len(hour.pulls) and hours < 8:
            last, hours = hour.play(), hours + 1
    figures = f"{first.points:>7}{first.rest:>6}{first.landed:>8}"
    print(f"{name:<52}{figures}{last.landed:>8} in hour {hours}", flush=True)


def busy_hours():
    print(f"\n{'A busy hour':<52}{'points':>7}{'REST':>6}{'landed':>8}  in all")
    busy_hour("50 pull requests")
    busy_hour("50, with trunk watched", watch=True)
    busy_hour("50, of which a tenth meet a flake", flaky=10)
    busy_hour("50, beside 100 idle `merge --auto`", idle=100)
    busy_hour("50, all opened at once", opening=1, ci=3000)
    busy_hour("500, with no limit", count=500, is_limited=False)
    busy_hour("500, with an App's 5,000", "app", count=500)
    busy_hour("500, with GITHUB_TOKEN's 1,000", count=500)


def start_up():
    with Sandbox() as sandbox:
        variables = Repository(sandbox).environment | {"GITHUB_EVENT_NAME": "schedule"}
        pairs = [
            (
                timed(sys.executable, "-c", "import github"),
                timed(sys.executable, "-m", "trunkwright", "run", env=variables),
            )
            for _ in range(RUNS)
        ]
    baseline, ours = map(statistics.median, zip(*pairs, strict=True))
    print(f"\nStart-up, median of {RUNS}: `import github` {baseline:.2f} s;", end=" ")
    print(f"a whole idle run {ours:.2f} s; ratio {ours / baseline:.2f}")


def status_comment(size):
    with Sandbox() as sandbox:
        repo = Bench(sandbox)
        repo.configure(EVERYTHING_ON)
        repo.set_check(repo.tip(), "red", "failure", "ValueError: as on trunk")
        pr = sized_pull_request(repo, size, green=False)
        repo.report("a new pull request: label, cc, CLA, reminder, status", repo.sweep)
        pr.comment('@bot sign-cla\n@bot label "topic: bug fixes"')
        pr.set_check("red", "failure", "ValueError: as on trunk")
        repo.report("a job fails: its log, and trunk's", repo.sweep)
        repo.report(
            "merge that must wait: the comment", lambda: pr.comment("@bot merge")
        )
        repo.report("wake-up that changes nothing", lambda: repo.run("workflow_run"))
        repo.report("the event that lands it", lambda: pr.finish_check("last"))
        assert pr.landed.trailers("Excused-Failure")


def trunk_work():
    with Sandbox() as sandbox:
        repo = Bench(sandbox)
        repo.set_branch("release", repo.tip())
        pr = repo.landed_pr()
        repo.report(
            "cherry-pick", lambda: pr.comment("@bot cherry-pick --onto release")
        )
        repo.report("revert", lambda: pr.comment('@bot revert -m "why" -c weird'))
        stack = open_stack(repo, 5)
        repo.commit({"trunk.py": ""})
        repo.report("rebase a stack of 5", lambda: stack[-1].comment("@bot rebase"))
        for member in stack:
            member.set_check("test", "success")
        repo.hub.events.clear()
        repo.report("land a stack of 5", lambda: stack[-1].comment("@bot merge"))
        assert "reverted" in pr.labels and len(landings(repo, stack)) == 5


def release_notes(count):
    with tempfile.TemporaryDirectory() as directory:
        long_history(directory, count)
        notes = (sys.executable, "-m", "trunkwright", "notes")
        commands = [
            ("git", "log", "start..main"),
            (*notes, "main..main"),
            (*notes, "start..main"),
            (*notes, "start..main", "--format=json"),
        ]
        rounds = [
            [timed(*command, cwd=directory, env=GIT_ENV) for command in commands]
            for _ in range(RUNS)
        ]
    log, empty, *ours = map(statistics.median, zip(*rounds, strict=True))
    print(f"\nRelease notes of {count:,} commits, median of {RUNS}:", end=" ")
    print(f"`git log` {log:.3f} s; start-up (an empty range) {empty:.3f} s")
    for name, seconds in zip(("Markdown", "JSON"), ours, strict=True):
        print(f"{name} {seconds:.3f} s, {seconds / log:.2f} times `git log`")


def heading(text):
    print(f"\n{text:<52}{'API':>5}{'points':>7}{'git':>5}{'seconds':>9}")


if __name__ == "__main__":
    print_machine()
    for size in (100, 1000):
        heading(f"{size:,} files, checks and comments")
        events(size)
        heading("The same, with every part turned on")
        status_comment(size)
    heading("Looking after trunk")
    trunk_work()
    heading("Sweep")
    for counts in ((100, 0), (1000, 0), (100, 10), (1000, 10), (1000, 30)):
        sweep(*counts)
    heading("A stranger's slow Markdown")
    slow_markdown()
    slow_descriptions()
    start_up()
    release_notes(100_000)
    busy_hours()
