"""The notice that counts the runs in which a command has failed."""

from trunkwright.bot.state._conversation import Conversation

MOST_FAILED_RUNS = 3
# The command's key follows.
RETRY_NOTICE = "retry "


def failed_runs(conversation: Conversation, key: str) -> int:
    notice = conversation.notice(RETRY_NOTICE + key)
    state = notice.marker.state if notice else None
    return int(state) if state and state.isdecimal() else 0
