"""The command `rebase`."""

from dataclasses import dataclass

from trunkwright.bot.commands import BareWord, Command, Option, ReceivedCommand, Syntax
from trunkwright.bot.context import (
    Answer,
    AwaitNewHead,
    CommandHandler,
    Feature,
    ThreadContext,
)
from trunkwright.bot.merging import (
    NotRebased,
    earlier_rebase,
    rebase,
    rebase_fault,
    report_rebase,
    unseen_fault,
)
from trunkwright.bot.text import NO_STABLE_BRANCH


@dataclass(frozen=True)
class Rebase(Command):
    branch: str | None = None
    stable: str | None = None


REBASE_SYNTAX = Syntax(
    "rebase",
    Rebase,
    "Rebase onto the stable branch, or onto the base where that is missing or behind."
    " For the author or a writer.",
    (
        Option(
            "branch",
            ("-b", "--branch"),
            "Rebase onto this branch.",
            "BRANCH",
            bare_word=BareWord.LAST,
        ),
        Option("stable", ("-s", "--stable"), "Rebase onto the stable branch."),
    ),
    exclusive=2,
)


def handle_rebase(
    context: ThreadContext, received: ReceivedCommand, command: Rebase
) -> None:
    asked = command.branch
    try:
        if fault := rebase_fault(context, received, context.repository.default_branch):
            raise NotRebased(fault)
        if context.pull.head_repository and (fault := unseen_fault(context, received)):
            raise NotRebased(fault)
        if command.stable is not None and not (asked := context.config.stable_branch):
            raise NotRebased(NO_STABLE_BRANCH)
        done = rebase(context, received, asked, to_land=False)
        if done.old == done.new:
            done = earlier_rebase(context, received) or done
        text = report_rebase(context, done)
        # A merge that waits on the old head should be cancelled now, not at the sweep.
        if context.conversation.waiting and done.old != done.new:
            context.perform(AwaitNewHead(done.old))
    except NotRebased as refusal:
        text = str(refusal)
    context.perform(Answer(received, text))


REBASE = Feature(commands=(CommandHandler(REBASE_SYNTAX, handle_rebase),))
