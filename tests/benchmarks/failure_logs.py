"""Runs real tools on small projects, and writes their output as pairs of job logs.

Each pair is a job on trunk and on a pull request. Its verdict follows from how the pair
was made: `same` if the pull request broke nothing, and `new` if it did.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

WORK = "/home/runner/work/project/project"
GOOD, BAD, OTHER = "good", "bad", "other"


@dataclass
class Tool:
    """`unit` has the text of a test or a file that passes, fails, or fails otherwise."""

    name: str
    needs: str
    command: str
    # With `{name}` in it, each unit has a file of its own.
    file: str
    unit: dict
    frame: str = "{}"
    files: dict = field(default_factory=dict)
    # Commands that stop at the first failure, and a unit that kills the run.
    stopping: tuple = ()
    crash: str = ""
    build: str = ""


def units(form, good, bad, other):
    return {
        kind: form.replace("BODY", body)
        for kind, body in {GOOD: good, BAD: bad, OTHER: other}.items()
    }


def javascript(name, command, test, header, stopping=(), files=None):
    form = f"describe('group', () => {{\n{test}('NAME', () => {{ BODY }});\n}});\n"
    return Tool(
        name,
        command.split()[0].replace("npm", name.split("-")[0]),
        command,
        "test/a.test.js",
        units(form, "assert.equal(1, 1)", "assert.equal(1, 2)", "null.size"),
        header + "{}",
        files or {"package.json": "{}"},
        stopping,
        "it('NAME', () => { process.kill(process.pid, 'SIGKILL') });\n",
    )


def checker(name, command, file, good, bad, other, files=None, build=""):
    unit = units("BODY\n", good, bad, other)
    return Tool(
        name,
        name.partition("-")[0],
        command,
        file,
        unit,
        files=files or {},
        build=build,
    )


ASSERT = "const assert = require('assert');\n"
NODE = ASSERT + "const { describe, it } = require('node:test');\n"
PYTHON = "assert 1 == 1", "assert [1] == [2]", "{}['key']"
KILL = "__import__('os').kill(__import__('os').getpid(), 9)"
CARGO = '[package]\nname = "p"\nversion = "0.1.0"\nedition = "2021"\n'
LINTRUNNER = """[[linter]]
code = 'RUFF'
include_patterns = ['*.py']
command = ['python', '-m', 'lintrunner_adapters', 'run', 'ruff_linter', '@{{PATHSFILE}}']
"""


def pytest(name, command, needs="pytest", **options):
    form = "class TestNAME:\n    @mark.parametrize('x', ['a - b'])\n    def test_NAME(self, x):\n"
    unit = units(form + "        print('error: only noise')\n        BODY\n", *PYTHON)
    crash = f"def test_NAME():\n    {KILL}\n"
    frame = "from pytest import mark\n{}"
    return Tool(
        name, needs, command, "tests/test_a.py", unit, frame, crash=crash, **options
    )


TOOLS = [
    pytest(
        "pytest",
        "pytest --color=yes",
        stopping=("pytest --maxfail=1", "pytest && mypy ."),
    ),
    pytest("pytest-xdist", "pytest -v -n 2 -rA"),
    pytest("pytest-no-summary", "pytest -q -rs --tb=short"),
    pytest(
        "pytest-make",
        "make test",
        "make",
        files={"Makefile": "test:\n\tpytest -q\nall: test\n\tmypy .\n"},
        stopping=("make all",),
    ),
    Tool(
        "unittest",
        "python",
        "python -m unittest -v",
        "test_a.py",
        units(
            "class CaseNAME(TestCase):\n    def test_NAME(self):\n        BODY\n",
            *PYTHON,
        ),
        "from unittest import TestCase\n{}",
        stopping=("python -m unittest -vf",),
        crash=f"class CaseNAME(TestCase):\n    def test_NAME(self):\n        {KILL}\n",
    ),
    Tool(
        "cargo",
        "cargo",
        "cargo test --offline --no-fail-fast",
        "tests/a.rs",
        units(
            "#[test]\nfn NAME() { BODY }\n", "", "assert_eq!(1, 2);", 'panic!("no");'
        ),
        files={"Cargo.toml": CARGO, "src/lib.rs": ""},
        stopping=("cargo test --offline",),
        crash="#[test]\nfn NAME() { std::process::abort(); }\n",
    ),
    *(
        Tool(
            name,
            "go",
            command,
            "a_test.go",
            units(
                'func TestNAME(t *testing.T) { t.Run("sub", func(t *testing.T) { BODY }) }\n',
                *("", 't.Error("got 1")', 't.Fatal("no file")'),
            ),
            'package a\nimport "testing"\n{}',
            {"go.mod": "module example.com/a\ngo 1.21\n"},
            ("go test -failfast ./...",),
            'func TestNAME(t *testing.T) { panic("boom") }\n',
        )
        for name, command in {
            "go": "go test ./...",
            "go-verbose": "go test -v ./...",
        }.items()
    ),
    javascript("node-tap", "node --test --test-reporter=tap", "it", NODE),
    javascript("node-spec", "node --test --test-reporter=spec", "it", NODE),
    javascript("jest", "jest", "test", ASSERT, ("jest --bail",)),
    javascript(
        "jest-npm",
        "npm test",
        "test",
        ASSERT,
        ("npm run all",),
        {"package.json": '{"scripts": {"test": "jest", "all": "jest && eslint ."}}'},
    ),
    javascript(
        "vitest",
        "vitest run --globals",
        "test",
        ASSERT,
        ("vitest run --globals --bail 1",),
    ),
    javascript("mocha", "mocha", "it", ASSERT, ("mocha -b",)),
    Tool(
        "googletest",
        "gtest",
        "./a_test",
        "a_test.cc",
        units("TEST(Suite, NAME) { BODY }\n", "", "EXPECT_EQ(1, 2);", "throw 1;"),
        "#include <gtest/gtest.h>\n{}",
        stopping=("./a_test --gtest_fail_fast",),
        crash="TEST(Suite, NAME) { abort(); }\n",
        build="g++ a_test.cc -o a_test $(pkg-config --cflags --libs gtest_main)",
    ),
    Tool(
        "ctest",
        "ctest",
        "ctest --output-on-failure",
        "CTestTestfile.cmake",
        units(
            'add_test(NAME sh -c "BODY")\n',
            "true",
            "echo wrong sum && false",
            "echo no file && false",
        ),
        stopping=("ctest --stop-on-failure",),
        crash='add_test(NAME sh -c "kill -11 $$")\n',
    ),
    checker(
        "gcc",
        "gcc -fsyntax-only *.c",
        "{name}.c",
        "int a;",
        "int f() { return b; }",
        "int f() { return 0 }",
    ),
    checker(
        "clang",
        "clang -fsyntax-only *.c",
        "{name}.c",
        "int a;",
        "int f() { return b; }",
        "int f() { return 0 }",
    ),
    Tool(
        "rustc",
        "rustc",
        "rustc --crate-type lib --emit=metadata lib.rs",
        "lib.rs",
        units("pub fn NAME() -> u8 { BODY }\n", "1", "NAME_missing", '"text"'),
    ),
    checker(
        "tsc",
        "tsc --noEmit --pretty *.ts",
        "{name}.ts",
        "export {}",
        "export const a: number = ''",
        "export const a = b",
    ),
    checker("mypy", "mypy .", "{name}.py", "a = 1", "a: int = ''", "a = b"),
    checker("ruff", "ruff check .", "{name}.py", "a = 1", "import os", "a = b"),
    checker(
        "ruff-concise",
        "ruff check --output-format concise .",
        "{name}.py",
        "a = 1",
        "import os",
        "a = b",
    ),
    checker(
        "flake8",
        "flake8 --count --show-source",
        "{name}.py",
        "a = 1",
        "import os",
        "a = b",
    ),
    checker("black", "black --check --diff .", "{name}.py", "a = 1", "a=1", "a = ("),
    checker(
        "eslint",
        "eslint src",
        "src/{name}.js",
        *("export const a = 1;", "const a = 1;", "debugger;"),
        {
            "eslint.config.js": "module.exports = [{rules: {'no-unused-vars': 2, 'no-debugger': 2}}];"
        },
    ),
    checker(
        "lintrunner",
        "lintrunner *.py",
        "{name}.py",
        *("a = 1", "import os", "a = b"),
        {".lintrunner.toml": LINTRUNNER},
        "git init --quiet",
    ),
]


def is_installed(tool):
    if tool.needs == "gtest":
        probe = subprocess.run("pkg-config gtest_main", shell=True, capture_output=True)
        return not probe.returncode
    return bool(shutil.which(tool.needs))


def job_log(tool, folder, state, command=None, offset=0):
    """Write the project with its units in that state, and run the command in it."""
    files = dict(tool.files)
    texts = {
        name: (tool.unit | {"crash": tool.crash})[kind].replace("NAME", name)
        for name, kind in state.items()
    }
    comment = "# \n" if tool.file.endswith((".py", ".cmake")) else "//\n"
    above = comment.replace(" ", " a") * offset
    if "{name}" in tool.file:
        files |= {tool.file.format(name=name): above + t for name, t in texts.items()}
    else:
        text = "".join(texts.values()).replace("func Test", "func Test_")
        files[tool.file] = above + tool.frame.replace("{}", text)
    shutil.rmtree(folder, ignore_errors=True)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    command = command or tool.command
    environment = os.environ | {"CI": "true", "GITHUB_ACTIONS": "true"}
    options = {"cwd": folder, "env": environment, "text": True}
    subprocess.run(["bash", "-ec", tool.build], check=True, **options)
    result = subprocess.run(
        ["bash", "-ec", f"{command}\nexit $?"],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        **options,
    )
    assert result.returncode, f"{command} has passed: {result.stdout}"
    lines = [
        *(
            f"##[group]Run {command.splitlines()[0]}",
            *command.splitlines(),
            "shell: /usr/bin/bash -e {0}",
            "##[endgroup]",
        ),
        *map(as_the_runner_shows, _portable(result.stdout, folder).splitlines()),
        f"##[error]Process completed with exit code {result.returncode}.",
    ]
    return "".join(f"2027-01-01T00:00:00.0000000Z {line}\n" for line in lines)


def _portable(output, folder):
    """With a runner's paths in place of this machine's."""
    output = output.replace(str(folder), WORK).replace(sys.prefix, "/opt/python")
    output = re.sub(r"[\w./-]*/node_modules/", f"{WORK}/node_modules/", output)
    output = re.sub(r"[\w./-]*/go/src/", "/usr/local/go/src/", output)
    return output.replace(sys.base_prefix, "/opt/python").replace(
        str(Path.home()), "/home/runner"
    )


def as_the_runner_shows(line):
    """A workflow command loses its properties in the log."""
    if line.startswith("::error"):
        text = line[2:].partition("::")[2]
        return "##[error]" + text.replace("%0A", "\n").replace("%25", "%")
    return line.replace("::group::", "##[group]").replace(
        "::endgroup::", "##[endgroup]"
    )


def pairs(tool, folder):
    base = {"alpha": BAD, "beta": GOOD}
    trunk = job_log(tool, folder, base)
    more = job_log(tool, folder, base | {"omega": BAD})

    def pair(change, verdict, pull, shows="", trunk=trunk):
        name = f"{tool.name}: {change}"
        return {"id": name, "tool": tool.name, "verdict": verdict, "shows": shows} | {
            "trunk": trunk,
            "pull": pull,
        }

    moved = job_log(tool, folder, {"aaa": GOOD} | base, offset=3)
    yield pair("a good one is added, and lines move", "same", moved)
    yield pair("one of two is mended", "same", trunk, trunk=more)
    yield pair("one more fails", "new", more, "omega")
    yield pair(
        "it fails otherwise", "new", job_log(tool, folder, base | {"alpha": OTHER})
    )
    if tool.crash:
        yield pair(
            "it crashes", "new", job_log(tool, folder, base | {"omega": "crash"})
        )
    for command in tool.stopping:
        stopped = job_log(tool, folder, base, command)
        hiding = job_log(tool, folder, base | {"omega": BAD}, command)
        yield pair(f"`{command}` stops early", "new", stopped, trunk=hiding)


def all_pairs(names=()):
    """Yield the pairs of each tool that is installed, or of those named."""
    os.environ["PATH"] = (
        f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    )
    with tempfile.TemporaryDirectory() as folder:
        for tool in TOOLS:
            if names and tool.name not in names:
                continue
            if is_installed(tool):
                yield from pairs(tool, Path(folder, "project").resolve())
            else:
                print(
                    f"{tool.name} is left out: {tool.needs} is not installed",
                    file=sys.stderr,
                )


if __name__ == "__main__":
    for found in all_pairs(sys.argv[1:]):
        print(json.dumps(found), flush=True)
