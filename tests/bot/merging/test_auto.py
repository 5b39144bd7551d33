"""`merge --auto` waits for whatever can still be supplied, and then lands by itself."""

import pytest

from tests.support.stacks import open_stack

AUTO = "@bot merge --auto"


def busy(repo):
    """So little quota is left that a run reads no more than it has to."""
    repo.hub.limits.leave(repo.bot_token, "graphql", 600)


def set_draft(pr, is_draft):
    pr.hub.set_draft(pr.repo.token("author"), pr.issue, is_draft)


def test_it_lands_at_once_when_nothing_is_missing(repo):
    assert "Merged" in repo.open_pr().comment(AUTO)


def test_it_waits_for_each_thing_in_one_comment_and_then_lands(repo):
    repo.configure("hold_labels: [Hold]")
    freeze = repo.open_issue("merge blocking")
    pr = repo.open_pr(approved_by=None, checks={"test": "failure"}, is_draft=True)
    pr.label("hold")
    pr.review("REQUEST_CHANGES")
    pr.comment(AUTO)
    steps = {
        "is a draft": lambda: set_draft(pr, False),
        "needs an approval": pr.approve,
        "`CI / test` failed": lambda: pr.set_check("test", "success"),
        "on hold": lambda: pr.unlabel("hold"),
    }
    for reason, supply in steps.items():
        assert reason in pr.replies[0]
        supply()
        assert pr.settle() == ""
        assert reason not in pr.replies[0] and "frozen" in pr.replies[0]
    repo.hub.clock.advance(hours=30)
    busy(repo)
    freeze.close()
    assert "Merged" in pr.settle()
    assert "no longer waiting" in pr.replies[0] and len(pr.replies) == 2
    assert pr.labels == [] and not pr.landed.trailers("Label")


def test_checks_that_end_while_others_run_cost_no_edit(repo):
    pr = repo.open_pr(checks={})
    runs = [pr.start_workflow(f"CI {n}", {"job": "pending"}) for n in range(4)]
    pr.comment(AUTO)
    for run in runs[:-1]:
        repo.hub.report_job(run, "job", "success")
        assert not any(r.is_write for r in repo.requests_of(repo.deliver))
    repo.hub.report_job(runs[-1], "job", "success")
    assert "Merged" in pr.settle()


@pytest.mark.parametrize("author", ["author", "stranger"])
@pytest.mark.parametrize("is_read_first", [True, False])
def test_a_writers_push_keeps_it(repo, author, is_read_first):
    pr = repo.open_pr(by=author, checks={"test": "failure"})
    pr.write(AUTO, by="maintainer")
    pr.settle() if is_read_first else None
    pr.push({"fix.py": ""}, by="maintainer")
    pr.settle()
    assert pr.is_waiting and pr.head[:12] in pr.replies[0] and len(pr.replies) == 1
    assert "Merged" in pr.finish_check("test")
    assert repo.read("fix.py") == ""


@pytest.mark.parametrize("pushers", [["stranger"], ["stranger", "maintainer"]])
def test_a_push_without_write_access_ends_it_aloud(repo, pushers):
    pr = repo.open_pr(by="stranger", checks={"test": "failure"})
    pr.comment(AUTO, by="maintainer")
    for pusher in pushers:
        pr.push({f"{pusher}.py": ""}, by=pusher)
    reply = pr.finish_check("test")
    assert "@maintainer" in reply and "`stranger`, who has no write access" in reply
    assert not pr.merged and pr.labels == []


def test_a_head_that_an_outsider_took_away_and_put_back_ends_it(repo):
    pr = repo.open_pr(by="stranger", approved_by=None)
    pr.comment(AUTO, by="maintainer")
    head = pr.head
    pr.push({"other.py": ""})
    repo.set_branch(pr.issue.head_branch, head, "stranger", pr.issue.head_repo)
    pr.approve()
    assert "cancelled" in pr.settle() and not pr.merged


def test_a_forks_own_workflow_is_no_writer(repo):
    pr = repo.open_pr(by="stranger", checks={"test": "failure"})
    pr.comment(AUTO, by="maintainer")
    pr.push({"smuggled.py": ""}, by="bot")
    assert "cancelled" in pr.finish_check("test") and not pr.merged


def test_with_no_record_of_who_pushed_to_a_fork_it_ends(repo):
    pr = repo.open_pr(by="stranger", checks={"test": "failure"})
    pr.issue.head_repo.has_activity_log = False
    pr.comment(AUTO, by="maintainer")
    pr.push({"fix.py": ""}, by="maintainer")
    assert "do not show that a writer pushed" in pr.finish_check("test")
    assert not pr.merged


def test_a_push_that_the_log_does_not_show_yet_is_waited_out(repo):
    pr = repo.open_pr(by="stranger", checks={"test": "failure"})
    pr.comment(AUTO, by="maintainer")
    pr.push({"fix.py": ""}, by="maintainer")
    entry = pr.issue.head_repo.activity.pop()
    assert pr.finish_check("test") == "" and not pr.merged
    pr.issue.head_repo.activity.append(entry)
    assert "Merged" in pr.replies_to(repo.wake)


@pytest.mark.parametrize("command", [f"{AUTO}\n@bot rebase", f"{AUTO} -r"])
def test_the_bots_rebase_keeps_it(repo, command):
    repo.use_app()
    pr = repo.open_pr(by="stranger", approved_by=None)
    repo.commit({"trunk.py": ""})
    assert "Rebased" in pr.comment(command, by="stranger")
    pr.approve()
    assert "Merged" in pr.finish_check("test")


