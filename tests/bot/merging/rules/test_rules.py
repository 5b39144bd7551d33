"""The merge rules at work."""

import pytest

RULES = """
- name: Docs
  patterns: [docs/**, -docs/conf.py]
  approved_by: [Writer, no, 1234]
  mandatory_checks_name: [lint]
- name: ONNX
  patterns: [third_party/onnx]
  approved_by: [example/onnx]
  mandatory_checks_name: [test]
- name: Core
  patterns: ['*']
  approved_by: [maintainer]
  mandatory_checks_name: [lint, test]
"""
GREEN = {"lint": "success", "test": "success"}


@pytest.fixture
def ruled(repo):
    repo.configure(rules=RULES)
    repo.hub.teams["example/onnx"] = [repo.hub.account(f"m{i}") for i in range(150)]
    return repo


def merge(repo, path, approver, **options):
    pr = repo.open_pr({path: "x\n"}, approved_by=approver, checks=GREEN, **options)
    return pr.comment("@bot merge")


@pytest.mark.parametrize("approver", ["writer", "no", "1234", "maintainer"])
def test_any_one_approver_of_a_covering_rule_suffices(ruled, approver):
    assert "Merged" in merge(ruled, "docs/deep/page.md", approver)


@pytest.mark.parametrize("path", ["docs/conf.py", "src/a.py", "docs2/a.md"])
def test_an_approver_counts_for_their_own_files_only(ruled, path):
    assert "`Core` needs an approval from `maintainer`" in merge(ruled, path, "writer")


def test_rules_do_not_combine(repo):
    repo.configure(rules=RULES.partition("- name: Core")[0])
    files = {"docs/a.md": "", "docs/b.md": "", "third_party/onnx/a": ""}
    reply = repo.open_pr(files, approved_by="writer", checks=GREEN).comment(
        "@bot merge"
    )
    assert "The closest, `Docs`, leaves out `third_party/onnx/a`" in reply


def test_the_refusal_comes_from_the_closest_rule(ruled):
    pr = ruled.open_pr({"docs/a.md": ""}, checks={"lint": "success", "test": "failure"})
    reply = pr.comment("@bot merge")
    assert "`CI / test` failed" in reply and "approval" not in reply


@pytest.mark.parametrize(
    "old, new", [("src/a.py", "docs/a.py"), ("docs/a.py", "src/a.py")]
)
def test_both_ends_of_a_rename_count(ruled, old, new):
    ruled.commit({old: "kept = 1\n" * 20})
    pr = ruled.open_pr(
        {old: None, new: "kept = 1\n" * 20}, approved_by="no", checks=GREEN
    )
    assert "`Core` needs an approval" in pr.comment("@bot merge")


def test_a_rename_within_a_rule_lands(ruled):
    ruled.commit({"docs/a.md": "kept\n" * 20})
    files = {"docs/a.md": None, "docs/b.md": "kept\n" * 20}
    assert "Merged" in ruled.open_pr(files, approved_by="no", checks=GREEN).comment(
        "@bot merge"
    )


def test_a_team_approves_where_the_token_can_read_it(ruled):
    ruled.use_app()
    assert "Merged" in merge(ruled, "third_party/onnx/a.h", "m149")
    assert "needs an approval" in merge(ruled, "third_party/onnx/b.h", "outsider")
    assert "needs an approval" in merge(ruled, "third_party/onnx-other/a.h", "m1")


def test_an_unreadable_team_approves_nothing_and_the_reply_gives_the_remedy(ruled):
    reply = merge(ruled, "third_party/onnx/a.h", "m1")
    assert "cannot read the team `example/onnx`" in reply and "App token" in reply


def test_an_empty_team_approves_nothing(ruled):
    ruled.use_app()
    ruled.hub.teams["example/onnx"] = []
    assert "needs an approval" in merge(ruled, "third_party/onnx/a.h", "writer")


def test_a_team_members_change_request_cancels_a_pending_merge(ruled):
    ruled.use_app()
    pr = ruled.open_pr({"third_party/onnx/a.h": ""}, checks={"test": "pending"})
    pr.comment("@bot merge")
    pr.review("REQUEST_CHANGES", by="m1")
    assert "`m1` requested changes" in pr.settle()


