"""Who leaves the line, who keeps a place in it, and who never gets in."""

import json

import pytest

from tests.support.queue_ci import FILE, WORKFLOW, QueueCi
from tests.support.sandbox.model import Ruleset
from trunkwright._paths import QUEUE_STATE_BRANCH, QUEUE_STATE_FILE

WAYS_OUT = {
    "cancelled": lambda pr: pr.write("@bot cancel"),
    "pushed to": lambda pr: pr.push({"more": ""}),
    "closed": lambda pr: pr.close(),
    "no longer approved": lambda pr: pr.review("REQUEST_CHANGES"),
    "red": lambda pr: pr.set_check("test", "failure"),
    "edited": lambda pr: pr.edit(pr.issue.comments[0], "Never mind."),
}


@pytest.mark.parametrize("is_event_dropped", [False, True])
@pytest.mark.parametrize("way", WAYS_OUT)
@pytest.mark.long(keep=1)
def test_a_member_that_leaves_never_rides_in_with_its_batch(
    repo, ci, way, is_event_dropped
):
    pulls = ci.line("a", "b", "c")
    WAYS_OUT[way](pulls[1])
    if is_event_dropped:
        # So that no run comes across it before the landing does.
        repo.hub.events.clear()
        repo.hub.clock.advance(hours=1)
        for _ in range(26):
            repo.open_pr(checks={})
        repo.hub.limits.leave(repo.bot_token, "graphql", 600)
        ci.finish(ci.run_of(*pulls))
    ci.settle()
    assert ci.landed == [1, 3] and "is cancelled" in pulls[1].replies[-1]
    assert ci.tree(repo.tip()) in ci.passed_trees
    ci.assert_at_rest()


def test_a_strangers_refused_command_takes_nobody_out(repo, ci):
    (pr,) = ci.line("a")
    pr.comment(
        '@bot merge -f "let me in"\n@bot merge --priority\n@bot cancel', "stranger"
    )
    ci.settle()
    assert pr.merged and len(ci.all_runs) == 1


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("first, is_left", [("a", True), ("broken", False)])
def test_one_that_conflicts_waits_for_those_ahead(repo, ci, first, is_left):
    ahead = repo.open_pr({"shared": "one\n", first: ""})
    behind = repo.open_pr({"shared": "two\n"})
    ahead.write("@bot merge"), behind.write("@bot merge")
    (last,) = ci.line("c")
    assert ci.testing == [[1], [1, 3]] and behind.is_waiting
    ci.settle()
    assert last.merged and behind.merged != is_left
    assert ("conflict" in behind.replies[-1]) == is_left
    ci.assert_at_rest()


def test_one_red_run_throws_nobody_out_even_with_a_culprit_behind(repo, ci):
    good, culprit = ci.line("a", "broken")
    ci.finish(ci.run_of(good), "failure")
    ci.settle()
    assert good.merged and not culprit.merged
    ci.assert_at_rest()


@pytest.mark.long
def test_one_culprit_among_twenty_is_found_within_eight_rounds(repo, ci):
    pulls = ci.line(*map(str, range(13)), "broken", *map(str, range(14, 20)))
    ci.settle()
    assert [pr.number for pr in pulls if not pr.merged] == [14] and ci.rounds <= 8
    ci.assert_at_rest()


def test_a_writer_can_go_to_the_front(repo, ci):
    ci.line("a", "b")
    (urgent,) = ci.ready("c")
    assert "needs write access" in urgent.comment(
        "@bot merge --priority", by="stranger"
    )
    assert "number 1 in" in urgent.comment("@bot merge --priority")
    ci.settle()
    assert ci.landed == [3, 1, 2]


def test_no_head_is_tested_that_no_writer_has_approved_or_asked_for(repo, ci):
    repo.configure(rules="- {name: all, patterns: '*', approved_by: translator}")
    (pr,) = ci.ready("a", by="stranger", approved_by="translator")
    repo.commit({"trunk": ""})
    assert "repository's secrets" in pr.comment("@bot merge", by="stranger")
    assert ci.branches == []
    pr.comment("@bot merge", by="maintainer")
    assert ci.testing == [[1]]


