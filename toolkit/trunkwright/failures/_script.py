"""Tells from a step's script whether its failure may have kept more work from running."""

import re
from collections.abc import Sequence

from trunkwright.failures._log import Step
from trunkwright.failures._model import Gap
from trunkwright.failures.readers import READERS, Reader

_PREAMBLE = re.compile(r"(?:[\s({]|(?:if|then|else|sudo|time|exec) |\w+=\S* )*+")
# These test nothing, wherever they stand.
_HARMLESS = re.compile(
    r"""(?:$|[#)}]|\w+=\S*$|(?:echo|printf|exit|true|fi|set|cd|pushd|popd|export|source|\.
    |mkdir|rm|cp|mv|ls|cat|kill|sleep|deactivate|codecov|coveralls
    |coverage\ (?:combine|xml|html|json|lcov)|docker[\ -]compose\ down|docker\ (?:stop|rm)
    )(?!\S))""",
    re.VERBOSE,
)
# These count only after the command that failed.
_SET_UP = re.compile(
    r"""(?:python[\d.]*\ -m\ |uv\ )?(?:pip3?|venv)\ |apt(?:-get)?\ |chmod\ |conda\ activate
    |(?:npm|pnpm|yarn|poetry|uv|brew|bundle)\ (?:ci|install|sync)\b""",
    re.VERBOSE,
)
_BUILD = re.compile(
    r"cmake |(?:make|ninja)(?: -\S+| \d+| build)*$|(?:cargo|go|npm run|pnpm|yarn) build\b"
)
_KEEPS_GOING = re.compile(r"\|\||\bset \+e")
_LOOP = re.compile(r"(?:for|while|until) ")
# The line under which npm, pnpm or Yarn echoes a package's script.
_PACKAGE_SCRIPT = re.compile(r"> (?:@?[^\s@]*@\S* )?([\w:-]+)(?: /\S*)?$|yarn run v")
_FAILS_FAST = re.compile(
    r"\s--?(?:bail(?![= ]0)|fail-?fast|stop-on-failure)|(?i:gtest_(?:fail_fast|break_on))"
)
_MAKE_FAILED = re.compile(r"g?make: \*\*\* \[(?:[^\]]*: )?([^\] ]+)\]")
_FOR_TESTS = re.compile(r"(?i)test|spec|cover|\b[tn]ox\b")
_FOR_LINT = re.compile(r"(?i)lint|fmt|format|style|typ(?:e|ing)|pre-commit|\b[tn]ox\b")
_HOUSEKEEPING = re.compile(
    r"""(?:run\ )?(?:actions/(?:upload-|cache)|codecov|coveralls|complete\ job$
    |(?:upload|archive|store|save|cache|clean(?:up)?|tear(?:down)?|stop|remove|print|show
    |dump|notify|post|publish\ (?:test|coverage)|report\ (?:test|coverage))\b(?!-))""",
    re.VERBOSE,
)


def is_housekeeping(step: str) -> bool:
    """Return whether a step's name shows that it only uploads, reports or cleans up."""
    name = step.lower()
    is_work = re.search(r"\btests?$|\b(?:and|then) (?:test|build|run|check)", name)
    return bool(_HOUSEKEEPING.match(name)) and (name.startswith("post ") or not is_work)


def _package_scripts(step: Step) -> list[tuple[str, str]]:
    """Return the name and the text of each script that a package manager ran in the step."""
    pairs = zip(step.output, step.output[1:], strict=False)
    echoes = ((_PACKAGE_SCRIPT.match(a), b) for a, b in pairs if b[:2] in ("> ", "$ "))
    return [(name[1] or "", text[2:]) for name, text in echoes if name]


def _scripts(step: Step) -> list[str]:
    return ["\n".join(step.script), *(text for _, text in _package_scripts(step))]


def _commands(script: str, with_set_up: bool = False) -> list[str]:
    """Return the commands that do the work. Quotes are not heeded, which can only add some."""
    script = re.sub(r"(?m)^ *#.*", "", script)
    parts = re.split(r"\n|&&|\|\||;", re.sub(r"\\\n|(?<=[^|]\|)\n", " ", script))
    bare = (_PREAMBLE.sub("", part, 1).strip() for part in parts)
    commands = [command for command in bare if not _HARMLESS.match(command)]
    work = (i for i, command in enumerate(commands) if not _SET_UP.match(command))
    # Where all of it is set-up, any of it may be what failed.
    return commands if with_set_up else commands[next(work, 0) :]


def last_command(step: Step) -> str:
    return "".join(_commands(_scripts(step)[-1])[-1:])


def _ends_with_failure(commands: Sequence[str], tools: Sequence[Reader]) -> bool:
    """Return whether the last command is the only one that can have given those failures."""
    *earlier, last = commands
    for tool in (tool for tool in tools if tool.is_run_by(last)):
        # An earlier wrapper may have run the same tool.
        if all(
            (tool.runs_tests and _BUILD.match(command))
            or (
                not tool.is_run_by(command)
                and any(r.is_run_by(command) for r in READERS)
            )
            for command in earlier
        ):
            return True
    return False


def _wrapper_gap(step: Step, command: str, tools: Sequence[Reader]) -> Gap | None:
    """Judge a command whose script is out of sight by its name, as in `make test`."""
    for match in filter(None, map(_MAKE_FAILED.match, step.output)):
        goals = [
            word for word in command.split()[1:] if word[0] != "-" and "=" not in word
        ]
        if re.match("g?make\\b", command) and match[1] not in goals[-1:]:
            return Gap.LATER_COMMAND
    for tool in tools:
        name = _FOR_TESTS if tool.runs_tests else _FOR_LINT
        if not tool.is_run_by(command) and (tool.builds or not name.search(command)):
            return Gap.LATER_COMMAND
    return None


def script_gap(step: Step, tools: Sequence[Reader]) -> Gap | None:
    """Say why more may have failed than these tools show, which are those that failed."""
    scripts = _scripts(step)
    text = " ".join(("", *scripts, *step.settings))
    if any(tool.runs_tests for tool in tools) and _FAILS_FAST.search(text):
        return Gap.STOPPED
    last = ""
    for script in scripts:
        # Output that no reader knows may be the set-up's.
        commands = _commands(script, with_set_up=not tools)
        if any(tool.stops_early_with(c) for tool in tools for c in commands):
            return Gap.STOPPED
        if any(map(_LOOP.match, commands)):
            return Gap.LATER_COMMAND
        if len(commands) > 1 and _KEEPS_GOING.search(script):
            # One of the others may have failed in silence.
            runs = [frozenset(t for t in tools if t.is_run_by(c)) for c in commands]
            return (
                None if all(runs) and len(set(runs)) == len(runs) else Gap.OTHER_FAILURE
            )
        if len(commands) > 1 and not _ends_with_failure(commands, tools):
            return Gap.LATER_COMMAND
        last = commands[-1] if commands else last
    # After a failed `pretest`, npm does not run `test`.
    if any(re.match("pre(?!ttier)", name) for name, _ in _package_scripts(step)[-1:]):
        return Gap.LATER_COMMAND
    return _wrapper_gap(step, last, tools) if last else None
