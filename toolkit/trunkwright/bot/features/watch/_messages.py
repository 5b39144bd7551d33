"""Writes the issue on a red trunk, and the comment on the pull request that broke it."""

from collections.abc import Iterator

from trunkwright.bot.context import RepositoryReader
from trunkwright.bot.features.watch._planner import bounds
from trunkwright.bot.features.watch._search import line_of, results_of
from trunkwright.bot.state import (
    MAX_COMMENT,
    Breakage,
    Conclusion,
    ProbeResult,
    WatchState,
)
from trunkwright.bot.text import bullets, code, link, mention, paragraphs, shell
from trunkwright.forge import Commit, PullRequest
from trunkwright.settings import Config

TITLE = "Trunk is red"
_MOST_SUSPECTS_SHOWN, _MOST_JOBS_SHOWN = 40, 10
_CLOSING = "I keep this description up to date, and close the issue when {} is green."
_WORDS = {
    ProbeResult.FAILED: "failed",
    ProbeResult.PASSED: "passed",
    ProbeResult.FAILED_OTHERWISE: "had only other failures",
}


def _site(repository: RepositoryReader) -> str:
    return repository.commits_url.removesuffix("/commit")


def issue_url(repository: RepositoryReader, issue: int) -> str:
    return f"{_site(repository)}/issues/{issue}"


def reason(issue: int) -> str:
    """Return the reason for a revert. It holds no text that would need quoting."""
    return f"It broke trunk; see #{issue}" if issue else "It broke trunk"


def no_longer_on(trunk: str) -> str:
    return f"It is no longer on {code(trunk)}."


def was_reverted(sha: str) -> str:
    return f"It has been reverted, by {sha}."


def how_to_revert(
    config: Config, commit: Commit, pull: PullRequest | None, issue: int
) -> str:
    if not pull:
        mainline = ["--mainline", "1"] * (len(commit.parents) > 1)
        return "To undo it, run:\n" + shell(["git", "revert", *mainline, commit.sha])
    command = f'{config.handle} revert -m "{reason(issue)}"'
    return (
        f"To undo it, a writer can comment this on #{pull.number}:\n```\n{command}\n```"
    )


def _failures(breakage: Breakage) -> str:
    jobs = (link(code(name), url) for name, url in breakage.jobs[:_MOST_JOBS_SHOWN])
    more = len(breakage.jobs) - _MOST_JOBS_SHOWN
    opening = f"It fails in {', '.join(jobs)}" + (
        f" and {more} more jobs" if more > 0 else ""
    )
    lines = bullets(code(failure.line, 400) for failure in breakage.failures)
    return f"{opening}:\n{lines}" if lines else f"{opening}."


def _runs_on(repository: RepositoryReader, breakage: Breakage, commit: str) -> str:
    """List a commit's runs that came to a result, each with a link."""
    runs = [
        (probe.result, probe.run) for probe in breakage.probes if probe.commit == commit
    ]
    if commit == breakage.commit:
        runs[:0] = [(ProbeResult.FAILED, breakage.run)] * breakage.failed_attempts
    return ", ".join(
        link(_WORDS[result], f"{_site(repository)}/actions/runs/{run}")
        for result, run in runs
        if result in _WORDS
    )


def _evidence(repository: RepositoryReader, breakage: Breakage) -> str:
    line, culprit = line_of(breakage), breakage.culprit or ""
    parent = line[line.index(culprit) - 1]
    return bullets(
        (
            f"The runs on {culprit}: {_runs_on(repository, breakage, culprit)}.",
            f"The runs on the commit before it, {parent}: {_runs_on(repository, breakage, parent)}.",
        )
    )


def _suspects(breakage: Breakage) -> str:
    low, high = bounds(results_of(breakage))
    # A failure during the search may be chance, and rules out no later commit yet.
    end = high if breakage.conclusion and high else None
    left = breakage.suspects[max(low, 0) : end]
    shown = [f"{sha} {code(title)}" for sha, title in left[:_MOST_SUSPECTS_SHOWN]]
    more = [f"and {len(left) - len(shown)} more"] * (len(left) > len(shown))
    return f"The suspects, oldest first:\n{bullets(shown + more)}" if left else ""


def _search(repository: RepositoryReader, breakage: Breakage) -> Iterator[str]:
    match breakage.conclusion:
        case Conclusion.CULPRIT:
            title = dict(breakage.suspects)[breakage.culprit or ""]
            yield f"**The culprit is {breakage.culprit}** {code(title)}."
            yield _evidence(repository, breakage)
            yield breakage.outcome
        case Conclusion.OUTSIDE:
            runs = _runs_on(repository, breakage, breakage.last_green or "")
            yield (
                f"**No commit is to blame,** since the last green one now fails too ({runs})."
                " Look for a cause outside the repository, such as a dependency's new release"
                " or a runner."
            )
        case Conclusion.CHANCE:
            runs = _runs_on(repository, breakage, breakage.commit)
            yield (
                f"**No commit is to blame,** since the red one does not always fail ({runs})."
                " The failure is flaky, or comes only on the default branch."
            )
        case Conclusion.UNDECIDED:
            why = breakage.obstacle or "its runs on them come to no result"
            yield _suspects(breakage)
            yield f"I cannot tell which commit broke it, because {why}."
        case None:
            yield _suspects(breakage)
            yield "I am running it on earlier commits to find the culprit."


def _section(repository: RepositoryReader, breakage: Breakage) -> str:
    green = breakage.last_green and f" The last green commit is {breakage.last_green}."
    return paragraphs(
        f"### {code(breakage.name)}",
        f"It is red on {breakage.commit}.{green or ''} {_failures(breakage)}",
        *_search(repository, breakage),
    )


def issue_body(repository: RepositoryReader, state: WatchState) -> str:
    closing = _CLOSING.format(code(repository.default_branch))
    sections = [_section(repository, breakage) for breakage in state.breakages]
    # Whole sections go, since one that was cut might leave a test's name outside its code span.
    while len(body := paragraphs(*sections, closing)) > MAX_COMMENT - 200:
        sections.pop()
        closing = (
            f"{len(state.breakages) - len(sections)} more are red. "
            + _CLOSING.format(code(repository.default_branch))
        )
    return body


def green_again(repository: RepositoryReader, body: str) -> str:
    trunk = code(repository.default_branch)
    return paragraphs(
        f"**{trunk} is green again.**",
        body.removesuffix(_CLOSING.format(trunk)).strip(),
    )


def to_the_culprit(
    repository: RepositoryReader,
    breakage: Breakage,
    author: str | None,
    issue: int,
    outcome: str,
) -> str:
    see = f" See #{issue}." if issue else ""
    return paragraphs(
        f"{mention(author)}This pull request broke {code(breakage.name)} on"
        f" {code(repository.default_branch)}.{see} {_failures(breakage)}",
        _evidence(repository, breakage),
        outcome,
    )
