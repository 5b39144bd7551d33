"""The core that decides every merge, and carries it out.

`_state` says where a merge stands, `_next` chooses its step from `rules`, `facts` reads
what that asks for, and `_act` takes the step. The rest of the bot imports only this file.
"""

from trunkwright.bot.merging._act import has_landed_after_all, resume_merge
from trunkwright.bot.merging._commands import MERGE_METHOD, Merge
from trunkwright.bot.merging._explanation import explain_merge, waiting_with_flags
from trunkwright.bot.merging._feature import MERGE, handle_edited
from trunkwright.bot.merging._rebase import (
    NotRebased,
    earlier_rebase,
    rebase,
    report_rebase,
)
from trunkwright.bot.merging.facts._bases import standing_on
from trunkwright.bot.merging.facts._branch_checks import is_green_on_trunk
from trunkwright.bot.merging.facts._failures import (
    diagnoses,
    failed_jobs,
    is_triage_settled,
    jobs_to_keep,
    read_failure_logs,
    reopen_triage,
)
from trunkwright.bot.merging.facts._history import home_of, landed_commit
from trunkwright.bot.merging.facts._reruns import flakes_of_run
from trunkwright.bot.merging.facts._reverts import (
    find_revert,
    is_undone_at,
    revert_claims,
)
from trunkwright.bot.merging.queue._feature import MERGE_QUEUE
from trunkwright.bot.merging.queue._hazards import hazards, publishing_hazard
from trunkwright.bot.merging.queue._messages import whole_queue
from trunkwright.bot.merging.queue._places import standing_of
from trunkwright.bot.merging.queue._workflows import (
    cannot_start,
    queue_workflows,
    sources_of,
    starts_on_push,
    wakes_the_bot,
)
from trunkwright.bot.merging.rules._approvals import by_code_owners
from trunkwright.bot.merging.rules._causes import Cause, Diagnosis
from trunkwright.bot.merging.rules._counted_checks import (
    checks_of,
    failures_seen,
    has_reported,
    is_optional,
    status_of,
)
from trunkwright.bot.merging.rules._decision import Evidence
from trunkwright.bot.merging.rules._expected_checks import FilterVerdicts, nearest_name
from trunkwright.bot.merging.rules._fewest_approvals import fewest_approvals
from trunkwright.bot.merging.rules._flows import (
    flow_action,
    last_ask,
    may_run,
    mentioned_flows,
    unstarted,
    wanted_flows,
    was_started,
    was_turned_down,
)
from trunkwright.bot.merging.rules._people import (
    may_cancel,
    only_writers_push,
    open_cancel,
    rebase_fault,
    unseen_fault,
)
from trunkwright.bot.merging.rules._progress import (
    awaited_runs,
    shows_news,
    summary_digest,
    surely_waits_for_ci,
    unseen_checks,
)
from trunkwright.bot.merging.rules._signers import (
    CLA_CONTEXT,
    cla_status,
    identity,
    signature_file,
    unsigned,
)
from trunkwright.bot.merging.rules.reasons._command import CommandChanged
from trunkwright.bot.merging.rules.reasons._pull_request import (
    BaseIsLeftOver,
    FaultySettings,
    label_kinds,
    not_open,
)
from trunkwright.bot.merging.rules.reasons._queue import LineUnreadable
from trunkwright.bot.merging.rules.reasons._reviews import Approvers

__all__ = [
    "Approvers",
    "BaseIsLeftOver",
    "CLA_CONTEXT",
    "Cause",
    "CommandChanged",
    "Diagnosis",
    "Evidence",
    "FaultySettings",
    "FilterVerdicts",
    "LineUnreadable",
    "MERGE",
    "MERGE_METHOD",
    "MERGE_QUEUE",
    "Merge",
    "NotRebased",
    "awaited_runs",
    "by_code_owners",
    "cannot_start",
    "checks_of",
    "cla_status",
    "diagnoses",
    "earlier_rebase",
    "explain_merge",
    "failed_jobs",
    "failures_seen",
    "fewest_approvals",
    "find_revert",
    "flakes_of_run",
    "flow_action",
    "handle_edited",
    "has_landed_after_all",
    "has_reported",
    "hazards",
    "home_of",
    "identity",
    "is_green_on_trunk",
    "is_optional",
    "is_triage_settled",
    "is_undone_at",
    "jobs_to_keep",
    "label_kinds",
    "landed_commit",
    "last_ask",
    "may_cancel",
    "may_run",
    "mentioned_flows",
    "nearest_name",
    "not_open",
    "only_writers_push",
    "open_cancel",
    "publishing_hazard",
    "queue_workflows",
    "read_failure_logs",
    "rebase",
    "rebase_fault",
    "reopen_triage",
    "report_rebase",
    "resume_merge",
    "revert_claims",
    "shows_news",
    "signature_file",
    "sources_of",
    "standing_of",
    "standing_on",
    "starts_on_push",
    "status_of",
    "summary_digest",
    "surely_waits_for_ci",
    "unseen_checks",
    "unseen_fault",
    "unsigned",
    "unstarted",
    "waiting_with_flags",
    "wakes_the_bot",
    "wanted_flows",
    "was_started",
    "was_turned_down",
    "whole_queue",
]