@pytest.mark.parametrize("listed", ["helper[bot]", "helper"])
def test_an_app_approves_under_either_spelling(repo, listed):
    repo.configure(rules=f"- {{name: a, patterns: '*', approved_by: '{listed}'}}")
    repo.sandbox.tokens["app"] = repo.hub.issue_token("helper[bot]", "app")
    assert "Merged" in merge(repo, "a.py", "app")


def test_a_user_is_not_the_app_of_the_same_name(repo):
    repo.configure(rules="- {name: a, patterns: '*', approved_by: 'helper[bot]'}")
    assert "needs an approval" in merge(repo, "a.py", "helper")


def test_a_rule_with_no_approvers_is_not_open_to_everyone(repo):
    repo.configure(rules="- {name: a, patterns: '*', approved_by: []}")
    assert "Merged" in merge(repo, "a.py", None)
    pr = repo.open_pr(by="stranger", approved_by="friend")
    assert "no write access" in pr.comment("@bot merge", by="stranger")
    pr.approve()
    assert "Merged" in pr.comment("@bot merge", by="stranger")
    assert pr.landed.trailers("Approved-by") == ["maintainer"]


def test_with_no_rules_file_only_a_writer_approves(repo):
    assert "somebody with write access" in merge(repo, "a.py", "stranger")


def test_a_pull_request_cannot_bring_its_own_rules(ruled):
    rules = {".github/merge_rules.yaml": "- {name: a, patterns: '*', approved_by: []}"}
    pr = ruled.open_pr(rules, approved_by=None, checks=GREEN)
    assert "needs an approval" in pr.comment("@bot merge")


def test_a_reviewers_last_verdict_counts_and_a_remark_changes_nothing(repo):
    pr = repo.open_pr()
    pr.review("REQUEST_CHANGES")
    assert "requested changes" in pr.comment("@bot merge")
    pr.approve()
    pr.review("COMMENT", body="One more thought.")
    assert "Merged" in pr.comment("@bot merge")


def test_a_file_on_the_third_page_still_needs_its_own_rule(ruled):
    files = {f"docs/{i:03}.md": str(i) for i in range(250)} | {"setup.py": ""}
    pr = ruled.open_pr(files, approved_by="writer", checks=GREEN)
    assert "`Core` needs an approval" in pr.comment("@bot merge")


def test_a_truncated_file_list_merges_nothing(ruled):
    files = {f"docs/{i:04}.md": str(i) for i in range(3000)} | {"setup.py": ""}
    pr = ruled.open_pr(files, approved_by="writer", checks=GREEN)
    assert "the limit is 3,000 files" in pr.comment('@bot merge -f "very urgent"')


def test_a_push_between_two_pages_of_files_is_noticed(ruled):
    files = {f"docs/{i:03}.md": str(i) for i in range(100)} | {"setup.py": ""}
    pr = ruled.open_pr(files, approved_by="writer", checks=GREEN)
    swap = {"setup.py": None, "docs/zzz.md": ""}
    ruled.before(lambda request: b"p0:" in request.body, lambda: pr.push(swap))
    assert "arrived after" in pr.comment("@bot merge") and not pr.merged


def test_a_deleted_account_neither_approves_nor_commands(repo):
    repo.set_role("gone", "write")
    pr = repo.open_pr(approved_by="gone")
    pr.write("@bot help", by="gone")
    repo.hub.account("gone").is_deleted = True
    assert pr.settle() == ""
    assert "needs an approval" in pr.comment("@bot merge")


@pytest.mark.parametrize(
    "files, where",
    [
        ({"rules": "- name: a\n  pattern: ['*']\n"}, "merge_rules.yaml:2: unknown key"),
        ({"rules": ""}, "merge_rules.yaml:1: expected a list"),
        ({"config": "version: 1\nunforcable_checks: [CLA]\n"}, "trunkwright.yml:2"),
        ({"config": "version: 1\n".encode("utf-16")}, "not UTF-8"),
        ({"config": "#" * 600_000 + "\nunforceable_checks: CLA"}, "larger than"),
    ],
)
def test_faulty_settings_merge_nothing_and_show_on_the_pull_request(repo, files, where):
    repo.configure(**files)
    pr = repo.open_pr()
    pr.write('@bot merge -f "very urgent"')
    assert where in pr.replies_to(lambda: repo.deliver(status=1))
    assert not pr.merged
