"""Times `trunkwright affected` on 100,000 files in 200 packages, with Python's start."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks.timing import print_machine, timed
from tests.support.programs import call, git, write
from tests.support.sandbox.store import GIT_ENV

PACKAGES = [f"package{number:03}" for number in range(200)]
FILES = [
    f"packages/{package}/src/part{number // 25}/module{number}.py"
    for package in PACKAGES
    for number in range(500)
]
AFFECTED = (sys.executable, "-m", "trunkwright", "affected")
RUNS = 7


def config(paths):
    lines = ["affects_all_packages: [uv.lock, '**/*.lock']", "packages:"]
    for number, name in enumerate(PACKAGES):
        needed = ", ".join(PACKAGES[max(number - 3, 0) : number])
        own = paths.replace("NAME", name)
        lines.append(f"  {name}: {{paths: [{own}], depends_on: [{needed}]}}")
    return {".github/trunkwright.yml": "\n".join(lines)}


def create(root):
    """The tag `all` differs from HEAD in each file, and the tag `one` in the last."""
    stream = "".join(f"blob\nmark :{n}\ndata 2\n{n}\n\n" for n in (1, 2))
    for tag, paths, mark in (
        ("all", FILES, 1),
        ("one", FILES[:-1], 2),
        ("", FILES[-1:], 2),
    ):
        stream += "commit refs/heads/main\nmark :3\n"
        stream += "committer A <a@example.com> 0 +0000\ndata 0\n"
        stream += "".join(f"M 100644 :{mark} {path}\n" for path in paths)
        stream += f"reset refs/tags/{tag}\nfrom :3\n\n" if tag else ""
    git(root, "init", "--quiet", "--initial-branch=main")
    options = {"cwd": root, "env": GIT_ENV, "text": True, "check": True}
    subprocess.run(["git", "fast-import", "--quiet"], input=stream, **options)
    git(root, "reset", "--quiet", "--hard")
    # Git reads a file again for as long as it is no older than the index.
    time.sleep(2)
    git(root, "status")


def main():
    print_machine()
    print(git(None, "--version"))
    with tempfile.TemporaryDirectory() as folder:
        # An installed copy has its bytecode, and the first call writes it here.
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ["PYTHONPYCACHEPREFIX"] = f"{folder}/bytecode"
        (root := Path(folder, "repository")).mkdir()
        create(root)
        for title, since, paths, expected in (
            ("One file changed", "one", "packages/NAME", 1),
            ("All files changed", "all", "packages/NAME", 200),
            ("All changed, all excluded", "all", "packages/NAME, '-**.py'", 0),
            ("All changed, leading wildcards", "all", "'**/NAME/docs'", 0),
        ):
            write(root, config(paths))
            command = (*AFFECTED, "--since", since)
            assert len(call(*command, cwd=root).split()) == expected
            times = [timed(*command, cwd=root) for _ in range(RUNS)]
            print(
                f"{title}: median {statistics.median(times):.2f} s,"
                f" from {min(times):.2f} to {max(times):.2f} s"
            )
        status = ("git", "status", "--porcelain", "--untracked-files=all")
        times = [timed(*status, cwd=root) for _ in range(RUNS)]
        print(f"`git status` alone: median {statistics.median(times):.2f} s")


if __name__ == "__main__":
    main()
