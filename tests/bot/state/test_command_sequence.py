"""Commands take effect in the order in which they were written, and each is answered."""

import pytest

from tests.support.bot.helpers import assert_each_command_has_one_answer
from tests.support.stacks import landings, open_stack
from trunkwright.bot.state import read_marker

MERGES = ["merge", "merge -i", "merge -r", 'merge -f "no time"']


@pytest.mark.parametrize("first", MERGES)
@pytest.mark.parametrize("second", MERGES[::3])
def test_a_cancel_ends_every_merge_before_it(repo, first, second):
    pr = repo.open_pr()
    head = pr.head
    repo.commit({"trunk.py": ""})
    pr.write(f"@bot {first}", "maintainer"), pr.write(f"@bot {second}")
    assert "@maintainer The merge" in pr.comment("@bot cancel")
    assert not pr.merged and pr.head == head and pr.sweep() == ""
    assert_each_command_has_one_answer(pr)


@pytest.mark.parametrize(
    "lines, lands",
    [
        ("merge cancel", False),
        ("cancel merge", True),
        ("cancel merge cancel", False),
        ("merge cancel merge", True),
    ],
)
def test_the_lines_of_one_comment_keep_their_order(repo, lines, lands):
    pr = repo.open_pr()
    pr.comment("\n".join(f"@bot {word}" for word in lines.split()))
    assert pr.merged == lands and pr.sweep() == ""


def test_a_repeated_line_does_not_change_how_the_other_commands_are_recorded(repo):
    repo.create_labels("a")
    pr = repo.open_pr()
    comment = pr.write("@bot label a\n@bot unlabel a\n@bot label a\n@bot help")
    pr.settle()
    keys = [read_marker(reply.body).answers[0] for reply in pr.bot_comments]
    key = f"issuecomment-{comment.id}"
    assert keys == [key, f"{key}/2", f"{key}/4", f"{key}/3"] and pr.labels == ["a"]


@pytest.mark.parametrize("text", ["cancel -f", "Cancel!", "cancel the merge please"])
def test_a_cancel_with_more_words_still_cancels(repo, text):
    pr = repo.open_pr()
    pr.write("@bot merge")
    assert "cancelled it" in pr.comment(f"@bot {text}") and not pr.merged


def test_a_passer_by_cancels_their_own_merge_and_no_other(repo):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge")
    pr.write("@bot merge", "stranger")
    assert "is still waiting" in pr.comment("@bot cancel", "stranger")
    assert "Merged" in pr.finish_check("test")


def test_a_cancel_in_the_same_second_as_a_reviews_merge_wins(repo):
    pr = repo.open_pr()
    repo.hub.clock.tick()
    repo.hub.clock.is_stopped = True
    pr.review("APPROVE", body="@bot merge")
    pr.comment("@bot cancel")
    assert not pr.merged


def test_a_cancel_works_while_the_config_is_faulty(repo):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge")
    repo.configure("nonsense: 1")
    pr.write("@bot cancel")
    assert repo.run("schedule") == 1 and "cancelled it" in pr.replies[-1]


@pytest.mark.parametrize("is_waiting", [False, True])
def test_a_cancel_lower_in_a_stack_ends_the_merge_above(repo, is_waiting):
    stack = bottom, top = open_stack(repo, green=not is_waiting)
    top.comment("@bot merge") if is_waiting else top.write("@bot merge")
    bottom.comment("@bot cancel")
    assert (
        "#1: `author` cancelled it" in top.replies[-1] and landings(repo, stack) == []
    )


def test_a_passer_by_cannot_cancel_from_lower_in_a_stack(repo):
    stack = bottom, top = open_stack(repo)
    top.write("@bot merge")
    bottom.comment("@bot cancel", "stranger")
    assert landings(repo, stack) == [1, 2]


def test_commands_on_different_threads_keep_their_order(repo):
    repo.create_labels("merge blocking")
    pr, issue = repo.open_pr(), repo.open_issue()
    issue.write('@bot label "merge blocking"'), pr.write("@bot merge")
    issue.write("Thanks.")
    assert "frozen" in pr.sweep()


@pytest.mark.parametrize("is_waiting", [False, True])
def test_a_freeze_also_stops_a_thread_that_has_older_commands(repo, is_waiting):
    repo.create_labels("merge blocking")
    pr, issue = repo.open_pr(checks={"test": "pending"}), repo.open_issue()
    pr.comment("@bot merge") if is_waiting else pr.write("@bot help")
    issue.write('@bot label "merge blocking"')
    pr.set_check("test", "success") if is_waiting else pr.write("@bot merge")
    assert "frozen" in pr.sweep()


def test_a_later_command_of_the_same_run_can_free_a_merge(repo):
    repo.configure("ciflow: {cuda: cuda.yml}")
    pr = repo.open_pr()
    pr.label("ciflow/cuda")
    pr.write("@bot merge\n@bot unlabel ciflow/cuda")
    repo.run("workflow_run")
    assert pr.merged


@pytest.mark.parametrize("is_waiting", [False, True])
@pytest.mark.parametrize("by, lands", [("author", False), ("stranger", True)])
def test_a_corrected_cancel_still_stops_a_merge(repo, is_waiting, by, lands):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge") if is_waiting else pr.write("@bot merge")
    pr.edit(pr.write("@bot cancle", by), "@bot cancel", by)
    pr.finish_check("test")
    assert pr.merged == lands and pr.sweep() == ""
    assert_each_command_has_one_answer(pr)
