"""What would become of a merge now, for the status comment and for `explain`."""

from dataclasses import dataclass, replace

from trunkwright.bot.context import ThreadContext
from trunkwright.bot.merging import _messages as messages
from trunkwright.bot.merging._next import review
from trunkwright.bot.merging._state import read_back, state_of
from trunkwright.bot.merging.facts import with_facts
from trunkwright.bot.merging.rules import Decision, Facts, Request, judge, with_place
from trunkwright.bot.merging.rules.reasons import RestOfStackNotJudged
from trunkwright.bot.state import WaitingMerge
from trunkwright.forge import PullRequest
from trunkwright.settings import Config

JSON_FORMAT_VERSION = 1


@dataclass(frozen=True)
class Explanation:
    pull: PullRequest
    decision: Decision
    # Who asked for the waiting merge. None where it is about a writer's plain one.
    requester: str | None

    def text(self, config: Config) -> str:
        return messages.explanation(self.pull, self.decision, self.requester, config)

    def as_json(self, config: Config) -> dict[str, object]:
        decision = self.decision
        return {
            "format": JSON_FORMAT_VERSION,
            "pull_request": self.pull.number,
            "head": self.pull.head,
            "requester": self.requester,
            "verdict": decision.verdict.name.lower(),
            "rule": decision.rule and decision.rule.name,
            "rules": [rule.name for rule in decision.rules],
            "approvers": decision.approvers,
            "blockers": [reason.as_json(config) for reason in decision.blockers],
            "waits": [reason.as_json(config) for reason in decision.waits],
            "notes": [reason.as_json(config) for reason in decision.notes],
        }


def waiting_with_flags(context: ThreadContext) -> WaitingMerge | None:
    """Return the waiting merge, if it does not stop at everything that a plain one would."""
    waiting = context.conversation.waiting
    attempt = waiting and read_back(context.conversation, waiting)
    flags = attempt and {attempt.merge.force, attempt.merge.ignore, attempt.merge.auto}
    return None if flags == {None} else waiting


def _explain(facts: Facts, waiting: WaitingMerge | None) -> Explanation:
    pull = facts.pull
    if waiting:
        decision = with_place(facts, review(state_of(facts, waiting), facts))
        return Explanation(pull, decision, waiting.asked_by(facts.conversation) or "?")
    decision = with_place(facts, judge(facts, Request()))
    if pull.is_stacked:
        decision = replace(decision, notes=(*decision.notes, RestOfStackNotJudged()))
    return Explanation(pull, decision, None)


def explain_merge(context: ThreadContext, waiting: WaitingMerge | None) -> Explanation:
    """Return the decision on the waiting merge, or else on a writer's plain `merge`."""
    return with_facts(context, lambda facts: _explain(facts, waiting))
