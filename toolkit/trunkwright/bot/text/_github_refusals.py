"""What to do about each of GitHub's own refusals, going by its wording."""

import re

from trunkwright import _paths
from trunkwright.bot.text._escape import code
from trunkwright.forge import Denial, PushDenied

QUEUE = (
    "The branch requires GitHub's merge queue. The bot can join that with an App token or"
    " a PAT, but not with GITHUB_TOKEN, whose entries start no CI, and not for `merge -f`."
    ' Press "Merge when ready", or give the bot such a token.'
)
SIGNATURES = (
    "The branch requires signed commits, and the bot cannot sign those that it makes in a"
    " rebase, a stack, a revert or a backport. Sign the commits yourself, with"
    " `git rebase --force-rebase --gpg-sign` and a force-push, or run the bot with an App"
    " that may bypass that rule."
)
LAST_PUSH = (
    "The branch requires an approval of the latest push, from somebody other than who"
    " pushed it. A rebase by the bot is a push by the bot's account, which for a PAT is"
    " its owner's. Ask for a new approval."
)
METHOD = (
    "Allow that method in the repository's settings and rulesets, or change"
    f" `merge_method` in {code(_paths.CONFIG)}."
)
REQUIRED_CHECKS = (
    "What GitHub itself requires cannot be forced with GITHUB_TOKEN. Either require"
    f" checks only in {code(_paths.RULES)} and take them out of the branch's ruleset or"
    " protection, or run the bot with an App that may bypass the ruleset."
)
UP_TO_DATE = "The branch must be up to date with its base, which `merge -r` sees to."
_REMEDIES = {
    "merge queue": QUEUE,
    "(verified|valid) signatures|signed commits": SIGNATURES,
    "last pusher|(most recent|latest|last) (reviewable )?push|other than": LAST_PUSH,
    "refusing to allow": (
        "The bot's token may not change workflow files, and GITHUB_TOKEN never may. Merge"
        " this one by hand, or give the bot an App token with the Workflows permission or"
        " a PAT with the `workflow` scope."
    ),
    "(merges|commits) are not allowed|not contain merge commits": METHOD,
    "not accessible": "The bot's token needs write access to contents.",
    "approving review|code owner": (
        "The branch requires more approvals than the merge rules do. Ask for a review."
    ),
    "conversation|comments must be resolved": "Resolve the open review conversations.",
    "out of date|up to date": UP_TO_DATE,
    "status check": REQUIRED_CHECKS,
}
# What the bot says where its push leaves CI waiting for approval.
HELD_CI = (
    "GitHub holds CI after a push by GITHUB_TOKEN."
    " A writer must approve the runs on the Checks tab. With an App token or a PAT,"
    " they start at once."
)
_TURNED_DOWN = "GitHub turned the push down. `trunkwright doctor` checks the rules."
_DENIALS = {
    Denial.MOVED: "Somebody pushed to the branch meanwhile. Ask again.",
    Denial.WORKFLOWS: (
        "That brings in changes to workflow files, which the bot's token may not"
        " push; GITHUB_TOKEN never may. A PAT with the `workflow` scope can, and so can"
        " an App with the Workflows permission where it is installed."
    ),
    Denial.UNSIGNED: SIGNATURES,
    Denial.NO_ACCESS: (
        "The bot's token may not push to that repository. A writer's PAT can push to a"
        " fork that allows edits by maintainers."
    ),
    Denial.RULE: _TURNED_DOWN,
    Denial.OTHER: _TURNED_DOWN,
}


def github_refused(message: str) -> str:
    """Return GitHub's refusal with each remedy that fits, since a ruleset lists all
    that is wrong.
    """
    remedies = [
        remedy
        for wording, remedy in _REMEDIES.items()
        if re.search(wording, message, re.IGNORECASE)
    ]
    unknown = "Run `trunkwright doctor` to find the rule that is in the way."
    quote = f"GitHub refused the merge: {code(message, 1000)}."
    return " ".join((quote, *(remedies or [unknown])))


def in_the_way(branch: str) -> str:
    """Say that a branch's name keeps the bot from making one of its own."""
    return (
        f"Git allows no branch `a/b` beside a branch `a`, so the branch {code(branch)} keeps"
        " the bot from making one of its own. Rename it or delete it."
    )


def push_denied(denied: PushDenied) -> str:
    """Say why a push was denied, and what to do about it."""
    if denied.cause is Denial.IN_THE_WAY:
        return in_the_way(denied.message)
    said = "" if denied.cause is Denial.MOVED else f" Git said: {code(denied.message)}."
    return _DENIALS[denied.cause] + said
