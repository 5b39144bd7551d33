"""Lets a test read as a conversation: people act, events fire, the bot runs."""

import itertools
import json
import tempfile
from datetime import UTC, datetime
from pathlib import Path

from tests.support.sandbox.model import Pull
from trunkwright import _paths
from trunkwright.bot.runtime import run
from trunkwright.bot.state import read_marker

PENDING_LABEL = "merge pending"


class Thread:
    def __init__(self, repo, issue):
        self.repo, self.hub, self.issue = repo, repo.hub, issue
        self.number = issue.number

    def write(self, body, by="author"):
        """Comment, and leave the event undelivered."""
        return self.hub.comment(self.repo.token(by), self.issue, body)

    def comment(self, body, by="author"):
        """Comment, run the bot, and return what it said."""
        self.write(body, by)
        return self.settle()

    def settle(self):
        return self.replies_to(self.repo.deliver)

    def sweep(self):
        return self.replies_to(self.repo.sweep)

    def replies_to(self, action):
        earlier = self.bot_comments
        action()
        return "\n\n".join(_text(c) for c in self.bot_comments if c not in earlier)

    def edit(self, comment, body, by="maintainer"):
        self.hub.edit_comment(
            self.repo.token(by), self.repo.state, self.issue, comment, body
        )

    def delete(self, comment, by="maintainer"):
        self.hub.delete_comment(
            self.repo.token(by), self.repo.state, self.issue, comment
        )

    def label(self, *names, by="maintainer"):
        self.hub.add_labels(self.repo.token(by), self.repo.state, self.issue, names)

    def unlabel(self, name, by="maintainer"):
        self.hub.remove_label(self.repo.token(by), self.repo.state, self.issue, name)

    def close(self):
        self.hub.set_open(
            self.repo.token("maintainer"), self.repo.state, self.issue, False
        )

    @property
    def bot_comments(self):
        return [
            comment
            for comment in self.issue.comments
            if comment.author is self.repo.bot_token.account
            and (marker := read_marker(comment.body))
            and not marker.notice
        ]

    def notices(self, kind):
        """The comments of that kind that the bot keeps up to date in place."""
        return [
            comment
            for comment in self.issue.comments
            if comment.author is self.repo.bot_token.account
            and (marker := read_marker(comment.body))
            and marker.notice == kind
        ]

    def notice(self, kind):
        texts = [_text(comment) for comment in self.notices(kind)]
        assert len(texts) <= 1
        return "".join(texts)

    @property
    def replies(self):
        return [_text(comment) for comment in self.bot_comments]

    @property
    def labels(self):
        return self.issue.labels


def _text(comment):
    return comment.body.partition("\n")[2]


class PullRequest(Thread):
    issue: Pull

    @property
    def url(self):
        return f"{self.repo.sandbox.url}/example/project/pull/{self.number}"

    @property
    def head(self):
        return self.issue.head

    @property
    def merged(self):
        return self.issue.merge_commit is not None

    @property
    def is_waiting(self):
        return PENDING_LABEL in self.labels

    @property
    def landed(self):
        return self.repo.state.store.commit(self.issue.merge_commit)

    @property
    def commits(self):
        return self.repo.state.store.log(
            f"{self.repo.tip(self.issue.base)}..{self.head}"
        )

    def push(self, files, **options):
        pull = self.issue
        options.setdefault("by", pull.author.login)
        return self.repo.commit(files, pull.head_branch, into=pull.head_repo, **options)

    def review(self, event, by="maintainer", body=""):
        return self.hub.review(self.repo.token(by), self.issue, event, body)

    def approve(self, by="maintainer"):
        return self.review("APPROVE", by)

    def status(self, context, state, by="maintainer"):
        token = self.repo.token(by)
        self.hub.post_status(token, self.repo.state, self.head, context, state)

    def start_workflow(self, name="CI", jobs=None, **fields):
        if fields.get("branch", self.issue.head_branch) == self.issue.head_branch:
            fields.setdefault("pull", self.issue)
        suite = self.hub.start_suite(self.repo.state, self.head, name, **fields)
        for job, result in (jobs or {}).items():
            self.hub.report_job(suite, job, None if result == "pending" else result)
        return suite

    def set_check(self, job, result, log=None):
        return self.repo.set_check(self.head, job, result, log, self.issue)

    def report(self, name, result, under=None):
        """A check run that a job makes through the API, such as a test report."""
        return self.hub.file_report(self.repo.state, self.head, name, result, under)

    def finish_check(self, job, result="success"):
        self.set_check(job, result)
        return self.settle()


