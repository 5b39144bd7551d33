"""All use of PyGithub and git, behind frozen dataclasses."""

from typing import TYPE_CHECKING

from trunkwright._on_demand import import_on_demand

if TYPE_CHECKING:
    from trunkwright.forge import _actions as actions_api
    from trunkwright.forge import _branches as branch_api
    from trunkwright.forge import _client as client
    from trunkwright.forge import _lookups as lookup_api
    from trunkwright.forge import _queries as queries
    from trunkwright.forge import _snapshots as snapshot_api
    from trunkwright.forge._client import PAGE, Json
    from trunkwright.forge._environment import (
        connect,
        read_event,
        repository_at,
        repository_here,
    )
    from trunkwright.forge._errors import Denial, ForgeError, PushDenied, Rejected
    from trunkwright.forge._git import Git, GitFailed
    from trunkwright.forge._github import GitHub
    from trunkwright.forge._model import (
        ACTIONS_ACCOUNT,
        DYNAMIC,
        RED_TRUNK_LABEL,
        TRUNKS_EVENTS,
        Artifact,
        BranchPull,
        BranchUse,
        Check,
        Comment,
        Commit,
        CommitCi,
        Deletion,
        Event,
        GithubQueueEvent,
        Issue,
        JobAttempt,
        LabelEvent,
        Landing,
        ListSizes,
        Outcome,
        Person,
        Protection,
        PullRequest,
        PullSummary,
        Push,
        QueueView,
        RecentChecks,
        Release,
        Repository,
        Rerun,
        Review,
        Scope,
        Source,
        Suggestion,
        Summary,
        Thread,
        ThreadSummary,
        TrunkCommit,
        TrunkScope,
        TrunkView,
        WorkflowRun,
        is_ghstack_branch,
        same_login,
        speaks_of_a_revert,
    )
    from trunkwright.forge._overview import (
        Overview,
        has_files,
        is_withheld,
        read_files,
        read_repository,
    )
    from trunkwright.forge._push import may_push, push, push_all
    from trunkwright.forge._queries import PULLS_FOR_A_POINT
    from trunkwright.forge._queue import read_view, view_query
    from trunkwright.forge._quota import Quota, RateLimited
    from trunkwright.forge._trunk import read_branch_runs, read_trunk, trunk_query
    from trunkwright.forge._workspace import Conflict, Workspace
else:
    __getattr__ = import_on_demand(__name__)

__all__ = [
    "ACTIONS_ACCOUNT",
    "Artifact",
    "BranchPull",
    "BranchUse",
    "Check",
    "Comment",
    "Commit",
    "CommitCi",
    "Conflict",
    "DYNAMIC",
    "Deletion",
    "Denial",
    "Event",
    "ForgeError",
    "Git",
    "GitFailed",
    "GitHub",
    "GithubQueueEvent",
    "Issue",
    "JobAttempt",
    "Json",
    "LabelEvent",
    "Landing",
    "ListSizes",
    "Outcome",
    "Overview",
    "PAGE",
    "PULLS_FOR_A_POINT",
    "Person",
    "Protection",
    "PullRequest",
    "PullSummary",
    "Push",
    "PushDenied",
    "QueueView",
    "Quota",
    "RED_TRUNK_LABEL",
    "RateLimited",
    "RecentChecks",
    "Rejected",
    "Release",
    "Repository",
    "Rerun",
    "Review",
    "Scope",
    "Source",
    "Suggestion",
    "Summary",
    "TRUNKS_EVENTS",
    "Thread",
    "ThreadSummary",
    "TrunkCommit",
    "TrunkScope",
    "TrunkView",
    "WorkflowRun",
    "Workspace",
    "actions_api",
    "branch_api",
    "client",
    "connect",
    "has_files",
    "is_ghstack_branch",
    "is_withheld",
    "lookup_api",
    "may_push",
    "push",
    "push_all",
    "queries",
    "read_branch_runs",
    "read_event",
    "read_files",
    "read_repository",
    "read_trunk",
    "read_view",
    "repository_at",
    "repository_here",
    "same_login",
    "snapshot_api",
    "speaks_of_a_revert",
    "trunk_query",
    "view_query",
]
