"""What `init`, `init --upgrade` and `check` do for the trunk watch."""

from tests.adopt.test_init import lint_workflows
from tests.support.adopt.files import CONFIG, contents, edit
from tests.support.programs import write
from trunkwright._cli import main
from trunkwright.bot.features import FEATURES
from trunkwright.bot.merging import wakes_the_bot
from trunkwright.settings import read_workflow

FILE = ".github/workflows/ci.yml"
CI = """\
name: CI
on: [push, pull_request, workflow_dispatch]
permissions: {}
jobs:
  test:
    name: test
    runs-on: ubuntu-latest
    steps: [run: make test]
"""
# As release 0.1 wrote it.
QUEUES_JOB = """\
  wake-trunkwright:
    needs: ["test"]
    if: always() && github.event_name == 'workflow_dispatch' && startsWith(github.ref, 'refs/heads/trunkwright/queue/')
    runs-on: my-own
"""


def wakes_from_trunk(checkout):
    workflow = read_workflow("ci.yml", (checkout / FILE).read_bytes())
    return wakes_the_bot(
        workflow, "main", "trunkwright/search/a", "trunkwright/queue/a"
    )


def test_the_first_init_turns_it_on_and_only_adds_a_job(checkout, capsys):
    publishing = CI.replace("CI", "Publish").replace("make test", "npm publish")
    write(checkout, {FILE: CI, ".github/workflows/publish.yml": publishing})
    assert main(["init", "--health"]) == 0
    assert "+  wake-trunkwright:" in capsys.readouterr().out
    config = FEATURES.read_config((checkout / CONFIG).read_bytes())[0]
    assert config.watch_trunk and not config.watch_trunk.revert
    assert (checkout / FILE).read_text().startswith(CI) and wakes_from_trunk(checkout)
    assert (checkout / ".github/workflows/publish.yml").read_text() == publishing
    assert main(["check"]) == 0 and "warning" not in capsys.readouterr().out
    lint_workflows(checkout, ".github/workflows/trunkwright-health.yml")
    write(checkout, {FILE: CI})
    before = contents(checkout)
    assert main(["init"]) == 0 and contents(checkout) == before


def test_an_upgrade_renews_the_queues_job_once_trunk_is_watched(checkout, capsys):
    write(checkout, {FILE: CI + QUEUES_JOB, CONFIG: "trunk_workflows: [ci.yml]\n"})
    assert main(["init"]) == main(["init", "--upgrade"]) == 0 and not wakes_from_trunk(
        checkout
    )
    edit(checkout / CONFIG, "trunk_workflows", "watch_trunk: true\ntrunk_workflows")
    assert main(["check"]) == 0 and "to run on trunk too" in capsys.readouterr().out
    assert main(["init", "--upgrade"]) == 0 and wakes_from_trunk(checkout)
    assert (checkout / FILE).read_text().endswith("\n    runs-on: my-own\n")


def test_an_upgrade_has_the_job_wait_for_a_new_one(checkout):
    write(checkout, {FILE: CI})
    main(["init"])
    edit(checkout / FILE, "jobs:\n", "jobs:\n  lint: {runs-on: x}\n")
    assert not wakes_from_trunk(checkout)
    assert main(["init", "--upgrade"]) == 0 and wakes_from_trunk(checkout)
