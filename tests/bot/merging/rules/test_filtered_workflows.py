"""Which mandatory checks are waited for, by the base's workflows, and which are optional."""

from datetime import timedelta

import pytest

from tests.support.bot.facts import decision_on, job, pull
from trunkwright.bot.merging.rules import Evidence, Verdict
from trunkwright.bot.merging.rules.reasons import (
    FailedChecks,
    FailedUnforceableChecks,
    FilterInDoubt,
    NoCheckYet,
)
from trunkwright.forge import Outcome, RecentChecks
from trunkwright.settings import Config, Rule, read_workflow

WEB_ONLY = "{pull_request: {paths: [web/**]}}"
STACKED = {"head_branch": "gh/a/1/head", "base": "gh/a/1/base"}


def workflow(on, name="Web", jobs="{build: {}}"):
    text = f"\ufeffname: {name}\r\non: {on}\r\njobs: {jobs}\r\n"
    return read_workflow(f"{name.lower()}.yml", text.encode())


def decision(*workflows, name="Web", config=None, age=timedelta.max, **changes):
    recent = RecentChecks(frozenset(), frozenset())
    evidence = Evidence(workflows=workflows, recent_checks=recent, head_age=age)
    rule = Rule("All", ("*",), ("any writer",), (name,))
    return decision_on(pull(**changes), (rule,), config, evidence)


@pytest.mark.parametrize(
    "on, changes, is_awaited",
    [
        (WEB_ONLY, {}, False),
        (WEB_ONLY, {"paths": ("a", "web/a")}, True),
        ("{pull_request_target: {paths: [web/**]}}", {}, False),
        ("{pull_request: {paths: ['**', '!core/**']}}", {}, False),
        ("{pull_request: {paths-ignore: [core/**]}}", {}, False),
        ("{pull_request: {paths-ignore: [core/**]}}", {"paths": ("core/a", "b")}, True),
        ("{pull_request: {branches: [release/*]}}", {}, False),
        ("{pull_request: {branches: [release/*]}}", {"base": "release/1"}, True),
        ("{pull_request: {branches-ignore: [main]}}", {}, False),
        ("{pull_request: {branches: [main], paths: [web/**]}}", {}, False),
        ("{pull_request: {branches: [main]}}", STACKED, True),
        ("{pull_request: {paths: [web/**]}, push: {tags: ['*']}}", {}, False),
        ("{pull_request: {paths: [web/**]}, push: {}}", {}, True),
        ("{pull_request: {paths: [web/**]}, push: {}}", {"is_fork": True}, False),
        ("{pull_request: {paths: [web/**]}, pull_request_review: {}}", {}, True),
        ("{push: {paths: [web/**]}}", {}, False),
        ("{push: {branches: [ci/*]}}", {}, True),
        ("pull_request", {}, True),
        ("schedule", {}, True),
    ],
)
def test_only_a_filter_excuses_a_mandatory_workflow(on, changes, is_awaited):
    assert bool(decision(workflow(on), **changes).waits) == is_awaited


@pytest.mark.parametrize(
    "on, paths, cause",
    [
        (WEB_ONLY, (".github/workflows/web.yml",), "edits it"),
        (WEB_ONLY, tuple(map(str, range(301))), "only 300 changed files"),
        ("{pull_request: {paths: ['[^a]']}}", ("a",), "does not document"),
        (
            "{pull_request: {paths: [b], paths-ignore: [a]}}",
            ("a",),
            "does not document",
        ),
    ],
)
def test_in_doubt_it_waits_and_says_why(on, paths, cause):
    reason = decision(workflow(on), paths=paths).waits[-1]
    assert isinstance(reason, FilterInDoubt) and cause in reason.cause


@pytest.mark.parametrize(
    "name, jobs",
    [
        ("Web / build (3.12)", "{build: {strategy: {matrix: {v: [3.12]}}}}"),
        ("Build on linux", "{build: {name: 'Build on ${{ matrix.os }}'}}"),
        ("Web / build / inner", "{build: {uses: ./other.yml}}"),
    ],
)
def test_a_name_that_is_completed_at_run_time_still_finds_its_workflow(name, jobs):
    assert decision(workflow(WEB_ONLY, jobs=jobs), name=name).verdict is Verdict.MERGE


@pytest.mark.parametrize("on", ["pull_request", "workflow_call"])
def test_a_name_that_another_workflow_may_report_is_waited_for(on):
    assert decision(workflow(WEB_ONLY), workflow(on, "Other"), name="build").waits


@pytest.mark.parametrize(
    "on, is_fork, is_awaited",
    [
        ("{push: {branches: [main]}}", False, False),
        ("{push: {tags: ['v*']}}", False, False),
        ("push", True, False),
        ("push", False, True),
    ],
)
def test_a_namesake_for_pushes_is_waited_for_only_if_it_starts(on, is_fork, is_awaited):
    both = (workflow(WEB_ONLY), workflow(on, "Web deploy"))
    assert bool(decision(*both, is_fork=is_fork).waits) == is_awaited


def test_an_unforceable_check_is_waited_for_whatever_its_filter():
    config = Config(unforceable_checks=("Web",))
    assert decision(workflow(WEB_ONLY), config=config).verdict is Verdict.WAIT


def test_with_no_check_at_all_it_gives_only_a_workflow_that_will_start_time_to():
    new = {"checks": (), "age": timedelta(seconds=5)}
    assert decision(workflow(WEB_ONLY), **new).verdict is Verdict.MERGE
    other = workflow("pull_request", "Other")
    assert decision(workflow(WEB_ONLY), other, **new).waits == (NoCheckYet(),)


def test_a_mandatory_or_unforceable_check_is_never_optional():
    checks = tuple(job(name, Outcome.FAILED) for name in ("a-test", "b-test", "c-test"))
    config = Config(optional_checks=("test",), unforceable_checks=("b-",))
    assert decision(name="a-", config=config, checks=checks).blockers == (
        FailedChecks(("CI / a-test",)),
        FailedUnforceableChecks(("CI / b-test",)),
    )


def test_an_optional_check_does_not_show_that_ci_has_started():
    config = Config(optional_checks=("test",))
    assert decision_on(pull(), config=config).waits == (NoCheckYet(),)
