"""`trunkwright explain`: prints the decision on a pull request, and changes nothing."""

import re
from collections.abc import Mapping
from contextlib import closing
from datetime import timedelta

from trunkwright import _checkout
from trunkwright._errors import TrunkwrightError, UsageError
from trunkwright.bot import _intents
from trunkwright.bot import _wording as say
from trunkwright.bot._bot import PENDING_LABEL, Bot
from trunkwright.bot._environment import connect, repository_at
from trunkwright.bot._judge import judge
from trunkwright.bot._policy import Request
from trunkwright.bot._visit import Visit
from trunkwright.forge._model import PullRequest
from trunkwright.forge._overview import read_overview


def _locate(environ: Mapping[str, str], text: str) -> tuple[str | None, int]:
    """The repository, unless GITHUB_REPOSITORY is to name it, and the number."""
    if match := re.fullmatch("#?([0-9]{1,9})", text):
        origin = None if environ.get("GITHUB_REPOSITORY") else _checkout.origin_url()
        return origin and repository_at(origin, environ), int(match[1])
    if match := re.match(r"https?://.*/pull/([0-9]{1,9})\b", text):
        return repository_at(text, environ), int(match[1])
    raise UsageError(f"{text!r} is not a pull request's number or URL")


def explain(environ: Mapping[str, str], pull_request: str) -> int:
    repository, number = _locate(environ, pull_request)
    with closing(connect(environ, repository)) as github:
        overview = read_overview(github, PENDING_LABEL, timedelta())
        with closing(Bot(github, overview.repository)) as bot:
            pulls = [t for t in bot.threads([number]) if isinstance(t, PullRequest)]
            if not pulls:
                name = github.access.repository
                raise TrunkwrightError(f"{name} has no pull request #{number}")
            print(_explanation(Visit(bot, pulls[0], bot.epoch)))
    return 0


def _explanation(visit: Visit) -> str:
    waiting = visit.ledger.waiting
    if waiting and (decision := _intents.review(visit, waiting, thorough=True)):
        order = visit.ledger.order(waiting.intent.command)
        return say.explanation(visit.pull, decision, order.requester if order else "?")
    return say.explanation(visit.pull, judge(visit, Request()), None)
