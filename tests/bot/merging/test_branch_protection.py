"""When GitHub refuses a merge, the reply gives the remedy."""

import pytest

from tests.support.harness import is_merge
from tests.support.sandbox.model import Ruleset
from tests.support.sandbox.server import Fault


@pytest.mark.parametrize(
    "rule, remedy",
    [
        ({"requires_queue": True}, '"Merge when ready"'),
        ({"requires_signatures": True}, "Sign the commits yourself"),
        ({"requires_last_push_approval": True}, "Ask for a new approval"),
        ({"merge_methods": ("rebase",)}, "change `merge_method`"),
    ],
)
def test_each_of_githubs_refusals_has_its_own_remedy(repo, rule, remedy):
    repo.state.rulesets["main"] = Ruleset(**rule)
    pr = repo.open_pr()
    repo.commit({"trunk.py": ""})
    pr.comment("@bot merge -r")
    reply = pr.finish_check("test")
    assert (
        remedy in reply and "require checks only in" not in reply and not pr.is_waiting
    )


def test_several_violations_get_a_remedy_each(repo):
    repo.state.rulesets["main"] = Ruleset(
        ("absent",), requires_queue=True, requires_signatures=True
    )
    reply = repo.open_pr().comment("@bot merge")
    for remedy in ("Merge when ready", "Sign the commits", "require checks only in"):
        assert remedy in reply


def test_a_refused_merge_of_a_workflow_file_gives_the_remedy(repo):
    repo.hub.merge_needs_workflow_scope = True
    pr = repo.open_pr({".github/workflows/new.yml": "on: push\n"})
    assert "may not change workflow files" in pr.comment("@bot merge")


@pytest.mark.parametrize("is_behind", [True, False])
def test_checks_that_github_calls_expected_may_mean_a_head_that_is_behind(
    repo, is_behind
):
    repo.state.rulesets["main"] = Ruleset(("test",), requires_up_to_date=True)
    pr = repo.open_pr()
    if is_behind:
        repo.commit({"trunk": ""})
    else:
        refusal = Fault(405, 'Required status check "other" is expected.')
        repo.sandbox.interceptor = lambda r: refusal if is_merge(r) else None
    assert ("up to date" in pr.comment("@bot merge")) == is_behind and not pr.merged


def test_a_conflict_that_only_the_merge_shows_is_called_one(repo):
    repo.hub.mergeable_is_unknown = repo.hub.names_merge_conflicts = True
    pr = repo.open_pr({"a": "one"})
    repo.commit({"a": "two"})
    assert "has a conflict with `main`" in pr.comment("@bot merge")
