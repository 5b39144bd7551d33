"""Whose approvals a change needs, with several rules, `approvals` or CODEOWNERS."""

import itertools
import random

import pytest

from tests.support.bot.facts import approval, decision_on, job, objection, pull
from trunkwright.bot.merging.rules import Evidence, Verdict, fewest_approvals
from trunkwright.bot.merging.rules.reasons import (
    Approvers,
    ChangesRequested,
    FewestApprovals,
    FilesWithoutRule,
    MissingApproval,
    MissingChecks,
    MissingCodeOwner,
    MissingPathApproval,
    NoRuleCovers,
)
from trunkwright.forge import Outcome
from trunkwright.settings import Config, Rule, read_code_owners, read_rules

CORE = Rule("Core", ("core",), ("ada",), ("core",))
WEB = Rule("Web", ("web",), ("bo", "cy"), ("web",))
ALL = Rule("All", ("*",), ("lead",), ("everything",))
COMBINED = Config(combine_rules=True)


def both(*approvers, **changes):
    facts = {"paths": ("core/a.py", "web/b.js"), "checks": (job("core"), job("web"))}
    return pull(**facts | {"reviews": tuple(map(approval, approvers))} | changes)


def owned(text, **more):
    return Evidence(code_owners=read_code_owners([text.encode(), None, None]), **more)


def test_rules_combine_only_where_the_config_says_so():
    (reason,) = decision_on(both("ada", "bo"), (CORE, WEB)).blockers
    assert isinstance(reason, NoRuleCovers)
    decision = decision_on(both("ada", "bo"), (CORE, WEB), COMBINED)
    assert (decision.verdict, decision.rules) == (Verdict.MERGE, (CORE, WEB))


def test_each_package_needs_its_owner():
    decision = decision_on(both("ada"), (CORE, WEB, ALL), COMBINED)
    choices = (Approvers("Web", ("bo", "cy")), Approvers("All", ("lead",)))
    assert decision.blockers == (MissingPathApproval(("web/b.js",), choices),)


def test_one_rules_approval_does_not_go_with_anothers_checks():
    decision = decision_on(both("lead"), (CORE, WEB, ALL), COMBINED)
    assert decision.waits == (MissingChecks(("everything",)),)


def test_a_file_that_no_rule_covers_blocks():
    change = both("ada", paths=("core/a.py", "README"))
    assert decision_on(change, (CORE, WEB), COMBINED).blockers == (
        FilesWithoutRule(("README",)),
    )


def test_the_owner_of_one_package_can_object_to_the_whole():
    change = both(reviews=(approval("ada"), approval("bo"), objection("cy", False)))
    assert decision_on(change, (CORE, WEB), COMBINED).blockers == (
        ChangesRequested(("cy",)),
    )


def test_the_fewest_approvals_leave_the_author_out():
    rules = (CORE, WEB, ALL)
    assert decision_on(both(), rules, COMBINED).notes == (FewestApprovals(("lead",)),)
    (note,) = decision_on(both(author="lead"), rules, COMBINED).notes
    assert note == FewestApprovals(("ada", "bo"))


@pytest.mark.parametrize(
    "reviews, count",
    [
        (["ada"], 1),
        (["ada", "author", "outsider"], 1),
        (["ada", "ada[bot]"], 1),
        ([], 2),
        (["ada", "bo"], 0),
    ],
)
def test_approvals_are_counted_in_different_people(reviews, count):
    rule = Rule("Two", ("*",), ("ada", "author", "org/team"), None, approvals=2)
    evidence = Evidence(teams={"org/team": frozenset({"ada", "bo"})})
    blockers = decision_on(both(*reviews), (rule,), evidence=evidence).blockers
    assert [(type(b), b.count) for b in blockers] == [(MissingApproval, count)] * bool(
        count
    )


@pytest.mark.parametrize("people", ["[ada, ADA]", "[]"])
def test_a_rule_cannot_ask_for_more_people_than_it_lists(people):
    text = f"- name: a\n  patterns: a\n  approved_by: {people}\n  approvals: 2"
    (problem,) = read_rules(text.encode())[1]
    assert problem.line == 4 and "`approvals` is 2" in problem.message


def test_code_owners_hold_beside_the_rules():
    evidence = owned("* @ada @Bo\n/web/ @cy\n/web/b.js")
    assert decision_on(both("bo"), evidence=evidence).verdict is Verdict.MERGE
    (reason,) = decision_on(both("bo"), (CORE, WEB, ALL), evidence=evidence).blockers
    assert isinstance(reason, MissingApproval)
    decision = decision_on(both("cy"), evidence=evidence, force=True)
    assert decision.blockers == (MissingCodeOwner(("core/a.py",), ("ada", "Bo")),)


def test_a_code_owner_needs_write_access_and_is_not_the_author_or_an_app_of_that_name():
    reviews = (
        approval("ada", by_writer=False),
        approval("author"),
        approval("bo[bot]"),
    )
    change = pull(reviews=reviews, checks=(job("test", Outcome.PASSED),))
    (reason,) = decision_on(change, evidence=owned("* @ada @author @bo")).blockers
    assert reason == MissingCodeOwner(("core/a.py",), ("bo",), cannot_write=("ada",))


def test_no_smaller_set_of_people_would_do():
    rng, people = random.Random(0), tuple("abcdefg")

    def is_enough(chosen):
        return all(
            any(len(set(c.names) & set(chosen)) >= c.needed for c in need)
            for need in needs
        )

    for _ in range(300):
        needs = [
            [
                Approvers(
                    "", tuple(rng.sample(people, rng.randint(2, 3))), rng.randint(1, 2)
                )
                for _ in range(rng.randint(1, 2))
            ]
            for _ in range(rng.randint(1, 6))
        ]
        fewest = fewest_approvals(needs, {})
        assert is_enough(fewest)
        assert not any(map(is_enough, itertools.combinations(people, len(fewest) - 1)))


def test_one_person_can_stand_for_a_team_and_for_any_writer():
    needs = [
        [Approvers("", names)] for names in [("any writer",), ("org/a",), ("Ada",)]
    ]
    assert fewest_approvals(needs, {"org/a": frozenset({"ada"})}) == ("Ada",)
    assert fewest_approvals([[Approvers("", ("org/a",), 2)]], {}) == ("org/a", "org/a")
