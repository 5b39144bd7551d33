"""What a merge would do to its base: owners after renames, reverted work, the settings."""

import pytest

from tests.support.bot.helpers import REVERT
from tests.support.harness import is_merge
from tests.support.queue_ci import QueueCi
from tests.support.sandbox.model import Ruleset
from tests.support.stacks import open_stack

CONFIG, BOT = ".github/trunkwright.yml", ".github/workflows/trunkwright.yml"
TEXT = "".join(f"line {number}\n" for number in range(20))
MOVE = {"web/a": None, "core/a": TEXT}
RULES = """
- {name: core, patterns: core, approved_by: core-owner}
- {name: rest, patterns: ['*', -core], approved_by: any writer}
"""


@pytest.fixture(params=["code owners", "rules"])
def owners(repo, request):
    """Gives the config under which `core-owner` must approve what is in core/."""
    repo.set_role("core-owner", "write")
    repo.commit({"CODEOWNERS": "/core/ @core-owner\n", "web/a": TEXT})
    is_by_rules = request.param == "rules"
    config = "combine_rules: true\n" if is_by_rules else "code_owners: true\n"
    repo.configure(config, RULES if is_by_rules else None)
    return config


@pytest.mark.parametrize(
    "files, pusher, requester, lands",
    [
        ({"core/new": ""}, "stranger", "maintainer", False),
        ({"core/seen": "more\n"}, "stranger", "maintainer", False),
        ({"web/new": ""}, "stranger", "maintainer", True),
        ({"core/new": ""}, "maintainer", "maintainer", True),
        ({"core/new": ""}, "stranger", "core-owner", True),
    ],
)
def test_an_owners_approval_covers_what_they_saw(
    repo, owners, files, pusher, requester, lands
):
    pr = repo.open_pr({"core/seen": ""}, by="stranger", approved_by="core-owner")
    pr.push(files, by=pusher), pr.set_check("test", "success")
    reply = pr.comment("@bot merge", requester)
    assert (
        pr.merged == lands
        and (f"does not cover `{next(iter(files))}`" in reply) != lands
    )


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("is_stack", [False, True])
def test_an_edit_belongs_to_the_owners_of_where_it_lands(repo, owners, is_stack):
    edit = {"web/a": f"{TEXT}more\n"}
    pr = open_stack(repo, files=[edit])[0] if is_stack else repo.open_pr(edit)
    repo.commit(MOVE)
    assert "`core/a` needs" in pr.comment("@bot merge")
    pr.approve("core-owner")
    pr.comment("@bot merge")
    assert repo.read("core/a").endswith("more\n")


@pytest.mark.long(keep=1)
def test_so_it_does_where_a_member_ahead_moves_the_file(repo, owners):
    ci = QueueCi(repo, config=owners)
    mover = repo.open_pr(MOVE, approved_by="core-owner")
    edit = repo.open_pr({"web/a": f"{TEXT}more\n"})
    mover.write("@bot merge"), edit.comment("@bot merge")
    ci.settle()
    assert ci.landed == [1] and "`core/a` needs" in edit.replies[-1]
    assert ci.tree(repo.tip()) in ci.passed_trees


def test_a_change_request_that_came_too_late_is_answered_once(repo):
    repo.set_role("reviewer", "write")
    pr = repo.open_pr()
    repo.before(is_merge, lambda: pr.review("REQUEST_CHANGES", "reviewer"))
    pr.comment("@bot merge")
    assert pr.replies[1].startswith("@reviewer @author I merged this before")
    assert len(repo.requests_of(repo.sweep)) == 1 and len(pr.replies) == 2


def built_on(repo, commit, files):
    repo.commit(files, "on-top", by="author", parents=[commit])
    return repo.open_pr(branch="on-top")


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("how", ["bot", "git", "long ago"])
@pytest.mark.parametrize("files", [{"b": ""}, {"a": "rewritten\nline 1\n"}])
def test_a_branch_built_on_reverted_work_does_not_bring_it_back(repo, how, files):
    first = repo.open_pr({"a": TEXT})
    second = built_on(repo, first.head, files)
    first.comment("@bot merge")
    if how == "git":
        repo.commit(
            {"a": None}, message=f"Undo\n\nThis reverts commit {first.landed.sha}.\n"
        )
    else:
        first.comment(REVERT)
    for number in range(60 * (how == "long ago")):
        repo.commit({"other": str(number)})
    assert "bring back work" in second.comment("@bot merge") and repo.read("a") is None


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "how, lands",
    [
        ("unawares", False),
        ("by its title", True),
        ("from its branch", True),
        ("anew", True),
    ],
)
def test_a_later_pull_request_relands_it_only_on_purpose(repo, how, lands):
    first, other = repo.open_pr({"a": TEXT}), repo.open_pr({"a.txt": TEXT})
    first.comment("@bot merge"), first.comment(REVERT)
    branch = first.issue.head_branch if how == "from its branch" else "later"
    start = repo.commit({"a": TEXT}, branch) if how == "anew" else first.head
    repo.commit({"fix": ""}, branch, by="author", parents=[start])
    later = repo.open_pr(branch=branch, title="Reland a" if "title" in how else "Add b")
    later.comment("@bot merge")
    assert later.merged == lands and "Merged" in other.comment("@bot merge")


