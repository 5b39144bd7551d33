"""Who may end a merge, and whose word reaches an outsider's head."""

from trunkwright.bot.commands._comment_reader import ReceivedCommand
from trunkwright.bot.context._contexts import ThreadContext
from trunkwright.bot.merging.rules.reasons._command import HEAD_IS_UNDATED, HeadIsNewer
from trunkwright.forge._model import same_login


def may_cancel(
    context: ThreadContext, login: str | None, requester: str | None
) -> bool:
    """`requester` asked for the merge."""
    is_owner = any(same_login(login, o) for o in (context.thread.author, requester))
    return is_owner or bool(login and context.can_write(login))


def only_writers_push(context: ThreadContext) -> bool:
    # A writer can open a pull request from anybody's fork.
    pull = context.pull
    owner = (pull.head_repository or "").partition("/")[0]
    is_own = not pull.is_fork or same_login(owner, pull.author)
    return bool(is_own and pull.author and context.can_write(pull.author))


def unseen_fault(context: ThreadContext, received: ReceivedCommand) -> str | None:
    """Why a writer's command must not start CI on a head that they may not have seen."""
    pull, written = context.pull, received.comment.created_at
    if same_login(received.requester, pull.author) or only_writers_push(context):
        return None
    since = [push for push in context.head_pushes() if push.at >= written]
    if since and all(context.conversation.is_bot(push.actor) for push in since):
        return None
    if not (arrived := context.head_arrival()):
        return f"{HEAD_IS_UNDATED} Give the command again once a check has started."
    return None if arrived < written else HeadIsNewer(pull.head).text(context.config)
