"""How markers spell a completed action. Respelt, it would be done a second time."""

import json
import re

from tests.support.bot.helpers import REVERT, WORKFLOW
from tests.support.sandbox.model import Ruleset
from tests.support.stacks import open_stack
from trunkwright.bot.state import Marker, read_marker


def completed_actions(pr):
    """As they are stored, without the bot's own reader."""
    markers = (
        re.match("<!-- trunkwright:v1 (.*) -->", c.body) for c in pr.bot_comments
    )
    return [d for marker in markers for d in json.loads(marker[1]).get("deeds", ())]


def test_completed_actions_keep_their_field_in_the_marker():
    line = '<!-- trunkwright:v1 {"deeds":["cc a","labelled reverted"]} -->'
    marker = Marker(completed_actions=("cc a", "labelled reverted"))
    assert read_marker(line) == marker and marker.render() == line


def test_actions_of_ci_on_demand_keep_their_stored_spelling(repo):
    repo.commit({".github/workflows/cuda.yml": WORKFLOW})
    repo.configure("ciflow: {cuda: {workflow: cuda.yml, tags: cuda}, slow: slow.yml}")
    pr = repo.open_pr(by="stranger", title="[cuda]")
    repo.sweep()
    asked = pr.write("@bot label ciflow/cuda ciflow/slow", by="maintainer")
    pr.settle()
    pr.status("ciflow/cuda", "failure")
    rerun = pr.write("@bot rerun")
    pr.settle()
    assert completed_actions(pr) == [
        f"held ciflow/cuda {pr.head}",
        f"started ciflow/cuda {pr.head}",
        f"refused ciflow/slow {pr.head} {int(asked.created_at.timestamp())}",
        f"rerun ciflow/cuda {pr.head} issuecomment-{rerun.id}",
    ]


def test_a_cc_a_backport_and_a_stacks_landing_keep_their_stored_spelling(repo):
    repo.configure("labels: {core: {paths: part_1.py, cc: An-Owner}}")
    repo.set_branch("release", repo.tip())
    bottom, top = open_stack(repo)
    command = bottom.write("@bot cherry-pick --onto release")
    top.comment("@bot merge")
    assert completed_actions(bottom) == [
        "cc an-owner",
        f"landed {repo.log()[1].sha}",
        f"settled issuecomment-{command.id}",
    ]


def test_a_landed_revert_keeps_its_stored_spelling(repo):
    pr = repo.landed_pr()
    repo.state.rulesets["main"] = Ruleset()
    pr.comment(REVERT)
    revert = repo.pull(2)
    revert.approve()
    revert.comment('@bot merge -f "trunk is red"')
    assert completed_actions(revert) == ["labelled reverted"]
