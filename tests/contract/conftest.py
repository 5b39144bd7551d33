"""GitHub's published schemas, from its Octokit packages (MIT), and traffic to hold to them."""

import functools
import json
import tarfile

import pytest

from tests.support.harness import is_merge
from tests.support.programs import cached, clone, git
from tests.support.queue_ci import QueueCi
from tests.support.sandbox.model import Ruleset
from tests.support.sandbox.server import Fault
from tests.support.stacks import open_stack
from tests.support.trunk_ci import TrunkCi
from tests.support.workloads import EVERYTHING_ON
from trunkwright.adopt import sync
from trunkwright.doctor import doctor
from trunkwright.health import health
from trunkwright.notes import Options, notes
from trunkwright.notes.release import release

DRAFT = Options(None, "markdown", True, None, False, None, None)


@functools.cache
def published(package, member):
    with tarfile.open(cached(f"schemas/octokit-{package}.tgz"), "r|gz") as archive:
        for entry in archive:
            if entry.name == f"package/{member}":
                return archive.extractfile(entry).read().decode()
    raise FileNotFoundError(member)


@pytest.fixture(scope="module")
def openapi():
    return json.loads(published("openapi-24.0.0", "generated/api.github.com.json"))


@pytest.fixture
def webhook_examples():
    return json.loads(published("webhooks-examples-7.6.1", "api.github.com/index.json"))


def look_after_trunk(repo):
    rules = "- {name: a, patterns: '*', approved_by: []}"
    repo.configure("stable_checks: [CI]", rules)
    repo.set_check(repo.tip(), "test", "success")
    repo.sweep()
    _, top = open_stack(repo)
    top.set_check("test", "failure")
    assert "Merged" in top.comment('@bot rerun\n@bot merge -f "no time"')
    repo.set_check(repo.tip(), "test", "success")
    repo.state.rulesets["main"] = Ruleset()
    top.write('@bot revert -m "it broke" -c weird')
    assert "the revert is" in top.sweep()
    repo.state.rulesets["main"] = Ruleset(("test",), requires_queue=True)
    assert doctor(repo.environment) == 1
    repo.state.rulesets.clear()


def keep_informed(repo):
    repo.configure(EVERYTHING_ON)
    repo.set_check(repo.tip(), "test", "failure", "ValueError: no luck")
    repo.open_issue("flaky", title="FLAKY CI / other")
    pr = repo.open_pr()
    pr.set_check("test", "failure", "ValueError: no luck")
    pr.set_check("scan", "failure").annotations = ["It leaks memory"]
    pr.sweep()
    pr.comment("@bot sign-cla")
    pr.finish_check("scan")
    assert "Broken on trunk" in pr.notice("status")


def use_both_queues(repo):
    ci = QueueCi(repo)
    first, second = ci.line("a", "b")
    second.comment("@bot cancel")
    ci.settle()
    token = repo.bot_token
    repo.use_app()
    repo.state.rulesets["main"] = Ruleset(requires_queue=True)
    (third,) = ci.line("c")
    assert first.merged and third.issue.is_in_merge_queue
    third.comment("@bot cancel")
    repo.state.rulesets.clear()
    repo.bot_token = token


def watch_trunk(repo):
    ci = TrunkCi(repo, "{revert: true}")
    for run in ci.running:
        ci.finish(run)
    ci.break_trunk(0, 0)
    ci.settle()
    assert ci.issue.closed_at


def make_a_release(repo, checkout):
    def run():
        git(checkout, "pull", "--quiet", "--tags")
        assert release(repo.environment) == 0

    repo.configure("release: true")
    git(checkout, "tag", "v1.0.0")
    for title in ("fix: one", "feat: two"):
        repo.landed_pr(title=title, by="newcomer")
        run()
    assert "Merged" in repo.pull(max(repo.state.issues) - 1).comment(
        '@bot merge -f "no CI"', by="maintainer"
    )
    run()
    assert repo.state.releases[-1].tag_name == "v1.1.0"


@pytest.fixture
def bot_traffic(repo, tmp_path, monkeypatch):
    """Every kind of request that the bot makes."""
    repo.commit(
        {"old.py": "kept\n" * 9, ".github/workflows/ci.yml": "on: workflow_dispatch"}
    )
    rules = "- {name: a, patterns: '*', approved_by: example/core, mandatory_checks_name: x}"
    repo.configure("trunk_workflows: ci.yml", rules)
    repo.create_labels("bug", *(f"area-{i}" for i in range(101)))
    repo.hub.teams["example/core"] = [repo.hub.account("maintainer")]
    repo.bot_token.may_read_teams = True

    issue = repo.open_issue("merge blocking")
    issue.write("@bot label bug\n@bot unlabel bug")
    repo.state.has_activity_log = False
    issue.sweep()
    repo.state.has_activity_log = True
    issue.close()
    issue.issue.comments.clear()

    pr = repo.open_pr({"old.py": None, "new.py": "kept\n" * 9}, by="stranger")
    for i in range(102):
        pr.write(f"Chatter {i}")
        pr.set_check(f"job {i}", "success")
    pr.delete(pr.issue.comments[0])
    repo.hub.retarget(repo.token("stranger"), pr.issue, "main")
    pr.write("@bot merge -r", by="maintainer")
    repo.commit({"trunk.py": ""})
    pr.sweep()
    pr.write(pr.bot_comments[0].body, by="bot")
    pr.status("x", "success")
    pr.set_check("test", "success")
    lost = Fault(None, after_effect=True)
    repo.sandbox.interceptor = lambda request: lost if is_merge(request) else None
    assert "Merged" in pr.sweep()
    repo.sandbox.interceptor = None

    emptied = repo.open_pr()
    repo.set_branch(emptied.issue.head_branch, repo.tip())
    emptied.write("@bot merge")
    assert "changes no file" in emptied.sweep()
    look_after_trunk(repo)
    use_both_queues(repo)
    keep_informed(repo)
    watch_trunk(repo)
    monkeypatch.chdir(clone(repo.sandbox, tmp_path))
    for _ in range(2):
        assert health(repo.environment, keeps_issue=True) == 0
    for _ in range(2):
        assert notes(repo.environment, DRAFT) == 0
        repo.state.releases[0].body += "Stale."
    make_a_release(repo, tmp_path)
    assert sync(repo.environment) == 0
    return [request for request in repo.sandbox.traffic if request.route]
