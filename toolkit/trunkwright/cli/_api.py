"""The arguments of `trunkwright api`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path

from trunkwright._errors import UsageError
from trunkwright.cli._command import Command

_CLASHES = (
    ("fix", "runtime"),
    ("fix", "since"),
    ("fix", "baseline"),
    ("since", "runtime"),
    ("since", "baseline"),
)


def _add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "paths",
        metavar="PATH",
        nargs="*",
        help="a Python file, a folder, or @FILE for the paths listed in FILE"
        " (default: the configured paths, or else the current folder)",
    )
    parser.add_argument(
        "--fix",
        action="store_true",
        help="edit the files: add missing names, or create __all__, where that is"
        " safe",
    )
    parser.add_argument(
        "--format",
        default="text",
        choices=("text", "json", "github", "sarif", "lintrunner"),
        help="how to print the findings; github makes annotations in Actions"
        " (default: text)",
    )
    parser.add_argument(
        "--black",
        action="store_true",
        help="with --format lintrunner: also format the files with black, in the"
        " same patch",
    )
    parser.add_argument(
        "--ruff-format",
        action="store_true",
        help="like --black, with `ruff format` as the formatter",
    )
    parser.add_argument(
        "--after-other-linters",
        action="store_true",
        help="with --format lintrunner, beside a formatter of your own: wait for the"
        " other linters before offering a patch, and format only what is fixed",
    )
    parser.add_argument(
        "--no-cache",
        action="store_true",
        help="check every file afresh, and store no result",
    )
    parser.add_argument(
        "--baseline",
        action="store_true",
        help="record the present findings in a file to commit, so that only new"
        " ones fail from now on",
    )
    parser.add_argument(
        "--since",
        metavar="REF",
        help="instead, list the public names that were added or removed since this"
        " tag, branch or commit; a removal fails",
    )
    parser.add_argument(
        "--signatures",
        action="store_true",
        help="with --since: also report changed parameters, defaults, members, base"
        " classes and kinds; each of these fails",
    )
    parser.add_argument(
        "--runtime",
        action="store_true",
        help="instead, import the code and apply the rule of PyTorch's public API"
        " test; use it only on code that you trust",
    )
    parser.add_argument(
        "--allowlist",
        metavar="FILE",
        help="with --runtime: names to let pass, in the form of PyTorch's"
        " allowlist_for_publicAPI.json",
    )


def _formatter(arguments: Namespace) -> str | None:
    if arguments.black and arguments.ruff_format:
        raise UsageError("--black and --ruff-format cannot be used together")
    return "black" if arguments.black else "ruff" if arguments.ruff_format else None


def _validate(arguments: Namespace) -> None:
    for one, other in _CLASHES:
        if all(getattr(arguments, name) not in (None, False) for name in (one, other)):
            raise UsageError(f"--{one} and --{other} cannot be used together")
    if arguments.allowlist and not arguments.runtime:
        raise UsageError("--allowlist goes with --runtime")
    if arguments.signatures and arguments.since is None:
        raise UsageError("--signatures goes with --since")
    if arguments.black and arguments.format != "lintrunner":
        raise UsageError("--black goes with --format lintrunner")
    if arguments.ruff_format and arguments.format != "lintrunner":
        raise UsageError("--ruff-format goes with --format lintrunner")
    if arguments.after_other_linters and arguments.format != "lintrunner":
        raise UsageError("--after-other-linters goes with --format lintrunner")


def _paths_in(file: str) -> list[str]:
    try:
        return list(filter(None, Path(file).read_text("utf-8-sig").splitlines()))
    except (OSError, UnicodeError) as error:
        raise UsageError(f"cannot read the paths in {file}: {error}") from None


def _expand(typed: Sequence[str]) -> list[str]:
    """Replace each `@FILE` by the paths in it, one a line, as lintrunner passes them."""
    paths: list[str] = []
    for path in typed:
        # argparse's own `@` would take a line for a flag, and `@types/` for a list.
        is_list = path.startswith("@") and not Path(path).exists()
        paths += _paths_in(path[1:]) if is_list else [path]
    return paths


def _run(arguments: Namespace) -> int:
    from trunkwright.api import Options, api

    _validate(arguments)
    return api(
        Options(
            paths=_expand(arguments.paths) if arguments.paths else None,
            format=arguments.format,
            fix=arguments.fix,
            formatter=_formatter(arguments),
            after_other_linters=arguments.after_other_linters,
            cache=not arguments.no_cache,
            record_baseline=arguments.baseline,
            since=arguments.since,
            signatures=arguments.signatures,
            runtime=arguments.runtime,
            allowlist=Path(arguments.allowlist) if arguments.allowlist else None,
        )
    )


API = Command(
    name="api",
    summary="check that __all__ lists what is public",
    description="Report functions and classes that look public but are not in __all__,"
    " and entries of __all__ that are wrong. The code is read and not run,"
    " except with --runtime.",
    next_step="Start with `trunkwright api --fix`, and correct by hand what it"
    " leaves. To keep a name off the list, start it with an underscore or"
    " put `# trunkwright: ignore` on its line. Settings go in"
    " pyproject.toml, under [tool.trunkwright.api].",
    run=_run,
    add_arguments=_add_arguments,
)
