"""The arguments of `trunkwright health`."""

import os
from argparse import ArgumentParser, Namespace
from pathlib import Path

from trunkwright.cli._command import Command

_FORMATS = {".html": "html", ".htm": "html", ".json": "json"}


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--since",
        default="30d",
        metavar="WHEN",
        help="how far back to go, as in 12h, 30d, 4w, 1y or 2026-01-31 (default: 30d)",
    )
    parser.add_argument(
        "--format",
        choices=("markdown", "json", "html"),
        help="how to write the page (default: by the output's suffix, or else markdown)",
    )
    parser.add_argument(
        "--output", metavar="FILE", type=Path, help="write the page to this file"
    )
    parser.add_argument(
        "--issue",
        action="store_true",
        help="also keep the Markdown in one issue; this needs GITHUB_TOKEN",
    )


def _run(arguments: Namespace) -> int:
    from trunkwright._collector import without_collecting
    from trunkwright.health import health

    output = arguments.output
    format = arguments.format or _FORMATS.get(
        output.suffix.lower() if output else "", "markdown"
    )
    with without_collecting():
        return health(os.environ, arguments.since, format, output, arguments.issue)


HEALTH = Command(
    name="health",
    summary="show the repository's health on one page",
    description="Report on the default branch: its merges, forced merges, excused failures"
    " and reverts. Only git is needed. If GITHUB_TOKEN is set, the page also has each"
    " commit's jobs, the slowest jobs, the queue and the stable branch.",
    next_step="For example: `trunkwright health --output health.html`. To have a workflow"
    " make the page each day, run `trunkwright init --health`.",
    run=_run,
    add_arguments=_add_arguments,
)
