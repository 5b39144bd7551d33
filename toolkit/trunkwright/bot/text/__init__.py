"""Markdown and log lines, in which users' text stays text."""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.bot.text import _github_refusals as github_refusals
    from trunkwright.bot.text import _rebase as rebase_messages
    from trunkwright.bot.text._escape import (
        bullets,
        code,
        commit,
        inert,
        link,
        log,
        log_error,
        mention,
        one_line,
        paragraphs,
        series,
        shell,
    )
    from trunkwright.bot.text._github_refusals import (
        HELD_CI,
        github_refused,
        in_the_way,
        push_denied,
    )
    from trunkwright.bot.text._markdown import (
        MOST_STEPS,
        command_lines,
        find_commands,
        has_markup,
        has_tag,
        may_have_tag,
        shown_lines,
        without_quoted_email,
    )
    from trunkwright.bot.text._rebase import (
        AUTHOR_MAY_NOT_PUSH,
        MAY_NOT_REBASE,
        NO_STABLE_BRANCH,
        not_rebased,
        shared_branch,
    )
    from trunkwright.bot.text._replies import (
        COMMIT_IS_GONE,
        NOT_LANDED,
        SEVERAL_COMMITS,
        WITH_OTHER_WORK,
        WRITERS_ONLY,
        already_reverted,
        came_with,
        conflict_by_hand,
        could_not,
        flow_held,
        flow_refused,
        flow_started,
        gave_up,
        no_such_branch,
        nothing_to_undo,
        rejected,
        who_asked,
        will_try_again,
    )
else:
    __getattr__ = import_on_demand(__name__)

__all__ = [
    "AUTHOR_MAY_NOT_PUSH",
    "COMMIT_IS_GONE",
    "HELD_CI",
    "MAY_NOT_REBASE",
    "MOST_STEPS",
    "NOT_LANDED",
    "NO_STABLE_BRANCH",
    "SEVERAL_COMMITS",
    "WITH_OTHER_WORK",
    "WRITERS_ONLY",
    "already_reverted",
    "bullets",
    "came_with",
    "code",
    "command_lines",
    "commit",
    "conflict_by_hand",
    "could_not",
    "find_commands",
    "flow_held",
    "flow_refused",
    "flow_started",
    "gave_up",
    "github_refusals",
    "github_refused",
    "has_markup",
    "has_tag",
    "in_the_way",
    "inert",
    "link",
    "log",
    "log_error",
    "may_have_tag",
    "mention",
    "no_such_branch",
    "not_rebased",
    "nothing_to_undo",
    "one_line",
    "paragraphs",
    "push_denied",
    "rebase_messages",
    "rejected",
    "series",
    "shared_branch",
    "shell",
    "shown_lines",
    "who_asked",
    "will_try_again",
    "without_quoted_email",
]
