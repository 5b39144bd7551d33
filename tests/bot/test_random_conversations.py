"""A few random conversations. `scripts/conversations` plays thousands."""

import itertools

import pytest

from tests.support.conversations import Conversation
from tests.support.monorepo_conversations import MonorepoConversation
from tests.support.queue_conversations import QueueConversation
from tests.support.trunk_conversations import TrunkConversation


@pytest.mark.parametrize(
    "kind, seed",
    [
        *itertools.product([Conversation, MonorepoConversation], range(20)),
        *itertools.product([QueueConversation], range(10)),
        *itertools.product([TrunkConversation], range(5)),
    ],
)
@pytest.mark.long(keep=1)
def test_nothing_lands_wrongly_nothing_is_lost_and_all_is_answered(repo, kind, seed):
    kind(repo, seed).play()


@pytest.mark.parametrize(
    "planted, finding",
    [
        ("trunkwright.bot.merging.rules._people.may_cancel", "cancelled"),
        ("trunkwright.bot.runtime._reconcile.resume_merge", "is lost"),
    ],
)
def test_a_conversation_notices_a_fault_planted_in_the_bot(
    repo, monkeypatch, planted, finding
):
    monkeypatch.setattr(planted, lambda *arguments, **options: None)
    conversation = Conversation(repo, 0)
    story = conversation.stories[0]
    story.verdicts["maintainer"] = (story.pr.approve(), story.head)
    conversation.say(story, "merge", by="maintainer")
    with pytest.raises(AssertionError, match=finding):
        if finding != "cancelled":
            conversation.run("schedule")
        else:
            conversation.say(story, "cancel", by="maintainer")
        for _ in range(2):
            conversation.finish(story, failures=0)
        repo.hub.clock.advance(hours=2)
        conversation.run("workflow_run")
        conversation.judge_the_end(story)
