"""One pass of the bot over a repository: its settings, and look-ups worth keeping."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TypeVar, cast

from trunkwright import _paths
from trunkwright.bot.commands import CommentReader
from trunkwright.bot.context import Registry
from trunkwright.bot.reader._budget import Budget
from trunkwright.bot.reader._files import Adoption, BranchFiles
from trunkwright.bot.reader._subjects import (
    LiveBranches,
    LiveCi,
    LiveIssues,
    LivePeople,
    LiveStoredState,
)
from trunkwright.bot.state import (
    COMMAND_LIFETIME,
    Conversation,
)
from trunkwright.forge import (
    ACTIONS_ACCOUNT,
    Comment,
    Deletion,
    GitHub,
    Repository,
    Scope,
    Thread,
    ThreadSummary,
    snapshot_api,
)
from trunkwright.settings import (
    TRIAGE_ISSUE_LABELS,
    Config,
    Policy,
    Problem,
    read_rules,
)

_Cache = TypeVar("_Cache")
# How many threads one query reads in full.
BATCH = 10


class LiveRepository:
    """The `RepositoryReader` that asks GitHub."""

    def __init__(
        self,
        github: GitHub,
        facts: Repository,
        registry: Registry,
        is_last_try: bool = True,
        budget: Budget | None = None,
    ) -> None:
        self.github = github
        self.budget = budget or Budget(github)
        self.is_last_try = is_last_try
        self.summaries: Mapping[int, ThreadSummary] = {}
        self.name = github.access.repository
        self.git_url = github.access.git_url(self.name)
        self.commits_url = f"{github.access.server_url}/{self.name}/commit"
        self.default_branch, self.workflows = facts.default_branch, facts.workflows
        self.grammar = registry.grammar
        self._registry = registry
        self.config, self.config_problems = self.read_config(facts.config)
        viewer, cla = facts.viewer, self.config.cla
        if cla and viewer.name.endswith("[bot]"):  # It writes reverts, and cannot sign.
            cla = replace(cla, exempt=(*cla.exempt, viewer.name, viewer.email))
            self.config = replace(self.config, cla=cla)
        rules, rule_problems = read_rules(facts.rules)
        self.policy = Policy(
            self.config,
            rules,
            (*self.config_problems, *rule_problems),
            has_ci_workflows=bool(set(facts.workflows) - _paths.OWN_WORKFLOWS),
        )
        self.login = viewer.name
        self.has_actions_token = self.login == ACTIONS_ACCOUNT
        # Replies from before a change of token must still count as answers.
        self.accounts = (self.login, ACTIONS_ACCOUNT, *self.config.former_accounts)
        self.oldest_command = github.now - COMMAND_LIFETIME
        self._comment_reader = CommentReader(self.grammar, self.config.handles)
        self._adoption = Adoption(github, facts)
        self._caches: dict[type, object] = {}
        self.branches = LiveBranches(github, viewer, self.budget)
        self.files = BranchFiles(github, facts, self.branches.git)
        self.ci = LiveCi(
            github, self.default_branch, self.config, lambda: self.summaries
        )
        self.people = LivePeople(github, self.budget)
        self.issues = LiveIssues(github, registry.labels(self.config))
        self.stored = LiveStoredState(github, facts, self.config, self.scope)

    def close(self) -> None:
        self.branches.close()

    @property
    def now(self) -> datetime:
        return self.github.now

    @property
    def changes(self) -> int:
        """A count of the writes and the spells in git, during which others may write."""
        return self.github.writes + self.branches.git_uses

    @property
    def scope(self) -> Scope:
        config, cla = self.config, self.config.cla
        triage = TRIAGE_ISSUE_LABELS if config.triage else ()
        signatures = f"{cla.branch}:{cla.folder}" if cla else None
        return Scope(config.freeze_label, triage, signatures)

    def threads(self, numbers: Sequence[int]) -> list[Thread]:
        return snapshot_api.read_threads(
            self.github, numbers, self.scope, self.summaries
        )

    def conversation(
        self, comments: Iterable[Comment], deletions: Iterable[Deletion] = ()
    ) -> Conversation:
        conversation = Conversation(
            comments, deletions, self._comment_reader, self.accounts
        )
        for reply in conversation.replies[:1]:
            self._adoption.note_reply(reply.comment.created_at)
        return conversation

    def read_config(self, content: bytes | None) -> tuple[Config, list[Problem]]:
        return self._registry.read_config(content)

    def was_adopted(self, time: datetime) -> bool:
        return self._adoption.was_before(time)

    def cache(self, kind: type[_Cache]) -> _Cache:
        return cast(_Cache, self._caches.setdefault(kind, kind()))
