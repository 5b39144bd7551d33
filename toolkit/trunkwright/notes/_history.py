"""Reads a range of commits from the checkout, with one `git log` for each side."""

from dataclasses import dataclass

from trunkwright import _git
from trunkwright._errors import TrunkwrightError, UsageError


@dataclass(slots=True)
class Commit:
    sha: str
    parents: list[str]
    author: str
    # When it was written, which a cherry-pick keeps.
    time: str
    message: str


def _resolve(ref: str) -> str:
    options = ("--verify", "--quiet", "--end-of-options")
    result = _git.run("rev-parse", *options, f"{ref}^{{commit}}")
    if result.returncode or result.stdout.startswith("^"):
        raise UsageError(
            f"this checkout has no commit, branch or tag {ref!r}; `git fetch --tags`"
            " may bring it"
        )
    return result.stdout.strip()


def _log(*revisions: str) -> list[Commit]:
    """Children before their parents."""
    options = ("-z", "--topo-order", "--no-show-signature", "--encoding=UTF-8")
    result = _git.run(
        "log", *options, "--format=%H%n%P%n%aN%n%at%n%B", *revisions, "--"
    )
    if result.returncode:
        raise TrunkwrightError(f"git log failed: {result.stderr}")
    # A lone carriage return does not end a title, so it stays.
    text = result.raw_stdout.decode(errors="replace").replace("\r\n", "\n")
    rows = (row.split("\n", 4) for row in text.split("\0")[:-1])
    return [
        Commit(sha, above.split(), who, at, said) for sha, above, who, at, said in rows
    ]


def read_range(start: str | None, end: str) -> tuple[list[Commit], list[Commit]]:
    """The commits that only `end` has, and those that only `start` has."""
    shallow = _git.run("rev-parse", "--is-shallow-repository")
    if shallow.returncode:
        raise UsageError("this is not a git repository; run the command inside one")
    if shallow.stdout.strip() == "true":
        raise TrunkwrightError(
            "this clone is shallow, so the notes would have holes; run"
            " `git fetch --unshallow --tags`, or check out with `fetch-depth: 0`"
        )
    last = _resolve(end)
    if start is None:
        return _log(last), []
    first = _resolve(start)
    return _log(f"{first}..{last}"), _log(f"{last}..{first}")
