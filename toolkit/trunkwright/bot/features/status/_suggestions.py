"""Offers the lint workflow's fixes as suggested changes, once for each head."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress

from trunkwright import _paths
from trunkwright.bot.context import Suggest, ThreadContext
from trunkwright.bot.merging import failed_jobs
from trunkwright.bot.state import Marker
from trunkwright.failures import MAX_LOG_BYTES, Patch, read_patches
from trunkwright.forge import Rejected, Suggestion

_MOST_SUGGESTIONS = 30


def _hunks(diff: str) -> Iterator[dict[int, str]]:
    """Yield the head's lines in each hunk, by number. GitHub takes comments only on those."""
    _, *parts = re.split(r"(?m)^@@ -[\d,]+ \+(\d+).*\n", diff)
    for start, text in zip(parts[::2], parts[1::2], strict=True):
        lines = (line[1:] for line in text.split("\n") if line[:1] in ("+", " "))
        yield dict(enumerate(lines, int(start)))


def _place(patch: Patch, hunks: Sequence[Mapping[int, str]]) -> int | None:
    """Find its lines in the head. The lint ran on the merge, where they may stand elsewhere."""
    around = (*patch.above, *patch.old, *patch.below)
    places = [
        line
        for hunk in hunks
        for line in hunk
        if all(hunk.get(line + i) == text for i, text in enumerate(patch.old))
        and all(
            hunk.get(i, text) == text
            for i, text in enumerate(around, line - len(patch.above))
        )
    ]
    return places[0] if len(places) == 1 else None


def _suggestions(
    patches: Sequence[Patch], diffs: Mapping[str, str]
) -> Iterator[Suggestion]:
    hunks = {
        path: list(_hunks(diffs.get(path, ""))) for path in {p.path for p in patches}
    }
    taken: set[tuple[str, int]] = set()
    for patch in patches:
        if (first := _place(patch, hunks[patch.path])) is None:
            continue
        lines = {(patch.path, first + i) for i in range(len(patch.old))}
        # Two linters may each have a fix for the same line.
        if taken.isdisjoint(lines):
            taken |= lines
            text = "".join(f"{line}\n" for line in patch.new)
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
            last = first + len(patch.old) - 1
            yield Suggestion(
                patch.path, first, last, f"{fence}suggestion\n{text}{fence}"
            )


def suggest_fixes(context: ThreadContext) -> None:
    pull, repository, jobs = context.pull, context.repository, failed_jobs(context)
    action = f"suggested {pull.head}"
    linted = (
        job
        for check in pull.checks
        if check.file == _paths.LINT_WORKFLOW
        and (job := jobs.get(check.job or 0))
        and job.has_patches
    )
    job = next(linted, None)
    if not job or action in context.conversation.completed_actions:
        return
    # The log may have expired, and the head may have moved.
    with suppress(Rejected):
        patches = read_patches(repository.ci.job_log(job.job, MAX_LOG_BYTES))
        found = list(_suggestions(patches, repository.issues.diffs(pull)))[
            :_MOST_SUGGESTIONS
        ]
        rest = " It also makes those that cannot be suggested here." * (
            len(found) < len(patches)
        )
        text = f"The linters have these fixes. Commit them here, or run `lintrunner -a`.{rest}"
        if found:
            context.perform(Suggest(text, Marker(completed_actions=(action,)), found))
