"""Plays CI for the merge queue's candidates, and remembers which trees it has passed."""

from trunkwright._paths import CANDIDATE_PREFIX, FLAKES_BRANCH, WAKE_JOB

FILE = ".github/workflows/ci.yml"
WORKFLOW = f"""name: CI
on: [pull_request, workflow_dispatch]
jobs:
  test: {{runs-on: x}}
  {WAKE_JOB}: {{needs: [test]}}
"""
CONFIG = "queue: {checks: [CI / test], slots: %d}\n"
ERROR = "FAILED tests/test_sum.py::test_empty"


def is_broken(names):
    """By a file of its own, or by two that are each harmless."""
    return (
        any(name.startswith("broken") for name in names) or {"left", "right"} <= names
    )


def is_testing(run):
    """Whether it goes on, and not only to wake the bot."""
    left = [job.name for job in run.jobs if not job.conclusion]
    return run.status != "completed" and left != [WAKE_JOB]


class QueueCi:
    def __init__(self, repo, slots=5, config="", workflow=WORKFLOW):
        self.repo, self.hub = repo, repo.hub
        self.passed_trees, self.rounds = set(), 0
        repo.commit({FILE: workflow})
        repo.configure(CONFIG % slots + config)

    def tree(self, commit):
        return self.repo.state.store.entry(f"{commit}^{{tree}}")[0]

    def files(self, commit):
        return set(self.repo.state.store.entries(self.tree(commit)))

    @property
    def branches(self):
        """All of the queue's own, the one with its state included."""
        own = (b for b in self.repo.state.branches if b.startswith("trunkwright/"))
        return [branch for branch in own if branch != FLAKES_BRANCH]

    @property
    def all_runs(self):
        suites = self.repo.state.suites
        return [s for s in suites if (s.branch or "").startswith(CANDIDATE_PREFIX)]

    @property
    def running(self):
        return list(filter(is_testing, self.all_runs))

    def members(self, run):
        trailers = self.repo.state.store.commit(run.sha).trailers("Queue-Member")
        return [int(trailer.split()[0]) for trailer in trailers]

    @property
    def testing(self):
        return sorted(map(self.members, self.running))

    def run_of(self, *pulls):
        numbers = [pr.number for pr in pulls]
        (run,) = (run for run in self.running if self.members(run) == numbers)
        return run

    def finish(self, run, result=None):
        """The event is left undelivered."""
        result = result or ("failure" if is_broken(self.files(run.sha)) else "success")
        job = self.hub.report_job(run, "test", result)
        job.log = f"{ERROR}\n##[error]Exit code 1.\n".encode()
        if result == "success":
            self.passed_trees.add(self.tree(run.sha))
        self.wake_the_bot(run)

    def wake_the_bot(self, run):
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

    def round(self):
        self.rounds += 1
        for run in self.running:
            self.finish(run)
        self.repo.deliver()

    def settle(self):
        self.repo.deliver()
        while self.running:
            assert self.rounds < 40, "the queue goes round in circles"
            self.round()

    def ready(self, *files, **options):
        """Pull requests that are approved and green, each adding one file."""
        return [self.repo.open_pr({name: f"{name}\n"}, **options) for name in files]

    def line(self, *files, command="@bot merge", moves_trunk=True, **options):
        """As `ready`, and told to merge before one run of the bot."""
        pulls = self.ready(*files, **options)
        if moves_trunk:
            self.repo.commit({f"trunk_{next(self.hub.ids)}": ""})
        for pr in pulls:
            pr.write(command)
        self.repo.deliver()
        return pulls

    def assert_at_rest(self):
        assert self.branches == [] and self.running == []
        assert not any(pr.is_waiting for pr in self.pulls)
        assert not is_broken(self.files(self.repo.tip()))

    @property
    def pulls(self):
        return [self.repo.pull(pull.number) for pull in self.repo.state.pulls]

    @property
    def landed(self):
        """The numbers of the pull requests on main, oldest first."""
        urls = (u for c in self.repo.log()[::-1] for u in c.trailers("Pull-Request"))
        return [int(url.rpartition("/")[2]) for url in urls]
