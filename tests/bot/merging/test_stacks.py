"""ghstack stacks, and ordinary pull requests that stand on another."""

import pytest

from tests.support.harness import is_push
from tests.support.sandbox.model import Ruleset
from tests.support.stacks import NEW_TRAILER, branch, landings, open_stack
from trunkwright.bot.state import MergeIntent, read_marker


def are_open(stack):
    return [not pr.issue.closed_at for pr in stack]


def moves_of_main(repo):
    return sum(entry.branch == "main" for entry in repo.state.activity)


@pytest.mark.long(keep=1)
@pytest.mark.parametrize(
    "trailer",
    [
        NEW_TRAILER,
        "Pull Request resolved: {url}",
        "Pull-Request-resolved: {url}",
        "gh-metadata: example project {number} gh/author/{number}/head",
    ],
)
def test_merge_lands_a_pull_request_and_those_below_in_one_push(repo, trailer):
    stack = bottom, middle, _ = open_stack(repo, 3, trailer)
    repo.commit({"trunk.py": ""})
    before, command = moves_of_main(repo), middle.write("@bot merge")
    assert "#1 landed with it" in middle.settle()
    assert landings(repo, stack) == [1, 2] and moves_of_main(repo) == before + 1
    assert are_open(stack) == [False, False, True] and "with #2" in bottom.replies[0]
    assert (
        repo.read("part_2.py")
        and repo.read("trunk.py") == ""
        and not repo.read("part_3.py")
    )
    first = repo.log()[1]
    assert first.author_name == "An Author" and first.message == (
        f"Part 1 (#1)\n\nWhy.\n\nPull-Request: {bottom.url}\nApproved-by: maintainer\n"
        f"Merge-Command: {middle.url}#issuecomment-{command.id}\nTrunkwright-Format: 1\n"
    )


def test_each_pull_request_must_pass_its_own_rule_checks_and_labels(repo):
    rules = "[{name: a, patterns: a, approved_by: owner}, {name: b, patterns: [b, c, d], approved_by: any writer}]"
    repo.configure("require_release_labels: true", rules)
    stack = open_stack(repo, files=[{name: ""} for name in "abcd"])
    stack[1].set_check("extra", "failure")
    for pr in (stack[0], stack[1], stack[3]):
        pr.label("topic: not user facing")
    reply = stack[3].comment("@bot merge")
    for reason in (
        "#1: The rule `a` needs",
        "#2: `CI / extra` failed",
        "#3: It needs a `release",
    ):
        assert reason in reply
    assert "#1: The rule" in stack[3].comment('@bot merge -f "in a hurry"')
    assert landings(repo, stack) == [] and all(are_open(stack))
    stack[0].approve("owner")
    stack[3].comment('@bot merge -f "in a hurry"')
    assert repo.log()[2].trailers("Skipped-Check") == ["CI / extra (failed)"]
    assert [bool(pr.notice("labels after merge")) for pr in stack] == [
        False,
        False,
        True,
        False,
    ]


def test_a_merge_waits_for_those_below_without_git_and_ends_their_waits(repo):
    stack = bottom, top = open_stack(repo, green=False)
    bottom.set_check("flaky", "failure")
    assert "#1: It is waiting for `CI / test`" in top.comment("@bot merge -i")
    bottom.comment("@bot merge -i")
    repo.sandbox.traffic.clear()
    top.finish_check("test")
    assert len(repo.sandbox.traffic) == 3
    bottom.finish_check("test")
    assert landings(repo, stack) == [1, 2] and not (bottom.is_waiting or top.is_waiting)
    assert not any("cancelled" in reply for pr in stack for reply in pr.replies)


def test_a_failure_below_cancels_the_wait(repo):
    bottom, top = open_stack(repo, green=False)
    top.comment("@bot merge")
    bottom.finish_check("test", "failure")
    assert (
        "cancelled" in top.replies[-1] and "#1: `CI / test` failed" in top.replies[-1]
    )


def test_a_head_below_that_moves_after_the_command_cancels_the_merge(repo):
    stack = bottom, top = open_stack(repo, green=False)
    top.comment("@bot merge")
    # The same trees on a newer trunk: the bottom now takes trunk's commit out.
    parent = base = repo.commit({"fix.py": ""})
    store, when = repo.state.store, repo.hub.clock.now()
    for pr in stack:
        old = store.commit(repo.tip(branch(pr, "orig")))
        parent = store.commit_tree(
            old.tree, [parent], old.message, pr.issue.author, when
        )
        repo.set_branch(branch(pr, "orig"), parent)
    repo.set_branch(branch(bottom, "base"), base)
    bottom.push({}, parents=[bottom.head, base])
    for pr in stack:
        pr.set_check("test", "success")
    reply = top.sweep()
    assert "#1: The head" in reply and "arrived after the command" in reply
    assert landings(repo, stack) == [] and repo.read("fix.py") == ""


