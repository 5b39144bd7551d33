"""The built-in CLA: records signatures, and reports who has yet to sign."""

import json

from trunkwright.bot import _notice_wording as say
from trunkwright.bot import _signers
from trunkwright.bot._ledger import Order
from trunkwright.bot._policy import status_of
from trunkwright.bot._records import Record
from trunkwright.bot._visit import Visit
from trunkwright.forge._client import ForgeError
from trunkwright.forge._workspace import Denial, PushDenied
from trunkwright.settings._sections import Cla

FORMAT_VERSION = 1
_NOTICE = "cla"
_MOST_PUSHES = 5


def _signature(order: Order, cla: Cla) -> str:
    signature = {
        "format": FORMAT_VERSION,
        "account_id": order.comment.author_id,
        "login": order.requester,
        "signed_at": order.comment.created_at.isoformat(),
        "document": cla.document,
        "document_version": cla.version,
        "comment": order.comment.url,
    }
    return json.dumps(signature, indent=2) + "\n"


def _record(visit: Visit, order: Order, cla: Cla, account_id: int) -> PushDenied | None:
    """One file a signer, pushed with a lease: a signature never replaces another."""
    git, repository = visit.bot.workspace(), visit.bot.github.access.repository
    path = f"{cla.folder}/{_signers.file_name(account_id)}"
    message = f"{order.requester} signs version {cla.version} of the CLA"
    for _ in range(_MOST_PUSHES):
        tip = git.branch_tips(cla.branch).get(cla.branch)
        if tip and git.has_file(tip, path):
            return None
        commit = git.add_file(tip, path, _signature(order, cla), message)
        denied = git.push(repository, cla.branch, tip or "", commit)
        if denied is None or denied.cause is not Denial.MOVED:
            return denied
    raise ForgeError(f"{cla.branch} kept moving while a signature was being recorded")


def sign(visit: Visit, order: Order) -> None:
    cla, account_id = visit.bot.config.cla, order.comment.author_id
    if cla is None or account_id is None:
        return visit.answer(order, say.ONLY_PEOPLE_SIGN if cla else say.NO_CLA)
    if denied := _record(visit, order, cla, account_id):
        return visit.answer(order, say.not_signed(cla, denied))
    visit.answer(order, say.signed(order.requester, cla))
    visit.refresh()


def post_status(visit: Visit) -> None:
    cla, pull = visit.bot.config.cla, visit.pull
    if not (cla and pull.is_open):
        return
    wanted, posted = _signers.status(pull, cla), status_of(pull, _signers.CONTEXT)
    if not posted or (posted.outcome, posted.description) != (
        wanted.outcome,
        wanted.description,
    ):
        visit.bot.github.post_status(pull.head, wanted)
        visit.refresh()


def remind(visit: Visit) -> None:
    config, pull = visit.bot.config, visit.pull
    if not config.cla:
        return
    if pull.is_open and (people := _signers.unsigned(pull, config.cla)):
        text = say.please_sign(people, config.cla, config)
        visit.post_notice(text, Record(notice=_NOTICE))
    else:
        visit.withdraw_notice(_NOTICE)
