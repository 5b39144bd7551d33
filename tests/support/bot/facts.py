"""Builds what the policy decides from, with no repository and no server."""

from dataclasses import replace
from datetime import UTC, datetime

from trunkwright.bot.merging.rules import Evidence, Request
from trunkwright.bot.merging.rules._decide import decide
from trunkwright.forge import Check, Outcome, PullRequest, Review, Source
from trunkwright.forge._model import Progress
from trunkwright.settings import DEFAULT_RULE, Config, Policy

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
HEAD = "a" * 40


def job(name, outcome=Outcome.PASSED, **fields):
    fields = {"source": Source.JOB, "file": "ci.yml", "finished_at": NOON} | fields
    return Check(f"CI / {name}", outcome, "CI", event="pull_request", **fields)


def approval(login, by_writer=True):
    return Review(login, True, by_writer, HEAD, NOON)


def objection(login, by_writer=True):
    return Review(login, False, by_writer, HEAD, NOON)


_READY = PullRequest(
    number=1,
    url="https://example.com/example/project/pull/1",
    author="author",
    author_id=1,
    title="Add a feature",
    body="",
    labels=(),
    is_open=True,
    is_draft=False,
    is_locked=False,
    base="main",
    base_tip="b" * 40,
    opened_at=NOON,
    ready_at=None,
    added_paths=(),
    last_revert_at=None,
    reverts_known_since=None,
    former_base_names=(),
    retargeted_at=None,
    head=HEAD,
    head_branch="feature",
    head_repository="example/project",
    is_fork=False,
    fork_of_organisation=False,
    maintainers_can_push=False,
    updated_at=NOON,
    has_conflict=False,
    landing=None,
    paths=("core/a.py",),
    renamed_paths=(),
    commit_count=1,
    first_commit_at=NOON,
    commit_authors=(),
    commit_messages=(),
    reviews=(approval("maintainer"),),
    verdicts=(),
    is_approved_by_member=True,
    checks=(job("test"),),
    progress=Progress(("CI",), (), False, (), NOON),
    suite_starts=(),
    comments=(),
    deletions=(),
    force_pushes=(),
    label_events=(),
    cut_short=(),
    freezes=(),
    triage_issues=(),
    signature_files=frozenset(),
)


def pull(**changes):
    """By default it is approved and green."""
    return replace(_READY, **changes)


def decision_on(pull, rules=(DEFAULT_RULE,), config=None, evidence=None, **request):
    policy = Policy(config or Config(), rules, problems=(), has_ci_workflows=True)
    return decide(pull, policy, Request(**request), evidence or Evidence())
