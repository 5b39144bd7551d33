"""Runs each examination, and prints what it found."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing

from trunkwright.bot.features import FEATURES
from trunkwright.bot.reader import LiveRepository
from trunkwright.bot.runtime import append_to_job_file
from trunkwright.bot.text import inert
from trunkwright.doctor import _branch_rules, _costs, _queue, _settings, _token, _watch
from trunkwright.doctor._finding import Finding, Level, problem
from trunkwright.forge import ForgeError, connect, read_repository, repository_here

Examination = Callable[[LiveRepository], Iterator[Finding]]
_EXAMINATIONS: dict[str, Examination] = {
    "Settings": _settings.files,
    "Token": _token.examine,
    "Queries": _costs.examine,
    "Merging": _branch_rules.examine,
    "Workflows": _settings.workflows,
    "Merge queue": _queue.examine,
    "Trunk watch": _watch.examine,
    "Checks": _settings.checks,
    "Teams": _settings.teams,
}
CANNOT_READ = (
    "Give the token read access to actions, checks, contents, issues, pull requests and"
    " commit statuses. If GitHub did not answer, try again."
)


def _findings(repository: LiveRepository, examine: Examination) -> Iterator[Finding]:
    try:
        yield from examine(repository)
    except ForgeError as error:
        yield problem(f"This could not be checked: {error}", CANNOT_READ)


def _report(repository: LiveRepository, levels: Counter[Level]) -> Iterator[str]:
    for heading, examine in _EXAMINATIONS.items():
        yield heading
        for finding in _findings(repository, examine):
            levels[finding.level] += 1
            yield f"  {finding.level:<9}{inert(finding.text)}"
            if finding.remedy:
                yield f"{'':<11}Remedy: {inert(finding.remedy)}"
    yield f"Problems: {levels[Level.PROBLEM]}. Warnings: {levels[Level.WARNING]}."


def doctor(environ: Mapping[str, str]) -> int:
    """Run `trunkwright doctor`, and return its exit status."""
    levels: Counter[Level] = Counter()
    lines = []
    with (
        closing(connect(environ, repository_here(environ))) as github,
        closing(
            LiveRepository(github, read_repository(github), FEATURES)
        ) as repository,
    ):
        for line in map(github.access.without_secrets, _report(repository, levels)):
            print(line, flush=True)
            # Indented, it is a block of code that no name can break out of.
            lines.append(f"    {line}")
    append_to_job_file(environ, "GITHUB_STEP_SUMMARY", "\n".join(lines))
    return 1 if levels[Level.PROBLEM] else 0
