"""Keeps a failure with the command that met it, and gives up on one that keeps failing.

A failure that may pass is tried again by later runs, which count their tries in a
notice. One that cannot pass is answered at once.
"""

from collections.abc import Callable

from trunkwright._errors import TrunkwrightError
from trunkwright.bot.context import NotReady, PostNotice, WithdrawNotice
from trunkwright.bot.executor import StartOver
from trunkwright.bot.runtime._contexts import LiveThread
from trunkwright.bot.state import MOST_FAILED_RUNS, RETRY_NOTICE, Marker, failed_runs
from trunkwright.bot.text import log, will_try_again
from trunkwright.forge import ForgeError, GitFailed, RateLimited


def cause_of(error: Exception) -> str:
    is_foreseen = isinstance(error, TrunkwrightError)
    return str(error) if is_foreseen else f"{type(error).__name__}: {error}"


def _may_pass(error: Exception) -> bool:
    return isinstance(error, ForgeError) and not isinstance(error, GitFailed)


def note_failure(
    context: LiveThread,
    key: str,
    error: Exception,
    give_up: Callable[[str], None],
    is_patient: bool = False,
) -> None:
    """Record that a command failed, or hand `give_up` the cause.

    A patient command is never given up for a failure that may pass.
    """
    cause = context.repository.github.access.without_secrets(cause_of(error))
    runs = failed_runs(context.conversation, key) + 1
    if not _may_pass(error) or (runs >= MOST_FAILED_RUNS and not is_patient):
        return give_up(cause)
    context.stuck.add(key)
    context.budget.wants_retry = True
    if runs <= MOST_FAILED_RUNS:
        marker = Marker(notice=RETRY_NOTICE + key, state=str(runs))
        context.perform(
            PostNotice(will_try_again(f"{context.thread.url}#{key}", cause), marker)
        )
    if runs < MOST_FAILED_RUNS and not isinstance(error, NotReady):
        context.failures.append(cause)
    else:
        log(f"#{context.thread.number} still fails, as its thread says: {cause}")


def try_command(
    context: LiveThread,
    key: str,
    action: Callable[[], None],
    give_up: Callable[[str], None],
    is_patient: bool = False,
) -> None:
    try:
        action()
    except (StartOver, RateLimited):
        raise
    except Exception as error:
        if not (context.repository.is_last_try or isinstance(error, NotReady)):
            raise
        # The request that failed may have been the reply, and may have taken effect.
        replies = len(context.conversation.replies)
        context.executor.read_again()
        new = (reply.marker for reply in context.conversation.replies[replies:])
        if not any(key in (*r.answers, r.ends) or r.settles(key) for r in new):
            note_failure(context, key, error, give_up, is_patient)


def withdraw_retry_notices(context: LiveThread) -> None:
    """Withdraw the notices of the commands that have since gone through, or were given up."""
    open_keys = {
        received.key
        for received in context.conversation.unanswered(
            context.repository.oldest_command
        )
    }
    for reply in context.conversation.replies:
        kind = reply.marker.notice or ""
        key = kind.removeprefix(RETRY_NOTICE)
        if key != kind and key not in context.stuck | open_keys:
            context.perform(WithdrawNotice(kind))
