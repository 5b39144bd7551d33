"""`api --since --signatures` beside griffe, on consecutive releases of public packages.

Arguments such as `rich:13.9.4:14.0.0` choose other releases. Each disagreement is printed.
"""

import json
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

from tests.benchmarks.signatures.verdict import is_real
from tests.benchmarks.timing import print_machine, timed
from tests.support.programs import CACHE, call, git

RELEASES = (
    "pydantic:2.11.10:2.12.0",
    "onnxscript:0.5.7:0.6.0",
    "torchao:0.16.0:0.17.0",
    "httpx:0.27.2:0.28.0",
    "click:8.1.8:8.2.0",
    "networkx:3.4.2:3.5",
    "flask:2.2.5:2.3.0",
    "urllib3:1.26.20:2.0.2",
    "marshmallow:3.26.1:4.0.0",
    "sqlalchemy:1.4.54:2.0.0",
)
# Their dependencies are large, and .venv has those that are needed.
WITHOUT_DEPENDENCIES = ("onnxscript", "torchao", "transformers")
GRIFFE = CACHE / "griffe/bin"
HERE = Path(__file__).parent
RUNS = 3
ABOUT = {
    "removed": "removed",
    "member-removed": "removed",
    "kind-changed": "kind",
    "base-removed": "base",
    "abstract-added": "abstract",
    "became-frozen": "frozen",
}


def installed(package, version):
    folder = CACHE / "releases" / f"{package}-{version}"
    if not folder.exists():
        options = ["--no-deps"] * (package in WITHOUT_DEPENDENCIES)
        pip = (sys.executable, "-m", "pip", "install", "--quiet", "--no-compile")
        call(*pip, *options, "--target", folder, f"{package}=={version}")
    return folder


def two_commits(package, folders, repository):
    git(None, "init", "--quiet", repository)
    for tag, folder in zip(("old", "new"), folders, strict=True):
        shutil.rmtree(repository / package, ignore_errors=True)
        ignore = shutil.ignore_patterns("__pycache__", "*.so")
        shutil.copytree(folder / package, repository / package, ignore=ignore)
        git(repository, "add", "--all")
        git(repository, "commit", "--quiet", "--message", tag)
        git(repository, "tag", tag)


def output_of(*command, cwd=None):
    result = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert result.stdout, result.stderr
    return json.loads(result.stdout)


def our_claim(finding):
    what = finding["message"].partition(". Before:")[0]
    names = re.findall(r"(?:parameter|default of|(?<=`) to) `\**(\w+)`", what)
    return {
        "path": f"{finding['module']}.{finding['name']}",
        "about": ABOUT.get(finding["rule"], "parameter"),
        "names": names[: 2 if finding["rule"] == "parameter-renamed" else 1],
        "said": what,
    }


def observed(folder, paths, scratch):
    (scratch / "questions").write_text(json.dumps(sorted(paths)))
    files = scratch / "questions", scratch / "answers"
    call(sys.executable, "-P", "-B", HERE / "observe.py", folder, *files, cwd=scratch)
    return json.loads(files[1].read_text())


def keys(claim, old):
    """The same for every way to name one break."""
    names = {claim["path"], old[claim["path"]].get("identity", claim["path"])}
    details = claim.get("names") or ["a base" if claim["about"] == "base" else None]
    return {(n.replace(".__new__", ".__init__"), d) for n in names for d in details}


def judged(claims, old, new):
    seen, distinct = set(), []
    for claim in claims:
        if seen.isdisjoint(own := keys(claim, old)):
            distinct.append(
                claim | {"real": is_real(claim, old[claim["path"]], new[claim["path"]])}
            )
        seen |= own
    return distinct, seen


def is_covered(claim, old, ours):
    """We name each name of a module that is gone, and only the ancestor that lost a base."""
    seen, inside = old[claim["path"]], claim["path"] + "."
    if seen["kind"] == "module" and any(name.startswith(inside) for name, _ in ours):
        return True
    ancestors = seen["bases"] if claim["about"] == "base" else []
    return not ours.isdisjoint(keys(claim, old) | {(a, "a base") for a in ancestors})


def compare(package, versions, scratch):
    folders, repository = [
        installed(package, v) for v in versions
    ], scratch / "repository"
    two_commits(package, folders, repository)
    command = (
        sys.executable,
        "-P",
        "-m",
        "trunkwright",
        "api",
        "--since=old",
        "--signatures",
    )
    findings = output_of(*command, "--format=json", cwd=repository)
    ours = [our_claim(finding) for finding in findings if finding["rule"] != "added"]
    theirs = output_of(
        GRIFFE / "python", "-P", HERE / "griffe_breaks.py", package, *folders
    )
    counts = Counter(values=sum(claim["about"] == "value" for claim in theirs))
    theirs = [claim for claim in theirs if claim["about"] != "value"]
    counts["tests"] = sum(".tests." in claim["path"] for claim in theirs)
    theirs = [claim for claim in theirs if ".tests." not in claim["path"]]
    old, new = (
        observed(f, {c["path"] for c in ours + theirs}, scratch) for f in folders
    )
    (ours, our_keys), (theirs, _) = judged(ours, old, new), judged(theirs, old, new)
    for tool, claims in (("ours", ours), ("griffe", theirs)):
        for claim in claims:
            verdict = {True: "real", False: "false", None: "unsettled"}[claim["real"]]
            counts[tool, verdict] += 1
            is_missed = (
                tool == "griffe"
                and claim["real"]
                and not is_covered(claim, old, our_keys)
            )
            counts["missed"] += bool(is_missed)
            if is_missed or verdict != "real":
                said = re.sub(r"\x1b\[\d+m", "", claim["said"])[-130:]
                print(
                    f"  {'missed' if is_missed else f'{verdict}, {tool}'}: {claim['path']}: {said}"
                )
    griffe = (GRIFFE / "griffe", "check", package, "--against=old", "--search=.")
    rounds = [
        [timed(*c, statuses=(0, 1), cwd=repository) for c in (command, griffe)]
        for _ in range(RUNS)
    ]
    counts["our seconds"], counts["their seconds"] = map(
        statistics.median, zip(*rounds, strict=True)
    )
    return counts


def report(name, counts):
    real, mine, theirs = (
        counts["griffe", "real"],
        counts["our seconds"],
        counts["their seconds"],
    )
    found = real - counts["missed"]
    tools = (
        f"{tool} "
        + ", ".join(f"{counts[tool, v]} {v}" for v in ("real", "false", "unsettled"))
        for tool in ("ours", "griffe")
    )
    print(
        f"{name}: {'; '.join(tools)}. We find {found} of its {real} ({found / max(real, 1):.1%})."
        f" {mine:.2f} s against {theirs:.2f} s, {theirs / mine:.1f} times as fast."
        f" It also lists {counts['values']} changed values, and {counts['tests']} changes to tests.",
        flush=True,
    )


if __name__ == "__main__":
    print_machine()
    total = Counter()
    for release in sys.argv[1:] or RELEASES:
        package, *versions = release.split(":")
        with tempfile.TemporaryDirectory() as directory:
            report(release, counts := compare(package, versions, Path(directory)))
        total.update(counts)
    report("In all", total)