@pytest.mark.parametrize("order", [(0, 1), (1, 0)])
def test_merge_on_both_at_once_lands_two_commits(repo, order):
    stack, before = open_stack(repo), len(repo.log())
    for index in order:
        stack[index].write("@bot merge")
    repo.sweep()
    assert landings(repo, stack) == [1, 2] and len(repo.log()) == before + 2
    assert not any(are_open(stack)) and "merged" in stack[0].replies[-1].lower()


def test_after_a_rejected_push_what_has_landed_is_read_again(repo):
    stack = bottom, top = open_stack(repo)
    command = top.write("@bot merge")

    def land_the_bottom_meanwhile(request):
        if is_push(request):
            repo.sandbox.interceptor = None
            top.issue.comments.remove(command)
            assert "Merged" in bottom.comment("@bot merge")
            top.issue.comments.append(command)

    repo.sandbox.interceptor = land_the_bottom_meanwhile
    assert "Merged" in top.sweep() and landings(repo, stack) == [1, 2]


@pytest.mark.parametrize(
    "trailer",
    [
        NEW_TRAILER
        + "\nPull Request resolved: https://example.com/example/project/pull/1",
        "Pull-Request: https://example.com/other/project/pull/{number}",
        "No trailer",
    ],
)
def test_a_commit_must_name_exactly_one_pull_request(repo, trailer):
    bystander, stack = repo.open_pr(), open_stack(repo, trailer=trailer)
    assert "name one pull request" in stack[1].comment("@bot merge")
    assert all(are_open([bystander, *stack])) and landings(repo, stack) == []


def test_a_description_cannot_have_another_pull_request_closed(repo):
    bystander, (pr,) = repo.open_pr(), open_stack(repo, 1)
    pr.issue.body = (
        f"Pull-Request-resolved: {bystander.url}\ngh-metadata: example project 1 x\n"
        f"Pull-Request: {bystander.url}"
    )
    assert "Merged" in pr.comment("@bot merge")
    assert are_open([bystander, pr]) == [True, False] and not bystander.replies


@pytest.mark.parametrize("kind", ["base", "head", "orig"])
@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_a_stack_out_of_sync_is_refused(repo, kind, command):
    stack = bottom, top = open_stack(repo)
    repo.commit({"unreviewed.py": ""}, branch(bottom, kind))
    repo.commit({"trunk.py": ""})
    before = dict(repo.state.branches)
    assert "out of sync: #1" in top.comment(f"@bot {command}")
    assert repo.state.branches == before and all(are_open(stack))


def test_a_pull_request_closed_without_landing_stops_those_above(repo):
    bottom, top = open_stack(repo)
    bottom.close()
    assert "#1 is in its stack, and is closed" in top.comment("@bot merge")


@pytest.mark.parametrize("command", ["merge", "rebase"])
def test_a_conflict_anywhere_moves_nothing(repo, command):
    _, top = open_stack(repo)
    repo.commit({"part_2.py": "trunk's"})
    before = dict(repo.state.branches)
    assert "#2 has a conflict with `main` in `part_2.py`" in top.comment(
        f"@bot {command}"
    )
    assert repo.state.branches == before


@pytest.mark.parametrize("shown_as", ["ruleset", "classic"])
def test_protection_refuses_at_the_start_unless_the_bot_may_bypass(repo, shown_as):
    stack = _, top = open_stack(repo, green=False)
    repo.state.rulesets["main"] = Ruleset(bypass=("lander[bot]",), shown_as=shown_as)
    assert (
        "protection of `main` forbids" in top.comment("@bot merge")
        and not top.is_waiting
    )
    repo.use_app()
    top.comment('@bot merge -f "in a hurry"')
    assert landings(repo, stack) == [1, 2]


def test_a_push_that_is_turned_down_closes_nothing(repo):
    stack = open_stack(repo)
    repo.state.rulesets["main"] = Ruleset(shown_as=None)
    assert "GH013" in stack[1].comment("@bot merge") and all(are_open(stack))


