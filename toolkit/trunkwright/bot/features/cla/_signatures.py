"""Records a signature, one file a signer, and shows who has yet to give one."""

import json

from trunkwright.bot.commands import ReceivedCommand
from trunkwright.bot.context import (
    AddFile,
    Answer,
    PostNotice,
    PostStatus,
    ThreadContext,
    WithdrawNotice,
)
from trunkwright.bot.features.cla import _messages as messages
from trunkwright.bot.features.cla._commands import SignCla
from trunkwright.bot.merging import (
    CLA_CONTEXT,
    cla_status,
    signature_file,
    status_of,
    unsigned,
)
from trunkwright.bot.state import Marker
from trunkwright.settings import Cla

FORMAT_VERSION = 1
_NOTICE = "cla"


def _signature(received: ReceivedCommand, cla: Cla) -> str:
    signature = {
        "format": FORMAT_VERSION,
        "account_id": received.comment.author_id,
        "login": received.requester,
        "signed_at": received.comment.created_at.isoformat(),
        "document": cla.document,
        "document_version": cla.version,
        "comment": received.comment.url,
    }
    return json.dumps(signature, indent=2) + "\n"


def handle_sign_cla(
    context: ThreadContext, received: ReceivedCommand, command: SignCla
) -> None:
    cla, account_id = context.config.cla, received.comment.author_id
    if cla is None or account_id is None:
        refusal = messages.ONLY_PEOPLE_SIGN if cla else messages.NO_CLA
        return context.perform(Answer(received, refusal))
    signature = AddFile(
        cla.branch,
        f"{cla.folder}/{signature_file(account_id)}",
        _signature(received, cla),
        f"{received.requester} signs version {cla.version} of the CLA",
    )
    if denied := context.perform(signature):
        return context.perform(Answer(received, messages.not_signed(cla, denied)))
    context.perform(Answer(received, messages.signed(received.requester, cla)))


def post_cla_status(context: ThreadContext) -> None:
    cla, pull = context.config.cla, context.pull
    if not (cla and pull.is_open):
        return
    wanted, posted = cla_status(pull, cla), status_of(pull, CLA_CONTEXT)
    if not posted or (posted.outcome, posted.description) != (
        wanted.outcome,
        wanted.description,
    ):
        context.perform(PostStatus(wanted))


def remind_to_sign(context: ThreadContext) -> None:
    config, pull = context.config, context.pull
    if not config.cla:
        return
    if pull.is_open and (people := unsigned(pull, config.cla)):
        text = messages.please_sign(people, config.cla, config)
        context.perform(PostNotice(text, Marker(notice=_NOTICE)))
    else:
        context.perform(WithdrawNotice(_NOTICE))
