"""The decision as a pure function: the pull request's state, its rules and its reviews."""

import pytest

from tests.support.bot.facts import (
    NOON,
    approval,
    decision_on,
    job,
    objection,
    pull,
)
from trunkwright.bot.merging.rules import Evidence, Verdict
from trunkwright.bot.merging.rules.reasons import (
    AlreadyMerged,
    BaseIsLeftOver,
    BaseIsOpen,
    ChangesRequested,
    Draft,
    FailedChecks,
    Frozen,
    MergeConflict,
    MissingApproval,
    MissingReleaseLabels,
    NoChanges,
    NoRuleCovers,
    OutdatedApproval,
    PendingChecks,
    Remedy,
    TooLarge,
    UnknownStackLayout,
    UnsignedCla,
)
from trunkwright.bot.merging.rules.reasons._pull_request import Closed
from trunkwright.forge import Landing, Outcome
from trunkwright.settings import ANY_WRITER, Cla, Config, Rule

DOCS = Rule("Docs", ("docs/**",), ("editor",), None)
CORE = Rule("Core", ("*",), ("maintainer", "example/core"), None)
NO_APPROVAL = MissingApproval(None, (ANY_WRITER,))


def test_an_approved_green_pull_request_merges():
    decision = decision_on(pull())
    assert decision.verdict is Verdict.MERGE and decision.approvers == ("maintainer",)


@pytest.mark.parametrize("force", [False, True], ids=["plain", "forced"])
@pytest.mark.parametrize(
    "changes, reason",
    [
        ({"is_draft": True}, Draft()),
        ({"is_open": False}, Closed()),
        (
            {"is_open": False, "landing": Landing("b", "", NOON, "x")},
            AlreadyMerged("b"),
        ),
        ({"paths": ()}, NoChanges()),
        ({"cut_short": ("files",)}, TooLarge(("files",))),
        ({"has_conflict": True}, MergeConflict("main")),
        ({"head_branch": "gh/author/1/head"}, UnknownStackLayout()),
        ({"reviews": ()}, NO_APPROVAL),
        ({"reviews": (approval("author"),)}, NO_APPROVAL),
        ({"reviews": (approval("stranger", by_writer=False),)}, NO_APPROVAL),
        ({"reviews": (approval("one"), objection("two"))}, ChangesRequested(("two",))),
    ],
)
def test_these_block_even_a_forced_merge(changes, reason, force):
    assert decision_on(pull(**changes), force=force).blockers == (reason,)


@pytest.mark.parametrize(
    "changes, config, reason",
    [
        ({"freezes": (7,)}, Config(), Frozen((7,))),
        (
            {"labels": ("topic: bug fixes",)},
            Config(require_release_labels=True),
            MissingReleaseLabels(("release notes",)),
        ),
    ],
)
def test_only_a_forced_merge_gets_past_these(changes, config, reason):
    assert decision_on(pull(**changes), config=config).blockers == (reason,)
    assert decision_on(pull(**changes), config=config, force=True).blockers == ()


@pytest.mark.parametrize(
    "evidence, reason",
    [
        (Evidence(based_on=(4,)), BaseIsOpen((4,))),
        (Evidence(left_over_from=4), BaseIsLeftOver("main", 4)),
    ],
)
def test_a_base_that_is_another_pull_requests_branch_blocks(evidence, reason):
    assert decision_on(pull(), evidence=evidence).blockers == (reason,)


def test_a_conflict_does_not_count_before_a_rebase():
    decision = decision_on(pull(has_conflict=True), before_rebase=True)
    assert decision.verdict is Verdict.MERGE


def test_the_cla_blocks_until_the_author_has_signed():
    config = Config(cla=Cla("https://example.com/cla"))
    assert UnsignedCla(("author",)) in decision_on(pull(), config=config).blockers
    signed = pull(signature_files=frozenset({"1.json"}))
    assert decision_on(signed, config=config).verdict is Verdict.MERGE


def test_an_approver_counts_for_their_own_files_only():
    reviews = (approval("editor"),)
    docs = decision_on(pull(paths=("docs/a.md",), reviews=reviews), (DOCS, CORE))
    assert (docs.verdict, docs.rule) == (Verdict.MERGE, DOCS)
    both = pull(paths=("docs/a.md", "core/a.py"), reviews=reviews)
    assert decision_on(both, (DOCS, CORE)).blockers == (
        MissingApproval("Core", CORE.approved_by),
    )


def test_a_file_that_no_rule_covers_blocks_and_so_does_the_source_of_a_rename():
    docs = pull(paths=("docs/a.md",), reviews=(approval("editor"),))
    renamed = Evidence(rename_sources=("core/a.py",))
    assert decision_on(docs, (DOCS,), evidence=renamed).blockers == (
        NoRuleCovers("Docs", ("core/a.py",)),
    )


@pytest.mark.parametrize(
    "members, blockers",
    [
        (frozenset({"member"}), ()),
        (frozenset(), (MissingApproval("Core", CORE.approved_by),)),
        (None, (MissingApproval("Core", CORE.approved_by, ("example/core",)),)),
    ],
    ids=["member", "no member", "unreadable"],
)
def test_a_team_approves_only_through_a_known_member(members, blockers):
    reviewed = pull(reviews=(approval("Member", by_writer=False),))
    evidence = Evidence(teams={"example/core": members})
    assert decision_on(reviewed, (CORE,), evidence=evidence).blockers == blockers


def test_an_approval_of_another_patch_does_not_count():
    evidence = Evidence(outdated=frozenset({"maintainer"}))
    decision = decision_on(pull(), evidence=evidence, by_writer=False)
    assert decision.blockers == (OutdatedApproval(("maintainer",)),)


def test_a_rule_without_approvers_needs_a_writer_to_ask_or_to_approve():
    rules, unreviewed = (Rule("Open", ("*",), (), None),), pull(reviews=())
    assert decision_on(unreviewed, rules).verdict is Verdict.MERGE
    assert decision_on(pull(), rules, by_writer=False).verdict is Verdict.MERGE
    assert decision_on(unreviewed, rules, by_writer=False).blockers == (
        MissingApproval("Open", ()),
    )


def test_a_passer_by_cannot_block_a_merge():
    reviews = (approval("maintainer"), objection("stranger", by_writer=False))
    assert decision_on(pull(reviews=reviews)).verdict is Verdict.MERGE


def test_every_reason_is_given_at_once_each_with_who_has_to_act():
    checks = (job("lint", Outcome.FAILED), job("test", Outcome.PENDING))
    decision = decision_on(pull(freezes=(7,), reviews=(), checks=checks))
    assert [(r, r.remedy) for r in decision.blockers + decision.waits] == [
        (Frozen((7,)), Remedy.WRITER),
        (NO_APPROVAL, Remedy.REVIEWER),
        (FailedChecks(("CI / lint",)), Remedy.AUTHOR),
        (PendingChecks(("CI / test",)), Remedy.NOBODY),
    ]