class Repository:
    def __init__(self, sandbox):
        self.sandbox, self.hub, self.state = sandbox, sandbox.hub, sandbox.repo
        self.bot_token = sandbox.tokens["bot"]
        self._numbers = itertools.count(1)
        # What the last run left for Actions.
        self.summary, self.wake_at, self._retries = "", None, None

    def token(self, login):
        if login not in self.sandbox.tokens:
            self.sandbox.tokens[login] = self.hub.issue_token(login)
        return self.sandbox.tokens[login]

    def set_role(self, login, role):
        self.state.roles[self.token(login).account] = role

    def use_app(self, **abilities):
        self.bot_token = self.hub.issue_token("lander[bot]", "app", **abilities)

    def use_pat(self, login="maintainer"):
        self.bot_token = self.token(login)

    def tip(self, branch="main"):
        return self.state.branches[branch]

    def log(self, branch="main"):
        return self.state.store.log(self.tip(branch))

    def read(self, path, branch="main"):
        entry = self.state.store.entry(f"{self.tip(branch)}:{path}")
        return entry and entry[2].decode()

    def set_branch(self, branch, sha, by="maintainer", into=None):
        self.hub.move_branch(self.token(by), into or self.state, branch, sha)

    def commit(
        self,
        files,
        branch="main",
        message=None,
        by="maintainer",
        author=None,
        parents=None,
        into=None,
        when=None,
    ):
        into = into or self.state
        sha = into.store.write_commit(
            parents or [into.branches.get(branch) or self.tip()],
            files,
            message or f"Change {next(iter(files), 'nothing')}\n",
            author or (by, self.token(by).account.email),
            when or self.hub.clock.now(),
        )
        self.set_branch(branch, sha, by, into)
        return sha

    def configure(self, config=None, rules=None):
        files = {_paths.CONFIG: config, _paths.RULES: rules}
        self.commit({path: text for path, text in files.items() if text is not None})

    def set_check(self, sha, job, result, log=None, pull=None):
        """Report a job of the workflow CI, and leave the event undelivered."""
        suites = [s for s in self.state.suites if (s.sha, s.workflow) == (sha, "CI")]
        suites = [s for s in suites if pull is None or s.pull in (None, pull)]
        suite = (suites or [self.hub.start_suite(self.state, sha, "CI", pull=pull)])[-1]
        job = self.hub.report_job(suite, job, None if result == "pending" else result)
        job.log = log and log.encode()
        return job

    def pull(self, number):
        return PullRequest(self, self.state.issues[number])

    def landed_pr(self, *arguments, **options):
        pr = self.open_pr(*arguments, **options)
        assert "Merged" in pr.comment("@bot merge")
        return pr

    def open_issue(self, *labels, title="Something is wrong", by="maintainer"):
        token = self.token("maintainer")
        issue = self.hub.open_issue(self.token(by), self.state, title)
        self.hub.add_labels(token, self.state, issue, labels)
        return Thread(self, issue)

    def create_labels(self, *names):
        for name in names:
            self.hub.create_label(self.state, name)

    def open_pr(
        self,
        files=None,
        by="author",
        approved_by="maintainer",
        checks=None,
        title="Add a feature",
        body="",
        base="main",
        branch=None,
        fork_owner=None,
        **fields,
    ):
        """By default it is approved and green. A non-writer's comes from a fork."""
        number, token = next(self._numbers), self.token(by)
        branch = branch or f"feature-{number}"
        owner = fork_owner or (
            None if self.state.is_writer(token.account) else token.account
        )
        head_repo = self.hub.fork(self.state, owner) if owner else self.state
        if branch not in head_repo.branches:
            files = files or {f"feature_{number}.py": f"value = {number}\n"}
            self.commit(files, branch, by=by, parents=[self.tip(base)], into=head_repo)
        fields.setdefault("maintainer_can_modify", True)
        pr = PullRequest(
            self,
            self.hub.open_pull(
                token, self.state, head_repo, branch, base, title, body, **fields
            ),
        )
        if approved_by:
            pr.approve(approved_by)
        if checks := {"test": "success"} if checks is None else checks:
            pr.start_workflow("CI", checks)
        self.hub.events.clear()
        return pr

    @property
    def environment(self):
        return {
            "GITHUB_API_URL": self.sandbox.url,
            "GITHUB_SERVER_URL": self.sandbox.url,
            "GITHUB_REPOSITORY": self.state.full_name,
            "GITHUB_TOKEN": self.bot_token.secret,
        }

    def run(self, name, payload=None, **variables):
        """One run of the bot; its exit status."""
        with tempfile.TemporaryDirectory() as directory:
            event, output, summary = (Path(directory, n) for n in ("e", "o", "s"))
            event.write_text(json.dumps(payload or {}))
            output.touch(), summary.touch()
            actions = {
                "GITHUB_EVENT_NAME": name,
                "GITHUB_EVENT_PATH": str(event),
                "GITHUB_OUTPUT": str(output),
                "GITHUB_STEP_SUMMARY": str(summary),
            }
            status = self.run_with(self.environment | actions | variables)
            outputs = dict(line.split("=") for line in output.read_text().split())
            seconds, self._retries = outputs.get("wake-at"), outputs.get("retries")
            self.wake_at = (
                datetime.fromtimestamp(int(seconds), UTC) if seconds else None
            )
            self.summary = summary.read_text()
            return status

    def wake(self):
        """What the workflow's `wake` job does; the exit status of the run it starts."""
        self.sandbox.pause(
            max((self.wake_at - self.hub.clock.now()).total_seconds(), 0)
        )
        return self.run("workflow_dispatch", {"inputs": {"retries": self._retries}})

    def run_with(self, variables):
        return run(variables)

    def deliver(self, status=0):
        for _ in range(200):
            if not self.hub.events:
                return
            assert self.run(*self.hub.events.pop(0)) == status
        raise AssertionError("the bot keeps waking itself")

    def sweep(self):
        self.hub.events.clear()
        assert self.run("schedule") == 0

    def dispatched(self, file):
        """The inputs of each run of the workflow that was dispatched."""
        runs = (s for s in self.state.suites if s.event == "workflow_dispatch")
        return [run.inputs for run in runs if run.file == file]

    def requests_of(self, action):
        """The API requests that `action` causes; git's are not rate-limited."""
        start = len(self.sandbox.traffic)
        action()
        return [r for r in self.sandbox.traffic[start:] if not r.is_git]

    def before(self, matches, action):
        """Do something just before the first matching request is served."""

        def intercept(request):
            if matches(request):
                self.sandbox.interceptor = None
                with self.sandbox.lock:
                    return action() and None

        self.sandbox.interceptor = intercept


def is_merge(request):
    return request.method == "PUT" and request.path.endswith("/merge")


def is_push(request):
    return request.query.get("service") == "git-receive-pack"