def test_an_outsiders_merge_needs_an_approval_of_what_a_writer_pushed(repo):
    pr = repo.open_pr(by="stranger", checks={"test": "failure"})
    pr.comment(AUTO, by="stranger")
    pr.push({"fix.py": ""}, by="author")
    pr.finish_check("test")
    assert "patch has changed" in pr.replies[0] and not pr.merged
    pr.approve()
    assert "Merged" in pr.settle()


def test_with_a_named_commit_even_a_writers_push_ends_it(repo):
    pr = repo.open_pr(approved_by=None)
    pr.comment(f"{AUTO} --sha {pr.head}")
    pr.push({"more.py": ""})
    assert "The head moved" in pr.settle() and not pr.is_waiting


def test_cancel_ends_it(repo):
    pr = repo.open_pr(approved_by=None)
    pr.comment(AUTO)
    repo.hub.clock.advance(days=3)
    assert "cancelled" in pr.comment("@bot cancel")
    pr.approve()
    pr.settle()
    assert not pr.merged and pr.labels == []


def test_a_passer_by_can_neither_start_it_nor_take_it_over(repo):
    pr = repo.open_pr(approved_by=None)
    assert "is neither" in pr.comment(AUTO, by="stranger") and not pr.is_waiting
    pr.comment(AUTO)
    pr.push({"more.py": ""})
    pr.set_check("test", "pending")
    pr.approve()
    assert "already waiting" in pr.comment("@bot merge", by="stranger")
    pr.comment("@bot cancel", by="stranger")
    assert "Merged" in pr.finish_check("test")


@pytest.mark.parametrize("flag", ['-f "no time"', "-i"])
def test_it_goes_past_no_check(repo, flag):
    pr = repo.open_pr(checks={"test": "failure"})
    assert "cannot be used together" in pr.comment(f"@bot merge {flag} --auto")
    assert not (pr.merged or pr.is_waiting)


def test_what_nobody_can_supply_is_refused_at_once(repo):
    repo.configure(rules="- {name: docs, patterns: docs, approved_by: maintainer}")
    pr = repo.open_pr()
    assert "No one rule covers" in pr.comment(AUTO) and not pr.is_waiting


def test_an_edit_of_its_comment_by_a_person_ends_it(repo):
    pr = repo.open_pr(approved_by=None)
    pr.comment(AUTO)
    (reply,) = pr.bot_comments
    pr.edit(reply, reply.body + " Soon.")
    pr.approve()
    assert "cannot be trusted" in pr.settle() and not pr.merged


def test_it_has_a_limit_of_its_own(repo):
    repo.configure("auto_merge_days: 2")
    pr = repo.open_pr(approved_by=None)
    pr.comment(AUTO)
    repo.hub.clock.advance(hours=47)
    assert pr.sweep() == "" and pr.is_waiting
    repo.hub.clock.advance(hours=2)
    pr.approve()
    assert "limit of 2 days ran out" in pr.settle() and not pr.merged


def test_what_was_ready_within_the_limit_lands_however_late_the_bot_is(repo):
    pr = repo.open_pr(approved_by=None)
    pr.comment(AUTO)
    pr.approve()
    repo.hub.clock.advance(days=8)
    assert "Merged" in pr.sweep()


def test_a_signature_given_elsewhere_lands_it(repo):
    repo.configure("cla: {document: 'https://example.com/cla'}")
    pr = repo.open_pr()
    pr.comment(AUTO)
    assert "Merged" in pr.replies_to(lambda: repo.open_issue().comment("@bot sign-cla"))


def test_a_freeze_that_the_bot_ends_lands_it(repo):
    freeze, pr = repo.open_issue("merge blocking"), repo.open_pr()
    pr.comment(AUTO)
    repo.hub.clock.advance(hours=3)
    busy(repo)
    freeze.write('@bot unlabel "merge blocking"', by="maintainer")
    assert "Merged" in pr.replies_to(repo.deliver)


def test_an_approval_lower_in_a_stack_lands_it(repo):
    low, top = open_stack(repo, 2)
    low.review("REQUEST_CHANGES")
    assert f"#{low.number}: " in top.comment(AUTO) and top.is_waiting
    busy(repo)
    low.approve()
    repo.hub.events.clear()
    assert "Merged" in top.replies_to(lambda: repo.run("workflow_run"))


def test_the_status_comment_shows_the_same_wait(repo):
    repo.configure("status_comment: true")
    pr = repo.open_pr(approved_by=None)
    pr.comment(AUTO)
    assert "The waiting merge by `author` would wait" in pr.notice("status")


@pytest.fixture
def crowd(repo):
    """More that wait than one run reads, and that nobody has touched for hours."""
    pulls = [repo.open_pr(checks={"test": "failure"}) for _ in range(60)]
    for pr in pulls:
        pr.write(AUTO)
    repo.sweep()
    repo.hub.clock.advance(hours=3)
    return pulls


def test_idle_ones_cost_a_busy_run_nothing_and_are_still_found(repo, crowd):
    busy(repo)
    assert len(repo.requests_of(lambda: repo.run("workflow_run"))) == 1
    assert "Merged" in crowd[0].finish_check("test")
    # Its event is dropped, so it has to wait for its turn among the idle.
    crowd[1].set_check("test", "success")
    repo.hub.limits.leave(repo.bot_token, "graphql", 850)
    for _ in range(5):
        repo.hub.clock.advance(seconds=20)
        repo.run("workflow_run")
    assert [pr for pr in crowd if pr.merged] == crowd[:2]
