"""Runs `trunkwright health`: reads git, and GitHub if there is a token, and writes the page."""

import re
import sys
from collections.abc import Mapping, Sequence
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

from trunkwright import _checkout, _git
from trunkwright._atomic_write import write_atomically
from trunkwright._errors import TrunkwrightError, UsageError
from trunkwright.health._history import Landing, read_history, read_log, retried_tests
from trunkwright.health._report import Report
from trunkwright.notes.history import find, trunk

_HOURS = {"h": 1, "d": 24, "w": 24 * 7, "y": 24 * 365}
_EARLIEST = datetime(1980, 1, 1, tzinfo=UTC)
# It leaves out a user and a password, which may be a token.
_REMOTE = re.compile(
    r"(?:(\w+)://)?(?:[^/]*@)?([\w.-]+)(?:(:\d+)/|[:/])([\w.-]+/[\w.-]+?)(?:\.git)?/?"
)


def _start(since: str, now: datetime) -> datetime:
    text = since.strip().lower()
    try:
        if match := re.fullmatch(
            r"([0-9]{1,5}) ?([hdwy])(?:ours?|ays?|eeks?|ears?)?", text
        ):
            start = now - timedelta(hours=int(match[1]) * _HOURS[match[2]])
        else:
            start = datetime.strptime(text, "%Y-%m-%d").replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise UsageError(
            f"--since takes a length such as 12h, 30d, 4w or 1y, or a date such as 2026-01-31,"
            f" and not {since!r}"
        ) from None
    if not _EARLIEST <= start < now:
        raise UsageError(
            f"--since must go back to a time between {_EARLIEST.year} and now"
        )
    return start


def _name_and_url(environ: Mapping[str, str]) -> tuple[str, str | None]:
    if name := environ.get("GITHUB_REPOSITORY"):
        return (
            name,
            f"{environ.get('GITHUB_SERVER_URL', 'https://github.com').rstrip('/')}/{name}",
        )
    origin = _checkout.origin_url() or ""
    if not (match := _REMOTE.fullmatch(origin)) or not (match[1] or ":" in origin):
        return _checkout.find_root().name, None
    scheme, host, port, name = match.groups()
    is_web = scheme in ("http", "https")
    return name, (
        f"{scheme}://{host}{port or ''}/{name}" if is_web else f"https://{host}/{name}"
    )


def _read_git(report: Report) -> list[Landing]:
    shallow = _git.run("rev-parse", "--is-shallow-repository")
    if shallow.returncode:
        raise UsageError("this is not a git repository; run the command inside one")
    tip, landings = trunk() or find("HEAD"), []
    if tip:
        landings = read_log(
            "--first-parent", f"--max-age={int(report.since.timestamp())}", tip
        )
    report.history = read_history(report, landings)
    report.flaky_tests = retried_tests(report.history)
    if tip and not landings:
        last = read_log("-1", tip)[0].at.date()
        report.left_out.append(
            f"The checkout's last commit is from {last}, before this period."
        )
    elif landings and not landings[-1].parents and shallow.stdout.strip() == "true":
        report.left_out.append(
            f"The clone is shallow, and has nothing before {landings[-1].at.date()}."
            " Run git fetch --unshallow, or check out with fetch-depth: 0."
        )
    if report.history.bot == "pytorchbot":
        report.left_out.append(
            "pytorchbot does not record forced merges or excuses in git."
        )
    return landings


def _read_github(
    environ: Mapping[str, str],
    report: Report,
    landings: Sequence[Landing],
    keeps_issue: bool,
) -> None:
    # Without a token, the command does not wait for the bot and PyGithub to load.
    from trunkwright.forge import connect, repository_here
    from trunkwright.health._ci import add_ci
    from trunkwright.health._issue import keep_in_an_issue

    with closing(connect(environ, repository_here(environ))) as github:
        add_ci(github, report, landings)
        rows = report.ci.commits if report.ci else []
        if rows and not find(rows[0].commit):
            report.left_out.append(
                "The checkout lacks trunk's newest commits, so they are only in the grid. Run git fetch."
            )
        if keeps_issue:
            print(
                f"The page is in #{keep_in_an_issue(github, report)}.", file=sys.stderr
            )


def _render(report: Report, format: str) -> str:
    if format == "html":
        from trunkwright.health._html import as_html

        return as_html(report)
    if format == "markdown":
        from trunkwright.health._markdown import as_markdown

        return as_markdown(report)
    return report.as_json()


def health(
    environ: Mapping[str, str],
    since: str = "30d",
    format: str = "markdown",
    output: Path | None = None,
    keeps_issue: bool = False,
) -> int:
    """Run `trunkwright health`, and return its exit status."""
    now = datetime.now(UTC).replace(microsecond=0)
    if output and not output.resolve().parent.is_dir():
        raise UsageError(
            f"{output} cannot be written, because its folder does not exist"
        )
    report = Report(
        *_name_and_url(environ), _checkout.default_branch(), _start(since, now), now
    )
    landings = _read_git(report)
    if keeps_issue or environ.get("GITHUB_TOKEN", "").strip():
        try:
            _read_github(environ, report, landings, keeps_issue)
        except TrunkwrightError as error:
            if keeps_issue:
                raise
            print(f"trunkwright: warning: {error}", file=sys.stderr)
            report.left_out.append(f"CI is left out, because {error}")
    else:
        report.left_out.append(
            "CI, the queue and the stable branch need a GITHUB_TOKEN."
        )
    page = f"{_render(report, format)}\n".encode(errors="replace")
    if output:
        write_atomically(output, page)
    else:
        sys.stdout.buffer.write(page)
    return 0
