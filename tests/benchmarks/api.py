"""The API check on real packages: what it finds, how fast, and that `--fix` is safe."""

import ast
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.timing import print_machine, timed
from tests.support.programs import CACHE, call, program

PYTHON = CACHE / "bench/bin/python"
API = (sys.executable, "-m", "trunkwright", "api")
FIXED = ("torch", "sympy", "networkx", "numpy", "onnx", "mpmath")
# From a small module up to the largest package file.
SINGLE_FILES = (
    "nn/modules/flatten.py",
    "sparse/__init__.py",
    "optim/adam.py",
    "__init__.py",
)


def import_all(root, package, scratch):
    script, report = Path(__file__).with_name("import_all.py"), scratch / "report.json"
    seconds = timed(PYTHON, "-P", script, root, package, report, cwd=scratch)
    return json.loads(report.read_text()), seconds


def findings_in(path):
    return json.loads(
        subprocess.run([*API, path, "--format=json"], capture_output=True).stdout
    )


def statement_names(file):
    """What a `def` or `class` outside every function and class is called."""
    names, queue = set(), [ast.parse(Path(file).read_bytes())]
    while queue:
        node = queue.pop()
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            names.add(node.name)
        else:
            queue += ast.iter_child_nodes(node)
    return names


def accuracy(modules, findings):
    missing = {
        (module, name)
        for module, seen in modules.items()
        if seen["all"] is not None and "._" not in module
        for name in seen["own"]
        if name not in seen["all"] and not name.startswith("_")
    }
    written = {
        (m, name) for m, name in missing if name in statement_names(modules[m]["file"])
    }

    def named(rule):
        return {
            (f["module"], f["name"])
            for f in findings
            if f["rule"] == rule and f["module"] in modules
        }

    for label, truth in (
        ("made by def or class", written),
        ("made in any way", missing),
    ):
        found = len(truth & named("unlisted"))
        print(
            f"Missing from __all__, {label}: found {found} of {len(truth)} ({found / len(truth):.1%})"
        )
    listed = [
        pair for pair in named("unlisted") if pair[1] in (modules[pair[0]]["all"] or ())
    ]
    print(
        f"Accused though listed at run time: {len(listed)} of {len(named('unlisted'))}"
    )
    existing = [
        pair for pair in named("undefined") if pair[1] in modules[pair[0]]["names"]
    ]
    print(
        f"Called undefined though it exists: {len(existing)} of {len(named('undefined'))}"
    )


def whole_tree(site, scratch):
    torch = site / "torch"
    print(f"\ntorch: {len(list(torch.rglob('*.py'))):,} files")
    modules = import_all(site, "torch", scratch)[0]
    accuracy(modules, findings_in(torch))
    ruff = (
        program("ruff"),
        "check",
        "--no-cache",
        "--isolated",
        "--no-respect-gitignore",
        ".",
    )
    rounds = [
        (
            import_all(site, "torch", scratch)[1],
            timed(*API, "--no-cache", torch, statuses=(1,)),
            timed(*API, torch, statuses=(1,)),
            timed(*ruff, statuses=(1,), cwd=torch),
        )
        for _ in range(7)
    ]
    importing, cold, warm, theirs = map(statistics.median, zip(*rounds, strict=True))
    print(
        f"Median of 7: importing {importing:.1f} s; `ruff check --no-cache` {theirs:.2f} s"
    )
    for name, seconds in (("cold", cold), ("cached", warm)):
        print(
            f"The check, {name}: {seconds:.2f} s, {importing / seconds:.1f} times as fast as importing"
        )


def single_files(site):
    print(f"\n{'One file, median seconds of 7':<32}{'check':>7}{'black':>7}")
    for name in SINGLE_FILES:
        file = site / "torch" / name
        black = (program("black"), "--check", "--no-cache", file)
        pairs = [
            (timed(*API, file, statuses=(0, 1)), timed(*black, statuses=(0, 1)))
            for _ in range(7)
        ]
        ours, theirs = map(statistics.median, zip(*pairs, strict=True))
        print(f"{name:<32}{ours:>7.2f}{theirs:>7.2f}", flush=True)


def fix_a_copy(site, package, scratch):
    root = scratch / "site-packages"
    for source in (site / package, *site.glob(f"{package}.libs")):
        shutil.copytree(source, root / source.name)
    before = import_all(root, package, scratch)[0]
    assert Path(before[package]["file"]).is_relative_to(root)
    runs = [
        subprocess.run([*API, "--fix", root / package], capture_output=True, text=True)
        for _ in range(2)
    ]
    fixed, again = (
        {line for line in run.stderr.splitlines() if line.startswith("fixed ")}
        for run in runs
    )
    after = import_all(root, package, scratch)[0]
    broken = [
        name
        for name, seen in before.items()
        if name not in after or seen["star_works"] > after[name]["star_works"]
    ]
    left = runs[0].stdout.count("not fixed for you")
    print(
        f"{package:<12}{len(before):>9}{len(fixed):>7}{left:>9}{len(broken):>8}{len(again):>12}",
        *broken[:5],
        flush=True,
    )
    shutil.rmtree(root)
    return not (broken or again)


if __name__ == "__main__":
    print_machine()
    # The user's own cache stays as it is, and one inside the checkout would not be used.
    cache = tempfile.TemporaryDirectory()
    os.environ["XDG_CACHE_HOME"] = cache.name
    site = Path(
        call(PYTHON, "-c", "import sysconfig; print(sysconfig.get_path('purelib'))")
    )
    with tempfile.TemporaryDirectory() as directory:
        whole_tree(site, Path(directory))
        single_files(site)
        print("\n--fix         modules  fixed  by hand  broken  second run")
        results = [fix_a_copy(site, package, Path(directory)) for package in FIXED]
    sys.exit(not all(results))
