"""With `lanes`, changes to unrelated packages do not wait for each other."""

import pytest

from tests.support.queue_ci import WORKFLOW, QueueCi

PACKAGES = """packages:
  core: {paths: [core*, broken-core]}
  web: {paths: [web*], depends_on: [core]}
  docs: {paths: [docs*]}
"""


@pytest.fixture
def ci(repo):
    ci = QueueCi(repo)
    repo.configure(f"queue: {{checks: [CI / test], lanes: true}}\n{PACKAGES}")
    return ci


def test_a_red_package_holds_up_no_other(repo, ci):
    _, web, docs = ci.line("broken-core", "web", "docs")
    assert ci.testing == [[1], [1, 2], [3]]
    ci.round()
    assert ci.landed == [docs.number]
    ci.settle()
    assert ci.landed == [docs.number, web.number]
    ci.assert_at_rest()


def test_a_landing_in_one_lane_does_not_void_another(repo, ci):
    core, docs = ci.line("core", "docs")
    ci.finish(ci.run_of(docs))
    repo.deliver()
    ci.settle()
    assert ci.landed == [2, 1] and len(ci.all_runs) == 2
    ci.assert_at_rest()


def test_a_push_from_outside_voids_every_lane(repo, ci):
    ci.line("core", "docs")
    repo.commit({"outside": ""})
    ci.settle()
    assert len(ci.all_runs) == 4 and sorted(ci.landed) == [1, 2]


def test_a_file_of_no_package_is_tested_with_everything_ahead_of_it(repo, ci):
    core, docs, shared, later = ci.line("core", "docs", "Makefile", "docs-2")
    assert ci.testing == [[1], [2]]
    ci.settle()
    assert ci.landed[2:] == [shared.number, later.number]
    assert ci.tree(repo.tip()) in ci.passed_trees


@pytest.mark.long(keep=1)
@pytest.mark.parametrize("has_lanes", [True, False])
def test_only_with_lanes_do_a_workflows_filters_apply(repo, ci, has_lanes):
    triggers = "{pull_request: {paths: ['web*']}, workflow_dispatch: {}}"
    web = WORKFLOW.replace("[pull_request, workflow_dispatch]", triggers)
    repo.commit({".github/workflows/web.yml": web.replace("CI", "Web")})
    repo.configure(f"queue: {{checks: [CI, Web], lanes: {has_lanes}}}\n{PACKAGES}")
    (pr,) = ci.line("docs")
    assert len(ci.running) == (1 if has_lanes else 2)
    ci.settle()
    assert pr.merged
