"""A stranger can spend neither the repository's quota nor its time."""

import pytest

from tests.support.bot.helpers import WORKFLOW, assert_each_command_has_one_answer
from trunkwright.bot.state import read_marker

MOST_REQUESTS = 50


def many_commands(repo):
    repo.create_labels(*"abcdefghijkl")
    issue = repo.open_issue(by="stranger")
    for _ in range(20):
        issue.write(
            "@bot label a b c d e f g h i j\n@bot unlabel a b c d e f g h i j",
            "stranger",
        )


def many_threads(repo):
    for _ in range(150):
        repo.open_issue(by="stranger").write("@bot help", "stranger")


def many_accounts(repo):
    for n in range(150):
        repo.open_issue(by=f"puppet{n}").write("@bot help", f"puppet{n}")


def a_triager(repo):
    repo.set_role("stranger", "triage")
    many_threads(repo)


def many_pull_requests(repo):
    repo.configure("status_comment: true")
    first = repo.open_pr(by="stranger", approved_by=None)
    head = (first.issue.head_repo, first.issue.head_branch)
    for n in range(80):
        repo.hub.open_pull(
            repo.token("stranger"), repo.state, *head, "main", f"Spam {n}"
        )


FLOODS = [many_commands, many_threads, many_accounts, a_triager, many_pull_requests]


@pytest.mark.parametrize("flood", FLOODS)
def test_a_run_does_little_for_a_flood(repo, flood):
    flood(repo)
    assert len(repo.requests_of(repo.sweep)) <= MOST_REQUESTS


@pytest.mark.long(keep=2)
@pytest.mark.parametrize("flood", FLOODS)
def test_writers_and_waiting_merges_are_served_first(repo, flood):
    waiting, asked, outsiders = (
        repo.open_pr(checks={"test": "pending"}),
        repo.open_pr(),
        repo.open_pr(by="helper"),
    )
    waiting.comment("@bot merge")
    waiting.set_check("test", "success")
    asked.write("@bot merge"), outsiders.write("@bot merge", "helper")
    flood(repo)
    writes = [r for r in repo.requests_of(lambda: repo.run("status")) if r.is_write]
    assert waiting.merged and asked.merged and outsiders.merged
    assert writes[0].path.endswith(f"/{waiting.number}/merge")


def test_a_writer_whom_github_does_not_flag_is_served_too(repo):
    repo.state.hidden_members.add(repo.hub.account("maintainer"))
    many_threads(repo)
    prs = [repo.open_pr() for _ in range(8)]
    for pr in prs:
        pr.write("@bot merge", "maintainer")
    repo.run("status")
    assert all(pr.merged for pr in prs)


def test_a_flood_on_one_thread_ends_in_one_reply_and_holds_up_no_writer(repo):
    pr = repo.open_pr()
    for _ in range(120):
        pr.write("@bot help", "stranger")
    pr.write("@bot merge")
    assert len(repo.requests_of(repo.sweep)) <= MOST_REQUESTS and pr.merged
    assert sum("I did not run" in reply for reply in pr.replies) == 1
    assert_each_command_has_one_answer(pr)


def test_a_command_that_chatter_has_buried_is_found(repo):
    pr = repo.open_pr()
    pr.write("@bot merge")
    for n in range(60):
        pr.write(f"Chatter {n}", "stranger")
    repo.run("status")
    assert pr.merged


def test_an_outsiders_own_cancel_is_never_passed_over(repo):
    pr = repo.open_pr(by="stranger", checks={"test": "pending"})
    pr.comment("@bot merge", "maintainer")
    for _ in range(60):
        pr.write("@bot help", "stranger")
    pr.write("@bot cancel", "stranger"), pr.write("@bot help")
    pr.set_check("test", "success")
    repo.sweep()
    assert not pr.merged and not pr.is_waiting
    assert_each_command_has_one_answer(pr)


def test_what_was_left_is_answered_by_the_runs_that_the_bot_asks_for(repo):
    issues = [repo.open_issue(by=f"person{n}") for n in range(40)]
    for issue in issues:
        issue.write("@bot help", issue.issue.author.login)
    repo.run("status")
    assert "without write access were left" in repo.summary
    while repo.wake_at:
        assert repo.wake() == 0
    assert all(len(issue.replies) == 1 for issue in issues)


