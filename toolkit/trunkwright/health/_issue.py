"""Keeps the page's Markdown in one issue."""

from trunkwright.bot.state import MAX_COMMENT
from trunkwright.forge import (
    ACTIONS_ACCOUNT,
    GitHub,
    lookup_api,
    read_repository,
    same_login,
)
from trunkwright.health._markdown import as_markdown
from trunkwright.health._report import Report

_MARK = "<!-- trunkwright:health:v1 -->"
_LABEL, _TITLE = "repository health", "Repository health"
# Each table gets the most of these that lets the whole fit.
_ROWS = (50, 20, 10, 5, 2, 0)


def keep_in_an_issue(github: GitHub, report: Report) -> int:
    """Open the issue, or else edit the one that there is, be it open or closed. Return its number."""
    bodies = (f"{_MARK}\n{as_markdown(report, rows)}" for rows in _ROWS)
    body = next(body for body in bodies if len(body) <= MAX_COMMENT)
    accounts = (read_repository(github).viewer.name, ACTIONS_ACCOUNT)
    for issue in lookup_api.labelled_issues(github, _LABEL):
        if issue.body.startswith(_MARK) and any(
            same_login(issue.author, a) for a in accounts
        ):
            github.edit_issue(issue.number, body=body)
            return issue.number
    return github.open_issue(_TITLE, body, [_LABEL])
