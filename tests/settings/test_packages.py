import random

import pytest

from tests.settings.test_files import SAVED_AS
from trunkwright.bot.features import FEATURES
from trunkwright.settings import Package, PathIndex, affected_packages, uncovered

# Users have stored this; it must keep meaning the same.
PACKAGES_FORMAT_1 = """\
packages:
  core: {paths: [core/, "docs/**"], label: "area: core"}
  web:
    paths: web
    depends_on: [Core]
  all: {paths: [.]}
affects_all_packages: [uv.lock]
"""


@pytest.mark.parametrize("saved_as", SAVED_AS)
def test_packages_mean_the_same_however_the_file_is_saved(saved_as):
    text = SAVED_AS[saved_as](PACKAGES_FORMAT_1)
    config, problems = FEATURES.read_config(text.encode())
    assert problems == [] and config.affects_all_packages == ("uv.lock",)
    assert config.packages == (
        Package("core", ("core/", "docs/**"), label="area: core"),
        Package("web", ("web",), ("core",)),
        Package("all", ("*",)),
    )


@pytest.mark.parametrize(
    "entries, line, message",
    [
        ("web:\n    paths: w\n    depends_on:\n    - coer", 6, "did you mean `core`?"),
        ("web: {paths: w, depends_on: web}", 3, "a cycle: web -> web;"),
        (
            "a: {paths: a, depends_on: [core, b]}\n  b: {paths: b, depends_on: c}\n"
            "  c: {paths: c, depends_on: a}",
            3,
            "a cycle: a -> b -> c -> a;",
        ),
        ("Core: {paths: c}", 3, "given twice"),
        ("web:", 3, "needs its files"),
        ("web: {label: web}", 3, "`paths` is missing"),
        ("web: {paths: w, depends: core}", 3, "did you mean `depends_on`?"),
        ("web: {paths: ../web}", 3, "without `..`"),
        ("web: {paths: -web}", 3, "covers no file"),
        ("a $b: {paths: a}", 3, "not a package name"),
        ("-a: {paths: a}", 3, "not a package name"),
    ],
)
def test_a_fault_is_named_with_its_line(entries, line, message):
    text = f"packages:\n  core: {{paths: core}}\n  {entries}\n"
    config, (problem,) = FEATURES.read_config(text.encode())
    assert problem.line == line and message in problem.message
    assert config.packages == ()


def test_aliases_that_multiply_the_entries_are_refused():
    lines = ["packages:", f"  p: &p {{paths: [{'a, ' * 300}]}}"]
    lines += (f"  p{number}: *p" for number in range(300))
    (problem,) = FEATURES.read_config("\n".join(lines).encode())[1]
    assert "over 50000 entries" in problem.message


def test_a_chain_may_be_longer_than_pythons_stack():
    lines = ["packages:", "  p0: {paths: p0}"]
    lines += (f"  p{n + 1}: {{paths: x, depends_on: p{n}}}" for n in range(1100))
    config, _ = FEATURES.read_config("\n".join(lines).encode())
    assert len(affected_packages(config.packages, (), ["p0/a"])) == 1101


def test_the_index_finds_what_trying_every_path_finds():
    rng = random.Random(0)
    pieces, names = ["a", "b", "/", "*", "**", "?"], ["a", "b", "ab", "ba", "a-"]
    for _ in range(2000):
        patterns = tuple(
            sign + "".join(rng.choices(pieces, k=rng.randint(1, 4)))
            for sign in ("", rng.choice(["", "-"]))
        )
        paths = ["/".join(rng.choices(names, k=rng.randint(1, 3))) for _ in range(4)]
        expected = uncovered(patterns, paths) != paths
        assert PathIndex(paths).has_covered(patterns) is expected, (patterns, paths)
