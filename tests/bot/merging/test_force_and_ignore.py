"""`merge -f` and `merge -i`, and what GitHub itself requires."""

import pytest

from tests.support.sandbox.model import Ruleset

FORCE = '@bot merge -f "the runner is down"'


def test_force_skips_checks_and_the_freeze_and_the_commit_says_so(repo):
    repo.configure(
        rules="- {name: all, patterns: '*', approved_by: maintainer, mandatory_checks_name: GPU}"
    )
    freeze = repo.open_issue("merge blocking")
    pr = repo.open_pr(checks={"lint": "success", "test": "failure", "slow": "pending"})
    assert "went past `CI / test`, `CI / slow` and `GPU`" in pr.comment(FORCE)
    commit = pr.landed
    assert commit.trailers("Forced-by") == ["author"]
    assert commit.trailers("Force-Reason") == ["the runner is down"]
    assert commit.trailers("Skipped-Check") == [
        "CI / test (failed)",
        "CI / slow (pending)",
        "GPU (not reported)",
    ]
    assert commit.trailers("Skipped-Freeze") == [f"#{freeze.number}"]


@pytest.mark.parametrize("command", [FORCE, "@bot merge -i"])
@pytest.mark.parametrize("role", ["read", "triage"])
def test_only_writers_can_force_or_ignore(repo, command, role):
    repo.set_role("stranger", role)
    pr = repo.open_pr(checks={"test": "failure"})
    assert "needs write access" in pr.comment(command, by="stranger")
    assert not pr.merged


def test_force_never_skips_the_approver_a_conflict_a_draft_or_a_change_request(repo):
    pr = repo.open_pr({"README.md": "ours\n"}, approved_by=None, is_draft=True)
    pr.review("REQUEST_CHANGES")
    repo.commit({"README.md": "theirs\n"})
    reply = pr.comment(FORCE)
    for reason in ("needs an approval", "conflict", "draft", "requested changes"):
        assert reason in reply
    assert not pr.merged


@pytest.mark.parametrize("command", [FORCE, "@bot merge -i"])
def test_an_unforceable_failure_is_never_passed(repo, command):
    repo.configure("unforceable_checks: [EasyCLA]")
    pr = repo.open_pr()
    pr.status("EasyCLA", "failure")
    assert "cannot be forced" in pr.comment(command) and not pr.merged


def test_force_waits_for_an_unforceable_check_that_has_not_reported(repo):
    repo.configure("unforceable_checks: [EasyCLA]")
    pr = repo.open_pr(checks={"test": "failure"})
    assert "waiting for `EasyCLA`" in pr.comment(FORCE)
    pr.status("EasyCLA", "success")
    assert "Merged" in pr.settle()
    assert pr.landed.trailers("Skipped-Check") == ["CI / test (failed)"]


def test_force_lands_past_a_waiting_merge_and_closes_it(repo):
    pr = repo.open_pr(checks={"test": "pending"})
    pr.comment("@bot merge")
    assert "Merged" in pr.comment(FORCE, by="maintainer")
    assert pr.sweep() == "" and not pr.is_waiting


def test_ignore_excuses_what_fails_now_and_waits_for_the_rest(repo):
    pr = repo.open_pr(checks={"flaky": "failure", "test": "pending"})
    assert "waiting for `CI / test`" in pr.comment('@bot merge -i "known flake"')
    assert "Merged" in pr.finish_check("test")
    assert pr.landed.trailers("Excused-by") == ["author"]
    assert pr.landed.trailers("Excuse-Reason") == ["known flake"]
    assert pr.landed.trailers("Excused-Check") == ["CI / flaky"]


def test_ignore_does_not_excuse_a_later_failure(repo):
    pr = repo.open_pr(checks={"flaky": "failure", "test": "pending"})
    pr.comment("@bot merge -i")
    assert "`CI / test` failed" in pr.finish_check("test", "failure")
    assert not pr.merged


def test_ignore_does_not_excuse_what_failed_while_the_bot_was_starting(repo):
    pr = repo.open_pr(checks={"flaky": "failure", "test": "pending"})
    pr.write("@bot merge -i")
    assert "`CI / test` failed" in pr.finish_check("test", "failure")
    assert not pr.merged


def test_an_excused_check_may_fail_again_on_a_rerun(repo):
    pr = repo.open_pr(checks={"flaky": "failure", "test": "pending"})
    pr.comment("@bot merge -i")
    pr.set_check("flaky", "pending")
    assert pr.finish_check("test") == ""
    assert "Merged" in pr.finish_check("flaky", "failure")


def test_a_thousand_ignored_checks_fit_in_the_marker(repo):
    jobs = {f"{'long name ' * 20}{i}": "failure" for i in range(1000)}
    pr = repo.open_pr(checks={"test": "pending"} | jobs)
    pr.comment("@bot merge -i")
    assert "Merged" in pr.finish_check("test")
    assert len(pr.landed.trailers("Excused-Check")) == 1000


def test_permission_is_asked_again_at_landing(repo):
    pr = repo.open_pr(checks={"flaky": "failure", "test": "pending"})
    pr.comment("@bot merge -i")
    repo.set_role("author", "read")
    assert "needs write access" in pr.finish_check("test") and not pr.merged


def test_github_token_cannot_force_what_github_requires_and_gives_the_remedy(repo):
    repo.state.rulesets["main"] = Ruleset(required_checks=("test",))
    pr = repo.open_pr(checks={"test": "failure"})
    reply = pr.comment(FORCE)
    assert 'Required status check "test"' in reply
    assert "require checks only in" in reply and "App that may bypass" in reply
    assert not pr.merged and pr.sweep() == ""


def test_force_works_where_only_the_merge_rules_require_checks(repo):
    repo.state.rulesets["main"] = Ruleset()
    assert "Merged" in repo.open_pr(checks={"test": "failure"}).comment(FORCE)


def test_force_works_for_an_app_that_may_bypass_the_ruleset(repo):
    repo.use_app()
    repo.state.rulesets["main"] = Ruleset(("test",), bypass=("lander[bot]",))
    pr = repo.open_pr(checks={"test": "failure"})
    assert "failed" in pr.comment("@bot merge")
    assert "Merged" in pr.comment(FORCE)
