"""What the base's workflows say of checks that have not reported: which will, and which not."""

import difflib
from collections.abc import Collection, Sequence

from trunkwright.bot.merging.rules._decision import Evidence
from trunkwright.bot.merging.rules.reasons import FilterInDoubt, UnknownCheckName
from trunkwright.bot.text import code
from trunkwright.forge import PullRequest
from trunkwright.settings import PULL_EVENTS, SlowFilter, UnclearPattern, Workflow

# Enterprise Server's filters look at no more. github.com's look at ten times as many.
MOST_FILTERED_FILES = 300
# Their runs count as checks, and no filter of theirs can be judged.
_OTHER_EVENTS = ("pull_request_review", "deployment", "deployment_status")


class FilterVerdicts:
    """Tells which workflows' filters let one pull request through.

    `paths` holds both ends of its renames.
    """

    def __init__(
        self,
        pull: PullRequest,
        paths: Sequence[str],
        paths_below: Collection[str],
        evidence: Evidence,
    ) -> None:
        self._pull, self._paths, self._evidence = pull, paths, evidence
        self._edited = {*paths, *paths_below}

    def _starts(self, workflow: Workflow) -> bool:
        """Return whether the pull request passes its filters, or raise `UnclearPattern`."""
        pull, triggers = self._pull, workflow.triggers
        events = [event for event in PULL_EVENTS if event in triggers]
        # A stack's base is not where it lands, so that filter must not excuse it.
        if any(
            (pull.is_stacked or workflow.takes_branch(event, pull.base))
            and workflow.takes_paths(event, self._paths)
            for event in events
        ):
            return True
        if "push" not in triggers:
            return False
        # The author names the branch, and must not dodge a workflow by that alone.
        is_pushed = not events or (
            not pull.is_fork and workflow.takes_branch("push", pull.head_branch)
        )
        return is_pushed and workflow.takes_paths("push", self._paths)

    def _may_start(self, workflow: Workflow) -> bool:
        try:
            return self._starts(workflow)
        except UnclearPattern:
            return True

    def any_may_start(self) -> bool:
        return any(map(self._may_start, self._evidence.workflows))

    def _sources(self, name: str) -> list[Workflow]:
        """Return the workflows that could give a pull request a check with that name."""
        events = {*PULL_EVENTS, "push", *_OTHER_EVENTS}
        sources = [
            workflow
            for workflow in self._evidence.workflows
            if events & workflow.triggers.keys() and workflow.has_check(name)
        ]
        # The workflow that deploys from trunk often has the name of the one that checks.
        if any(
            w.is_named_by(name) and w.triggers.keys() & PULL_EVENTS for w in sources
        ):
            return [w for w in sources if not self._is_for_other_pushes(w)]
        return sources

    def _is_for_other_pushes(self, workflow: Workflow) -> bool:
        pull = self._pull
        if workflow.triggers.keys() & {*PULL_EVENTS, *_OTHER_EVENTS}:
            return False
        try:
            return pull.is_fork or not workflow.takes_branch("push", pull.head_branch)
        except UnclearPattern:
            return False

    def _is_filtered(self, workflow: Workflow) -> bool:
        has_other = any(event in workflow.triggers for event in _OTHER_EVENTS)
        return not (has_other or self._may_start(workflow))

    def doubt_about(self, name: str) -> FilterInDoubt | None:
        for workflow in self._sources(name):
            filters = [e for e in (*PULL_EVENTS, "push") if e in workflow.triggers]
            filters_paths = any(map(workflow.filters_paths, filters))
            try:
                starts = self._starts(workflow)
            except UnclearPattern as error:
                pattern = code(str(error))
                cause = (
                    f"the filter {pattern} took too long to match"
                    if isinstance(error, SlowFilter)
                    else f"GitHub does not document what the filter {pattern} means"
                )
                return FilterInDoubt(name, workflow.file, cause)
            if workflow.path in self._edited and (filters_paths or not starts):
                return FilterInDoubt(name, workflow.file, "this pull request edits it")
            if filters_paths and len(self._pull.paths) > MOST_FILTERED_FILES:
                cause = f"GitHub may look at only {MOST_FILTERED_FILES} changed files"
                return FilterInDoubt(name, workflow.file, cause)
        return None

    def only_filtered_workflows_have(self, name: str) -> bool:
        sources = self._sources(name)
        # A called workflow's jobs report under the name of whichever called it.
        may_be_called = not self.names_a_workflow(name) and any(
            "workflow_call" in workflow.triggers and workflow.has_check(name)
            for workflow in self._evidence.workflows
        )
        return (
            bool(sources)
            and all(map(self._is_filtered, sources))
            and not (may_be_called or self.doubt_about(name))
        )

    def names_a_workflow(self, name: str) -> bool:
        """Return whether the name is a workflow's.

        If not, it may mean a check of some other CI.
        """
        return any(workflow.is_named_by(name) for workflow in self._sources(name))

    def rules_out(self, name: str) -> bool:
        if not self.only_filtered_workflows_have(name):
            return False
        recent = self._evidence.recent_checks
        return self.names_a_workflow(name) or (
            recent is not None and not any(name in other for other in recent.outside)
        )

    def is_in_a_workflow(self, name: str) -> bool:
        return any(w.has_check(name) or w.problems for w in self._evidence.workflows)

    def unknown_name(self, name: str) -> UnknownCheckName | None:
        """Return a note if no check has had this name.

        It blocks nothing, since new CI may yet report.
        """
        recent = self._evidence.recent_checks
        if recent is None or self.is_in_a_workflow(name):
            return None
        seen = {*recent.outside, *recent.jobs, *(c.name for c in self._pull.checks)}
        if any(name in other for other in seen):
            return None
        seen.update(n for w in self._evidence.workflows for n in w.check_names)
        return UnknownCheckName(name, nearest_name(name, seen))


def nearest_name(name: str, checks: Collection[str]) -> str | None:
    """Return the check's name that was probably meant.

    A rule may give the job's name alone.
    """
    parts = (part for check in sorted(checks) for part in (check, *check.split(" / ")))
    spellings = {part.lower(): part for part in parts}
    close = difflib.get_close_matches(name.lower(), spellings, n=1)
    return spellings[close[0]] if close else None
