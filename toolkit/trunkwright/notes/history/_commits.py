"""What the notes ask git about the checkout's commits."""

import functools
import os
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass

from trunkwright import _checkout, _git
from trunkwright._errors import TrunkwrightError, UsageError

# To stay within the limit on a command's length.
_MOST_SEARCHED = 2000


@dataclass(slots=True)
class Commit:
    sha: str
    parents: list[str]
    author: str
    # When it was written, which a cherry-pick keeps.
    time: str
    message: str


def _given(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def ask(*arguments: str, lines: Iterable[str] = ()) -> _git.Result:
    """Run git in the checkout, and raise if it fails."""
    # Into a pipe, git would write each commit by itself.
    result = _git.run(
        *arguments, input=_given(lines), environment=os.environ | {"GIT_FLUSH": "0"}
    )
    if result.returncode:
        raise TrunkwrightError(f"git {arguments[0]} failed: {result.stderr}")
    return result


def require_whole_history() -> None:
    """Refuse to go on outside a repository, or in a shallow clone."""
    shallow = _git.run("rev-parse", "--is-shallow-repository")
    if shallow.returncode:
        raise UsageError("this is not a git repository; run the command inside one")
    if shallow.stdout.strip() == "true":
        raise TrunkwrightError(
            "this clone is shallow, so the notes would have holes; run"
            " `git fetch --unshallow --tags`, or check out with `fetch-depth: 0`"
        )


def find(ref: str) -> str | None:
    """Return the commit that a ref names, or None."""
    options = ("--verify", "--quiet", "--end-of-options")
    result = _git.run("rev-parse", *options, f"{ref}^{{commit}}")
    is_missing = result.returncode or result.stdout.startswith("^")
    return None if is_missing else result.stdout.strip()


def resolve(ref: str) -> str:
    """Return the commit that a ref names, or raise a usage error."""
    if sha := find(ref):
        return sha
    raise UsageError(
        f"this checkout has no commit, branch or tag {ref!r}; `git fetch --tags`"
        " may bring it"
    )


def log(*arguments: str, lines: Iterable[str] = ()) -> list[Commit]:
    """Return the commits that `git log` lists, children before their parents."""
    options = ("-z", "--topo-order", "--no-show-signature", "--encoding=UTF-8")
    form = "--format=%H%n%P%n%aN%n%at%n%B"
    records = _git.records("log", *options, form, *arguments, "--", input=_given(lines))
    rows = (record.split("\n", 4) for record in records)
    try:
        return [
            Commit(sha, above.split(), who, at, said)
            for sha, above, who, at, said in rows
        ]
    except _git.Failed as error:
        raise TrunkwrightError(f"git log failed: {error}") from None


def look_up(ids: Collection[str]) -> dict[str, Commit]:
    """Return the commits that the checkout has, by their ids as given, which may be short."""
    if not ids:
        return {}
    form = "--batch-check=%(objectname) %(objecttype)"
    answers = ask("cat-file", form, lines=ids).stdout.splitlines()
    full = {
        typed: answer.split()[0]
        for typed, answer in zip(ids, answers, strict=True)
        if answer.endswith(" commit")
    }
    found = log("--no-walk", "--stdin", lines=full.values()) if full else []
    commits = {commit.sha: commit for commit in found}
    return {typed: commits[sha] for typed, sha in full.items()}


def contains(descendant: str, ancestor: str) -> bool:
    """Return whether one commit has the other in its history."""
    return not _git.run("merge-base", "--is-ancestor", ancestor, descendant).returncode


def common_ancestor(commits: Collection[str]) -> str | None:
    found = _git.run("merge-base", "--octopus", *commits) if commits else None
    return found.names if found and not found.returncode else None


def files_of(commits: Sequence[Commit]) -> dict[str, list[str]]:
    """Return what each changes against its first parent, with both ends of a rename."""
    options = (
        "--stdin",
        "--root",
        "-r",
        "--raw",
        "--no-renames",
        "--no-relative",
        "-z",
    )
    pairs = (" ".join([commit.sha, *commit.parents[:1]]) for commit in commits)
    fields = iter(ask("diff-tree", *options, lines=pairs).names.split("\0")[:-1])
    files: dict[str, list[str]] = {commit.sha: [] for commit in commits}
    current: list[str] = []
    for field in fields:
        if field.startswith(":"):
            current.append(next(fields))
        else:
            current = files[field]
    return files


def file_at(commit: str, path: str) -> bytes | None:
    """Return a file's content at a commit, or None if it is not there."""
    listing = _git.run(
        "--literal-pathspecs", "ls-tree", "--full-tree", commit, "--", path
    )
    if not listing.stdout:
        return None
    # To write over a link or a folder would lose it.
    if not listing.stdout.startswith("100"):
        raise TrunkwrightError(
            f"{path} is a link or a folder, and must be a plain file"
        )
    return ask("cat-file", "blob", f"{commit}:{path}").raw_stdout


@functools.lru_cache(maxsize=4)
def plain_files(commit: str) -> frozenset[str]:
    """List the commit's files, without links and submodules. It is named by its id."""
    rows = ask("ls-tree", "-r", "-z", "--full-tree", commit).names.split("\0")
    return frozenset(row.partition("\t")[2] for row in rows if row.startswith("100"))


def has_path(commit: str, path: str) -> bool:
    return not _git.run(
        "rev-parse", "--verify", "--quiet", f"{commit}:{path}"
    ).returncode


def lines_with(commit: str, text: str, folders: Iterable[str]) -> list[tuple[str, str]]:
    """List the path and the line of each place in those folders that holds the text."""
    options = (
        "-I",
        "-z",
        "--full-name",
        "--no-color",
        "--no-line-number",
        "--no-column",
        "-F",
    )
    places = (f":(top,literal){folder}" for folder in folders)
    rows = _git.run("grep", *options, "-e", text, commit, "--", *places).names.split(
        "\n"
    )
    pairs = (row.removeprefix(f"{commit}:").partition("\0") for row in rows if row)
    return [(path, line) for path, _, line in pairs]


def distance(start: str, end: str) -> int:
    """Count the commits that `end` has and `start` lacks."""
    return int(ask("rev-list", "--count", f"{start}..{end}", "--").stdout)


def date_of(sha: str) -> str:
    """Return a commit's date, as YYYY-MM-DD."""
    return ask("log", "-1", "--no-show-signature", "--format=%cs", sha, "--").names


def authors_up_to(sha: str) -> set[str]:
    """Return the names of all authors in a commit's history."""
    result = ask("log", "--no-show-signature", "--format=%aN", sha, "--")
    return set(result.stdout.splitlines())


def landings_of(numbers: Collection[int]) -> list[Commit]:
    """Return the default branch's commits whose message names one of those pull requests."""
    if not numbers or not (tip := trunk()):
        return []
    wanted = rf"\(#({'|'.join(map(str, sorted(numbers)[-_MOST_SEARCHED:]))})\)$"
    return log("--first-parent", "--extended-regexp", f"--grep={wanted}", tip)


def trunk() -> str | None:
    """Return the default branch's tip, if the checkout has it."""
    branch = _checkout.default_branch()
    return find(f"refs/remotes/origin/{branch}") or find(f"refs/heads/{branch}")
