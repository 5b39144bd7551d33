"""`trunkwright notes`."""

import gc
import re
from collections.abc import Mapping
from contextlib import closing

from trunkwright import _checkout
from trunkwright._errors import UsageError
from trunkwright.notes import _render
from trunkwright.notes._change import Change
from trunkwright.notes._history import read_range
from trunkwright.notes._selection import new_changes

_REMOTE = re.compile(
    r"(?:(https?)://(?:[^@/]*@)?([\w.:-]+)/|(?:ssh://)?[\w.-]+@([\w.-]+)(?::\d+/|[:/]))"
    r"([\w.-]+/[\w.-]+?)(?:\.git)?/?"
)
_FORMS = {"markdown": _render.markdown, "json": _render.as_json}


def _ends(typed: str) -> tuple[str | None, str]:
    start, _, end = typed.partition("..")
    if end.startswith("."):
        raise UsageError(f"a range is FROM..TO, with two dots, not {typed!r}")
    return start or None, end or "HEAD"


def _changes(start: str | None, end: str) -> list[Change]:
    # A long history makes many objects and no cycle; looking for one doubles the time.
    gc.disable()
    try:
        return new_changes(*read_range(start, end))
    finally:
        gc.enable()


def _site(environ: Mapping[str, str]) -> str | None:
    """The repository's web address, without the credentials that a remote may hold."""
    if match := _REMOTE.fullmatch(_checkout.origin_url() or ""):
        return f"{match[1] or 'https'}://{match[2] or match[3]}/{match[4]}"
    parts = [environ.get(name) for name in ("GITHUB_SERVER_URL", "GITHUB_REPOSITORY")]
    return "/".join(part.rstrip("/") for part in parts if part) if all(parts) else None


def _with_token(
    environ: Mapping[str, str], typed: str | None, form: str, draft: bool
) -> str:
    # Imported late: without a token, nothing should pay for PyGithub.
    from trunkwright.forge._environment import connect, repository_here
    from trunkwright.notes import _online

    with closing(connect(environ, repository_here(environ))) as github:
        releases = github.releases() if draft else []
        tag = _online.last_tag(releases)
        start, end = _ends(typed or (f"refs/tags/{tag}.." if tag else ".."))
        changes = _changes(start, end)
        _online.bring_up_to_date(github, changes)
        site = f"{github.access.server_url}/{github.access.repository}"
        text = _FORMS[form](changes, site)
        return _online.keep_draft(github, releases, text) + "\n" if draft else text


def notes(environ: Mapping[str, str], typed: str | None, form: str, draft: bool) -> int:
    if draft and form != "markdown":
        raise UsageError("a draft release is Markdown; leave --format out")
    if typed is None and not draft:
        raise UsageError("name a range, such as v1.0..main")
    if typed is None or draft or environ.get("GITHUB_TOKEN"):
        text = _with_token(environ, typed, form, draft)
    else:
        text = _FORMS[form](_changes(*_ends(typed)), _site(environ))
    print(text, end="")
    return 0
