"""Every read that a merge needs beyond its snapshot, from the API and from git."""

from trunkwright.bot.merging.facts._bases import standing_on
from trunkwright.bot.merging.facts._branch_checks import (
    branch_demands,
    branch_evidence,
    diagnose_on_trunk,
    is_green_on_trunk,
    is_the_bot,
    is_trunk_ci,
    judge_on_trunk,
    workflows_for,
)
from trunkwright.bot.merging.facts._failures import (
    MOST_LOGS,
    diagnoses,
    failed_jobs,
    give_up_retrying,
    is_triage_settled,
    jobs_to_keep,
    read_failure_logs,
    reopen_triage,
)
from trunkwright.bot.merging.facts._history import home_of, landed_commit, named_pulls
from trunkwright.bot.merging.facts._jobs import (
    failed_attempts,
    failures_of,
    flakes_of_run,
    has_timed_out,
    read_failed_job,
    telling_line,
)
from trunkwright.bot.merging.facts._read import look_up, read_facts, with_facts
from trunkwright.bot.merging.facts._reverts import (
    find_revert,
    is_undone_at,
    revert_claims,
    revert_trailers,
)
from trunkwright.bot.merging.facts._stacks import (
    StackReading,
    forget_stack,
    landed_stack,
    read_stack,
    stack_to_land,
    trunk_and_orig,
)

__all__ = [
    "MOST_LOGS",
    "StackReading",
    "branch_demands",
    "branch_evidence",
    "diagnose_on_trunk",
    "diagnoses",
    "failed_attempts",
    "failed_jobs",
    "failures_of",
    "find_revert",
    "flakes_of_run",
    "forget_stack",
    "give_up_retrying",
    "has_timed_out",
    "home_of",
    "is_green_on_trunk",
    "is_the_bot",
    "is_triage_settled",
    "is_trunk_ci",
    "is_undone_at",
    "jobs_to_keep",
    "judge_on_trunk",
    "landed_commit",
    "landed_stack",
    "look_up",
    "named_pulls",
    "read_facts",
    "read_failed_job",
    "read_failure_logs",
    "read_stack",
    "reopen_triage",
    "revert_claims",
    "revert_trailers",
    "stack_to_land",
    "standing_on",
    "telling_line",
    "trunk_and_orig",
    "with_facts",
    "workflows_for",
]