def test_a_candidate_has_no_words_and_no_commits_of_a_pull_request(repo):
    ci = QueueCi(repo, config="merge_method: merge")
    (pr,) = ci.ready("a", title="Fix [skip ci]", body="skip-checks: true")
    pr.push({"b": ""}, message="[ci skip]\n")
    pr.set_check("test", "success")
    trunk = repo.commit({"trunk": ""})
    pr.comment("@bot merge")
    (commit,) = repo.state.store.log(f"{trunk}..{ci.run_of(pr).sha}")
    assert "skip" not in commit.message


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("forges_the_state", [False, True])
@pytest.mark.parametrize("files", [{"smuggled": ""}, {}])
def test_a_commit_that_somebody_else_put_there_is_not_trusted(
    repo, ci, files, forges_the_state
):
    (pr,) = ci.line("broken")
    real = ci.run_of(pr)
    forged = repo.commit(files, real.branch, by="author")
    if forges_the_state:
        repo.set_branch(f"{real.branch[:-12]}{forged[:12]}", forged, by="author")
        state = repo.read(QUEUE_STATE_FILE, QUEUE_STATE_BRANCH).replace(
            real.sha, forged
        )
        repo.commit({QUEUE_STATE_FILE: state}, QUEUE_STATE_BRANCH, by="author")
    run = repo.hub.start_suite(repo.state, forged, "CI", event="push")
    ci.finish(run, "success")
    ci.settle()
    assert not pr.merged
    ci.assert_at_rest()


def test_a_run_of_a_pull_request_on_the_candidates_commit_does_not_count(repo, ci):
    (pr,) = ci.line("broken")
    real = ci.run_of(pr)
    run = repo.hub.start_suite(repo.state, real.sha, "CI", event="pull_request")
    repo.state.suites.remove(real)
    ci.finish(run, "success")
    repo.sweep()
    assert not pr.merged


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("text", ["", "[]", '{"format": 1, "members": [{}]}'])
def test_a_damaged_line_is_an_error_and_loses_nobody(repo, ci, capsys, text):
    pulls = ci.line("a", "b")
    tip = repo.commit({QUEUE_STATE_FILE: text}, QUEUE_STATE_BRANCH)
    pulls += ci.ready("c")
    pulls[2].write("@bot merge")
    for _ in range(2):
        assert repo.run("schedule") == 1 and "cannot be read" in capsys.readouterr().err
    assert repo.tip(QUEUE_STATE_BRANCH) == tip and ci.testing == [[1], [1, 2]]
    for pr in pulls:
        assert pr.is_waiting and len(pr.replies) == 2
        assert pr.replies[1].startswith("@author") and "cannot be read" in pr.replies[1]
    repo.set_branch(QUEUE_STATE_BRANCH, "0" * 40)
    repo.sweep(), ci.settle()
    assert sorted(ci.landed) == [1, 2, 3] and ci.branches == []


def test_a_later_releases_state_is_left_alone(repo, ci, capsys):
    ci.line("a")
    tip = repo.commit({QUEUE_STATE_FILE: json.dumps({"format": 2})}, QUEUE_STATE_BRANCH)
    assert repo.run("schedule") == 1 and repo.tip(QUEUE_STATE_BRANCH) == tip
    assert "a later Trunkwright wrote" in capsys.readouterr().err


def test_a_change_to_a_workflow_that_the_token_may_not_push_leaves_alone(repo, ci):
    editor = repo.open_pr({FILE: f"{WORKFLOW}# More.\n"}, by="stranger")
    (first,) = ci.ready("a")
    first.write("@bot merge"), editor.write("@bot merge")
    ci.line("b")
    ci.settle()
    assert ci.landed == [2, 3] and "workflow files" in editor.replies[-1]
    ci.assert_at_rest()


def test_a_rule_against_the_bots_branches_ends_each_merge_aloud(repo, ci):
    repo.state.rulesets[QUEUE_STATE_BRANCH] = Ruleset()
    for pr in ci.line("a", "b"):
        assert "GitHub turned the push down" in pr.replies[-1]
    ci.assert_at_rest()


def test_a_culprit_in_a_locked_conversation_does_not_go_round_again(repo, ci):
    (pr,) = ci.line("broken")
    pr.issue.is_locked = True
    ci.settle()
    runs = len(ci.all_runs)
    pr.approve(), repo.deliver(), repo.sweep()
    assert len(ci.all_runs) == runs
    ci.assert_at_rest()
