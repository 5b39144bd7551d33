"""Several rules, several approvals and CODEOWNERS, from the comment to the merge."""

import pytest

RULES = """
- {name: Core, patterns: core, approved_by: Ada, mandatory_checks_name: core}
- {name: Web, patterns: web, approved_by: bo, mandatory_checks_name: web}
"""
BOTH = {"core/a.py": "", "web/b.js": ""}


@pytest.fixture(autouse=True)
def people(repo):
    for login in ("ada", "bo"):
        repo.set_role(login, "write")


def own(repo, text, path=".github/CODEOWNERS", branch="main"):
    repo.configure("code_owners: true")
    repo.commit({path: text}, branch)


def test_a_change_to_two_packages_needs_both_owners_and_both_checks(repo):
    repo.configure("combine_rules: true", RULES)
    pr = repo.open_pr(BOTH, approved_by="ada", checks={"core": "success"})
    reply = pr.comment("@bot merge")
    assert "`web/b.js` needs an approval from `bo`" in reply and "core/a" not in reply
    pr.approve("bo")
    assert "`web`, which has not reported" in pr.comment("@bot merge")
    assert "Merged" in pr.finish_check("web")
    assert pr.landed.trailers("Approved-by") == ["ada", "bo"]


def test_a_file_that_moves_between_packages_needs_both_owners(repo):
    repo.configure("combine_rules: true", RULES)
    repo.commit({"core/a.py": "one\ntwo\n"})
    moved = {"core/a.py": None, "web/a.py": "one\ntwo\n"}
    pr = repo.open_pr(moved, approved_by="bo", checks={"core web": "success"})
    assert "`core/a.py` needs an approval from `Ada`" in pr.comment("@bot merge")


def test_the_status_comment_names_who_can_still_approve_what(repo):
    repo.configure("combine_rules: true\nstatus_comment: true", RULES)
    pr = repo.open_pr(BOTH, approved_by=None)
    repo.sweep()
    assert "2 approvals are enough for all of this: `Ada` and `bo`" in pr.notice(
        "status"
    )
    pr.approve("ada")
    pr.settle()
    assert "core/a.py" not in pr.notice("status") and "web/b.js" in pr.notice("status")


@pytest.mark.parametrize("command", ["merge", 'merge -f "no time"', "merge -i"])
def test_no_flag_skips_a_code_owner(repo, command):
    own(repo, "/core/ @ada\n/web/ @bo\n")
    pr = repo.open_pr(BOTH, approved_by="ada")
    assert "`web/b.js` needs a code owner's approval, from `bo`" in pr.comment(
        f"@bot {command}"
    )
    pr.approve("bo")
    assert "Merged" in pr.comment(f"@bot {command}")


def test_a_file_as_windows_saves_it_names_the_same_owners(repo):
    own(repo, "\ufeff/core/ @ADA\r\n")
    assert "from `ADA`" in repo.open_pr({"core/x": ""}).comment("@bot merge")
    assert "Merged" in repo.open_pr(BOTH, approved_by="ada").comment("@bot merge")


def test_it_is_not_read_unless_the_config_says_so(repo):
    repo.commit({"CODEOWNERS": "* @ada"})
    assert "Merged" in repo.open_pr().comment("@bot merge")


def test_a_pull_request_cannot_name_its_own_owners(repo):
    own(repo, "* @ada", "docs/CODEOWNERS")
    pr = repo.open_pr({".github/CODEOWNERS": "* @maintainer"})
    assert "from `ada`" in pr.comment("@bot merge")


def test_the_base_branchs_file_counts(repo):
    own(repo, "* @ada")
    repo.commit({".github/CODEOWNERS": "* @bo"}, "release")
    pr = repo.open_pr(base="release", approved_by="ada")
    assert "from `bo`" in pr.comment("@bot merge")


def test_a_teams_member_approves_only_where_the_token_can_read_it(repo):
    own(repo, "* @example/core")
    repo.hub.teams["example/core"] = [repo.hub.account("ada")]
    pr = repo.open_pr(approved_by="ada")
    assert "cannot read the team `example/core`" in pr.comment("@bot merge")
    repo.use_app()
    assert "Merged" in pr.comment("@bot merge")


def test_an_email_address_stands_for_the_account_of_its_commits(repo):
    own(repo, f"* {repo.hub.account('ada').email.upper()}")
    pr = repo.open_pr(approved_by="ada")
    assert "List that owner by login" in pr.comment("@bot merge")
    repo.commit({"by_ada.py": ""}, by="ada")
    assert "Merged" in pr.comment("@bot merge")


def test_a_file_too_large_for_the_api_is_read_whole(repo):
    own(repo, "* @maintainer\n" + "# A comment.\n" * 50_000 + "* @ada\n")
    pr = repo.open_pr()
    assert "from `ada`" in pr.comment("@bot merge")


def test_a_file_that_github_would_not_load_merges_nothing(repo):
    own(repo, "* @maintainer\n" + "#" * 3 * 2**20)
    assert "3 MB or more" in repo.open_pr().comment("@bot merge")


def test_an_outsider_needs_the_owners_approval_of_the_patch_as_it_is(repo):
    own(repo, "* @ada")
    pr = repo.open_pr(by="stranger", approved_by="ada")
    pr.push({"later.py": ""})
    pr.set_check("test", "success")
    pr.approve("maintainer")
    assert "since the approval by `ada`" in pr.comment("@bot merge", by="stranger")
