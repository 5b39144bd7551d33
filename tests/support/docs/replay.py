"""Follows a page as its reader would, and compares what it shows with what happens.

The fence of an example says what is done with it:

    python title="a.py"   is written to that file, whatever its language
    console               each `$ command` is run, and must print the lines below it
    pycon                 is run as a doctest; a page's blocks share their variables
    sh                    is not run: it installs something, takes long, or is a template

In shown output, `...` stands for any text, a commit id for any commit id, and one run
of white space for another, so long lines can be wrapped.
`$ echo $?` shows the exit status of the command before it.
"""

import contextlib
import doctest
import io
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

_FLAGS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_AUTHOR_NAME": "reader",
    "GIT_AUTHOR_EMAIL": "reader@example.com",
    "GIT_COMMITTER_NAME": "reader",
    "GIT_COMMITTER_EMAIL": "reader@example.com",
}


def _plain(text):
    text = re.sub(r"\b[0-9a-f]{40}\b", "COMMIT-ID", text)
    return " ".join(re.sub(r"\b[0-9a-f]{12}\b", "SHORT-ID", text).split())


def compare(where, shown, actual):
    parts = (re.escape(part.strip()) for part in _plain(shown).split("..."))
    found = f"{where} shows:\n{shown}\n\nIt is:\n{actual}"
    assert re.fullmatch(".*".join(parts), _plain(actual)), found


def in_process(main):
    """A program that calls `main`, which saves starting Python and importing again."""

    def program(arguments):
        output = io.StringIO()
        with contextlib.redirect_stdout(output), contextlib.redirect_stderr(output):
            status = main(arguments)
        return status, output.getvalue()

    return program


def installed(name, stderr=subprocess.STDOUT):
    """A program that is a process of its own, found in this environment or on PATH."""

    def program(arguments):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        result = subprocess.run(
            [name, *arguments],
            env=os.environ | _ENVIRONMENT | {"PATH": path},
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        )
        return result.returncode, result.stdout

    return program


def _write(name, text):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text)


def run_commands(where, text, programs):
    before, *parts = re.split(r"^\$ (.*)\n", text, flags=re.MULTILINE)
    assert not before, f"{where}: a console example starts with `$ `"
    status = 0
    for command, shown in zip(parts[::2], parts[1::2], strict=True):
        if command == "echo $?":
            status, printed = 0, str(status)
        else:
            name, *arguments = shlex.split(command)
            status, printed = programs.get(name, installed(name))(arguments)
        compare(f"{where}: `{command}`", shown, printed)


def _run_python(where, text, variables):
    test = doctest.DocTestParser().get_doctest(text, variables, where, None, None)
    assert test.examples, f"{where}: a pycon example starts with `>>> `"
    report = []
    runner = doctest.DocTestRunner(verbose=False, optionflags=_FLAGS)
    results = runner.run(test, out=report.append, clear_globs=False)
    assert not results.failed, "".join(report)
    variables.update(test.globs)


def replay(examples, programs):
    """Runs the examples in order, in the current folder."""
    variables = {}
    for example in examples:
        where = example.where
        if example.path:
            _write(example.path, example.text)
        elif example.language == "console":
            run_commands(where, example.text, programs)
        elif example.language == "pycon":
            _run_python(where, example.text, variables)
        else:
            assert example.language == "sh", f"{where}: nothing checks this example"