def test_somebody_who_asks_once_is_served_before_one_who_floods(repo):
    many_threads(repo)
    issue = repo.open_issue()
    issue.write("@bot help", "newcomer")
    repo.run("status")
    assert read_marker(issue.bot_comments[0].body).answers


def test_an_outsider_takes_off_ten_labels_at_most(repo):
    names = [f"area-{n}" for n in range(11)]
    issue = repo.open_issue(*names)
    assert "10 labels at most" in issue.comment(
        f"@bot unlabel {' '.join(names)}", "stranger"
    )
    assert (
        "Removed" in issue.comment(f"@bot unlabel {' '.join(names)}")
        and not issue.labels
    )


def test_an_outsiders_markdown_is_read_up_to_a_point_and_short_commands_after_it(repo):
    issue = repo.open_issue()
    for n in range(6):
        issue.write(f"@bot label {n} \n" + "![" * 10_000, "stranger")
    issue.write("@bot help", "stranger")
    repo.sweep()
    kinds = [reply.split()[0] for reply in issue.replies]
    assert kinds == ["This", "This", "Start"] and issue.sweep() == ""


def points_of_a_busy_run(repo, *event):
    repo.hub.limits.leave(repo.bot_token, "graphql", 700)
    return sum(request.points for request in repo.requests_of(lambda: repo.run(*event)))


def test_chatter_does_not_make_a_waiting_merge_cost_more(repo):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge")
    for n in range(600):
        pr.write(f"Chatter {n}", "stranger")
    assert points_of_a_busy_run(repo, *repo.hub.events.pop()) == 1
    pr.set_check("test", "success")
    assert repo.run("status") == 0 and pr.merged


def test_an_outsiders_long_thread_waits_for_a_quiet_hour_and_a_writers_does_not(repo):
    issue = repo.open_issue(by="stranger")
    for n in range(1300):
        issue.write(f"Chatter {n}", "stranger")
    issue.write("@bot help", "stranger")
    assert points_of_a_busy_run(repo, *repo.hub.events.pop()) == 1
    assert repo.wake() == 0 and len(issue.replies) == 1
    issue.write("@bot help")
    assert points_of_a_busy_run(repo, "status") > 10 and len(issue.replies) == 2


def test_a_read_that_costs_the_whole_allowance_still_ends_in_an_answer(repo):
    pr = repo.open_pr(
        {f"{n}.py": "" for n in range(2600)}, by="stranger", approved_by=None
    )
    pr.write("@bot help", "stranger")
    assert repo.run("status") == 0 and len(pr.replies) == 1 and repo.wake_at is None


def test_held_workflows_do_not_crowd_out_a_writers_label(repo):
    repo.commit({".github/workflows/cuda.yml": WORKFLOW})
    repo.configure("ciflow: {cuda: {workflow: cuda.yml, tags: '[cuda ci]'}}")
    prs = [
        repo.open_pr(by="stranger", approved_by=None, title="[cuda ci]")
        for _ in range(30)
    ]
    for _ in range(4):
        repo.sweep()
    prs[0].label("ciflow/cuda")
    repo.sweep()
    assert len(repo.dispatched("cuda.yml")) == 1 and repo.wake_at is None


def test_replies_to_a_stranger_leave_room_under_500_comments_an_hour(repo):
    issue = repo.open_issue(by="stranger")
    for n in range(55):
        issue.write("\n".join(f"@bot typo{n}{i}" for i in range(10)), "stranger")
        repo.run("status")
    assert len(issue.replies) < 400 and "Merged" in repo.open_pr().comment("@bot merge")


def test_a_flood_gets_only_its_own_authors_commands_dismissed(repo):
    repo.state.hidden_members.add(repo.hub.account("maintainer"))
    repo.create_labels("bug")
    pr = repo.open_pr()
    for n in range(96):
        pr.write("@bot help", f"puppet{n % 8}")
    pr.write("@bot label bug", "newcomer"), pr.write("@bot merge", "maintainer")
    repo.run("status")
    assert pr.merged and pr.labels == ["bug"]


def test_with_little_quota_an_outsiders_command_is_run_with_a_writers(repo):
    repo.configure("require_release_labels: true")
    pr = repo.open_pr(by="stranger")
    pr.write('@bot label "topic: not user facing"', "stranger"), pr.write("@bot merge")
    repo.hub.limits.leave(repo.bot_token, "graphql", 200)
    assert repo.run("status") == 0 and pr.merged