def test_nor_does_one_that_stands_behind_the_revert_in_line(repo):
    ci = QueueCi(repo)
    repo.state.rulesets["main"] = Ruleset()
    first = repo.open_pr({"a": TEXT})
    second = built_on(repo, first.head, {"b": ""})
    first.comment("@bot merge"), first.comment(REVERT)
    revert = repo.pull(3)
    revert.approve(), revert.set_check("test", "success")
    revert.write("@bot merge"), second.comment("@bot merge")
    ci.settle()
    assert ci.landed == [1, 3] and "bring back work" in second.replies[-1]
    assert ci.tree(repo.tip()) in ci.passed_trees


def test_a_waiting_backport_of_a_reverted_change_ends(repo):
    repo.set_branch("release", repo.tip())
    pr = repo.landed_pr()
    pr.comment("@bot cherry-pick --onto release")
    backport = repo.pull(2)
    backport.approve(), backport.set_check("test", "pending")
    backport.comment("@bot merge --auto"), pr.comment(REVERT)
    assert "has reverted since" in backport.finish_check("test") and not backport.merged


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("has_queue", [False, True])
@pytest.mark.parametrize("more, lands", [({}, True), ({"smuggled": ""}, False)])
def test_a_freeze_never_blocks_a_revert_but_only_git_says_what_one_is(
    repo, has_queue, more, lands
):
    bad = repo.commit({"bad": ""})
    ci = QueueCi(repo) if has_queue else None
    message = f'Revert "Change bad"\n\nThis reverts commit {bad}.\n'
    repo.commit({"bad": None, **more}, "undo", message, by="author")
    held = ci.line("a") if ci else []
    repo.open_issue("merge blocking")
    revert = repo.open_pr(branch="undo")
    revert.comment("@bot merge")
    ci.settle() if ci else None
    assert revert.merged == lands and all(pr.is_waiting for pr in held)


@pytest.mark.long(keep=4)
@pytest.mark.parametrize("command", ["@bot merge", '@bot merge -f "no time"'])
@pytest.mark.parametrize(
    "files, lands",
    [
        ({CONFIG: "hold_labels: [wip]\n"}, True),
        ({CONFIG: "hold_label: [wip]\n"}, False),
        ({".github/merge_rules.yaml": "- name: a\n"}, False),
        ({CONFIG: "code_owners: true\n", "CODEOWNERS": b"\xff"}, False),
        ({CONFIG: "new_key: 1\n", BOT: "steps:\n- uses: a/b/bot@v2\n"}, True),
        (
            {
                CONFIG: "new_key: 1\n",
                ".github/actions/trunkwright/trunkwright.ustar": "",
            },
            True,
        ),
        (
            {CONFIG: "new_key: 1\n", BOT: "# A remark.\nsteps:\n- uses: a/b/bot@v1\n"},
            False,
        ),
        ({CONFIG: "new_key: [\n", BOT: "steps:\n- uses: a/b/bot@v2\n"}, False),
    ],
)
def test_no_settings_land_that_the_bot_could_not_read(repo, command, files, lands):
    repo.commit({BOT: "steps:\n- uses: a/b/bot@v1\n"})
    pr = repo.open_pr(files)
    reply = pr.comment(command)
    assert pr.merged == lands and ("could not read its settings" in reply) != lands


def test_two_changes_to_the_config_are_read_together(repo):
    ci = QueueCi(repo, config="\n" * 9)
    text, key = repo.read(CONFIG), "rerun_limit: 1\n"
    first, second = (repo.open_pr({CONFIG: new}) for new in (key + text, text + key))
    first.write("@bot merge"), second.comment("@bot merge")
    ci.settle()
    assert ci.landed == [1] and "given twice" in second.replies[-1]
    assert ci.tree(repo.tip()) in ci.passed_trees


@pytest.mark.parametrize("is_backport", [True, False])
def test_a_revert_counts_from_when_it_was_merged(repo, is_backport):
    repo.configure("merge_method: merge"), repo.set_branch("release", repo.tip())
    bad = repo.commit({"a": TEXT})
    repo.commit({"a": None}, "undo", f"Revert it\n\nThis reverts commit {bad}.\n")
    revert = repo.open_pr(branch="undo", title="Revert it")
    base = "release" if is_backport else "main"
    message = f"A\n\n(cherry picked from commit {bad})\n" * is_backport
    repo.commit({"a": TEXT}, "again", message, parents=[repo.tip("release")])
    pr = repo.open_pr(branch="again", base=base)
    revert.comment("@bot merge")
    assert "has reverted since" in pr.comment("@bot merge")
