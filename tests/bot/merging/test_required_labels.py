"""Who can end a pending merge by changing its labels."""

import pytest

from tests.support.bot.helpers import WORKFLOW
from tests.support.stacks import landings, open_stack

LABEL = "topic: not user facing"


@pytest.fixture
def labelled(repo):
    repo.commit({".github/workflows/cuda.yml": WORKFLOW})
    repo.configure("require_release_labels: true\nciflow: {cuda: cuda.yml}")
    repo.set_role("triager", "triage")
    repo.create_labels("bug")
    pr = repo.open_pr(checks={"test": "pending"})
    pr.label(LABEL, "bug")
    pr.comment("@bot merge", "maintainer")
    return pr


def test_a_passer_by_cannot_take_off_a_label_that_the_merge_needs(labelled):
    reply = labelled.comment(f'@bot unlabel bug "{LABEL}"', "stranger")
    assert "Removed `bug`." in reply and "waiting merge needs" in reply
    assert "Merged" in labelled.finish_check("test")


def test_triage_access_cannot_end_or_stall_a_merge_by_a_label(labelled):
    labelled.unlabel(LABEL, "triager"), labelled.label("ciflow/cuda", by="triager")
    labelled.unlabel("merge pending", "triager")
    assert "cancelled" not in labelled.settle()
    assert "Merged" in labelled.finish_check("test")
    assert labelled.landed.trailers("Label") == ["bug", LABEL]


@pytest.mark.parametrize(
    "way", ["by hand", "by command", "by hand, as the PAT's owner"]
)
def test_somebody_who_may_cancel_can_end_a_merge_by_a_label(repo, labelled, way):
    if way.endswith("owner"):
        repo.use_pat()
    (
        labelled.write(f'@bot unlabel "{LABEL}"')
        if way == "by command"
        else labelled.unlabel(LABEL)
    )
    assert "is cancelled" in labelled.finish_check("test")


def test_a_passer_by_cannot_end_a_stacks_merge_from_below(repo):
    repo.configure("require_release_labels: true")
    stack = bottom, top = open_stack(repo, green=False)
    for pr in stack:
        pr.label(LABEL)
    top.comment("@bot merge")
    comment = bottom.write(f'@bot unlabel "{LABEL}"', "stranger")
    bottom.settle(), bottom.delete(comment, "stranger")
    for pr in stack:
        pr.finish_check("test")
    assert landings(repo, stack) == [1, 2]