def test_the_authors_of_the_commits_that_land_are_credited_and_must_sign(repo):
    repo.configure("cla: {document: 'https://example.com/cla'}")
    repo.token("helper")
    (pr,) = open_stack(
        repo, 1, NEW_TRAILER + "\nCo-authored-by: H <helper@example.com>"
    )
    assert "not signed by `helper`" in pr.comment("@bot sign-cla\n@bot merge")
    pr.comment("@bot sign-cla\n@bot merge", by="helper")
    assert repo.log()[0].trailers("Co-authored-by") == ["H <helper@example.com>"]


def assert_usable_by_ghstack(repo, stack, before):
    store, parent = repo.state.store, repo.tip()
    for pr in stack:
        base, head, orig = (
            store.commit(repo.tip(branch(pr, k))) for k in ("base", "head", "orig")
        )
        assert orig.parents == parent and orig.author_name == "An Author"
        assert orig.trailers("ghstack-source-id") == [orig.tree] == [head.tree]
        assert orig.trailers("Pull-Request") == [pr.url]
        assert base.tree == store.commit(parent).tree
        assert head.parents.split() == [before[branch(pr, "head")], base.sha]
        assert base.parents.split() == [before[branch(pr, "base")], repo.tip()]
        assert (
            "[ghstack-poisoned]" in head.message
            and "[ghstack-poisoned]" in base.message
        )
        parent = orig.sha


def test_rebase_moves_the_whole_stack_and_no_other(repo):
    stack = open_stack(repo, 4)
    open_stack(repo, 1)
    stack.pop().close()
    repo.commit({"trunk.py": ""})
    before = dict(repo.state.branches)
    assert "ghstack checkout" in stack[1].comment("@bot rebase")
    assert_usable_by_ghstack(repo, stack, before)
    assert sum(sha != before[name] for name, sha in repo.state.branches.items()) == 9
    assert "up to date" in stack[1].comment("@bot rebase")


def test_rebase_drops_what_has_landed_though_the_stable_branch_lags(repo):
    bottom, *rest = open_stack(repo, 3)
    repo.set_branch("viable/strict", repo.tip())
    bottom.comment("@bot merge")
    before = dict(repo.state.branches)
    assert "does not have it yet" in rest[0].comment("@bot rebase -s")
    assert "onto `main`" in rest[0].comment("@bot rebase")
    assert_usable_by_ghstack(repo, rest, before)


def test_merge_with_rebase_waits_for_each_new_head(repo):
    stack = bottom, top = open_stack(repo)
    repo.commit({"trunk.py": ""})
    assert "I'll merge" in top.comment("@bot merge -r")
    top.finish_check("test")
    assert landings(repo, stack) == []
    bottom.finish_check("test")
    assert landings(repo, stack) == [1, 2]


def test_a_pull_request_of_a_stack_is_reverted_backported_and_relanded(repo):
    repo.set_branch("release", repo.tip())
    stack = bottom, top = open_stack(repo)
    bottom.comment("@bot cherry-pick --onto release")
    top.comment("@bot merge")
    assert bottom.replies[-1].startswith("The backport to `release` is #3")
    assert "reopen it" in top.comment('@bot revert -m "it broke" -c weird')
    assert repo.read("part_1.py") and not repo.read("part_2.py")
    repo.hub.set_open(repo.token("author"), repo.state, top.issue, True)
    top.comment("@bot merge")
    assert landings(repo, stack) == [1, 2, 2] and repo.read("part_2.py")


def test_a_pull_request_on_another_open_one_is_refused_by_name(repo):
    first = repo.open_pr(branch="first")
    second = repo.open_pr(base="first")
    assert "the branch of #1, which is still open" in second.comment(
        '@bot merge -f "a b"'
    )
    for shown_as in ("ruleset", "classic"):
        repo.state.rulesets["first"] = Ruleset(shown_as=shown_as, only_signatures=True)
        assert "the branch of #1" in second.comment("@bot merge")
    repo.state.rulesets["first"] = Ruleset()
    assert "Merged" in second.comment("@bot merge") and not first.merged


def test_a_pull_request_from_trunk_does_not_make_the_others_a_stack(repo):
    repo.set_branch("release", repo.log()[1].sha)
    repo.open_pr(branch="main", base="release")
    assert "Merged" in repo.open_pr().comment("@bot merge")


def test_a_stacks_pending_merge_and_a_deferred_command_keep_their_format():
    line = (
        '<!-- trunkwright:v1 {"intent":{"command":"c","head":"h","base":"b",'
        '"rebased_from":null,"excused":"","expected":[],"below":[1,2]},"defers":"d"} -->'
    )
    marker = read_marker(line)
    assert (marker.intent, marker.defers) == (
        MergeIntent("c", "h", "b", below=(1, 2)),
        "d",
    )
    assert marker.render() == line
