"""What `check` says of CODEOWNERS, and of the checks that the settings name."""

import bisect
from collections.abc import Iterator, Sequence
from pathlib import Path

from trunkwright import _checkout, _git, _paths
from trunkwright.settings import (
    LOCATIONS,
    Config,
    OwnersLine,
    Problem,
    Rule,
    read_code_owners,
)


def _in_config(root: Path, key: str, message: str) -> Problem:
    lines = (_checkout.read(root, _paths.CONFIG) or b"").lower().splitlines()
    has_key = (
        n for n, text in enumerate(lines, 1) if key.encode() in text.partition(b"#")[0]
    )
    return Problem(_paths.CONFIG, next(has_key, 1), message)


def _matches_a_file(line: OwnersLine, files: Sequence[str]) -> bool:
    """`files` is sorted, so that those with the pattern's start stand together."""
    prefix = line.glob.prefix
    start = bisect.bisect_left(files, prefix)
    end = bisect.bisect_right(
        files, prefix, start, key=lambda file: file[: len(prefix)]
    )
    return any(map(line.glob.matches, files[start:end]))


def code_owners_findings(
    root: Path, config: Config
) -> tuple[list[Problem], list[Problem]]:
    """The problems, and the warnings."""
    if not config.code_owners:
        return [], []
    code_owners = read_code_owners(_checkout.read(root, path) for path in LOCATIONS)
    if code_owners is None:
        message = (
            f"warning: no file has an owner, as none of {', '.join(LOCATIONS)} exists"
        )
        return [], [_in_config(root, "code_owners", message)]
    if code_owners.fault:
        return [Problem(code_owners.path, 1, code_owners.fault)], []
    listing = _git.run(
        "ls-files", "-z", "--cached", "--others", "--exclude-standard", folder=root
    )
    files = sorted(filter(None, listing.names.split("\0")))
    warnings = [
        Problem(
            code_owners.path, line.number, f"warning: `{line.pattern}` matches no file"
        )
        for line in code_owners.lines
        if not (listing.returncode or _matches_a_file(line, files))
    ]
    return list(code_owners.problems), warnings


def optional_check_problems(
    root: Path, config: Config, rules: Sequence[Rule]
) -> Iterator[Problem]:
    demanded = dict.fromkeys(config.unforceable_checks, "is unforceable")
    for rule in rules:
        demanded |= dict.fromkeys(rule.checks or (), f"is mandatory in `{rule.name}`")
    for optional in config.optional_checks:
        for name, why in demanded.items():
            # One job of a mandatory workflow can be optional.
            is_one_job = optional.startswith(f"{name} / ") and " / " not in name
            is_allowed = is_one_job and name not in config.unforceable_checks
            if (name in optional or optional in name) and not is_allowed:
                message = (
                    f"`{optional}` cannot be optional, because `{name}` {why}; use names"
                    " that are not part of each other, such as `workflow / job`"
                )
                yield _in_config(root, "optional_checks", message)
