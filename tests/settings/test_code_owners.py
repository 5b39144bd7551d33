"""CODEOWNERS is read as GitHub reads it."""

import itertools
import random

import pytest

from tests.support.programs import git
from trunkwright.settings import read_code_owners


def read(text):
    return read_code_owners([None, text.encode(), b"* @in-docs"])


@pytest.mark.parametrize(
    "pattern, owned, unowned",
    [
        ("*", "a b/c .d", ""),
        ("*.js", "a.js b/c.js d.js/e", "a.JS a.jsx"),
        ("/build/logs/", "build/logs/a build/logs/b/c", "build/logs x/build/logs/a"),
        ("docs/*", "docs/a.md", "docs/b/c.md x/docs/a.md"),
        ("/*", "a", "b/c"),
        ("docs/**", "docs/a docs/b/c", "docs docsy/a"),
        ("apps/", "apps/a x/apps/b/c", "apps myapps/a"),
        ("**/logs", "logs/a x/y/logs/b x/logs", "blogs/a"),
        ("a/**/b", "a/b a/x/y/b/c", "a/xb x/a/b"),
        ("/scripts", "scripts scripts/a", "scripts2 x/scripts"),
        ("a?c", "abc", "a/c ac"),
        (r"/pages/\[id\]/", "pages/[id]/a", "pages/i/a"),
        ("/app/(home)/+page.js", "app/(home)/+page.js", "app/home/page.js"),
        ("/c#/", "c#/a", "c/a"),
    ],
)
def test_a_pattern_covers_what_githubs_documentation_says(pattern, owned, unowned):
    owners = read(f"{pattern} @ada")
    assert not owners.problems
    paths = f"{owned} {unowned}".split()
    assert [path for path in paths if owners.owners_of(path)] == owned.split()


def test_patterns_match_as_in_gitignore(tmp_path):
    rng, names = random.Random(0), ["a", "b", "ab", "ba.c"]
    paths = [
        "/".join((*p, "a.c"))
        for n in range(4)
        for p in itertools.product(names, repeat=n)
    ]
    git(tmp_path, "init", "--quiet")
    pieces = [*names, "**", "*", "a*", "*b*", "?", "*.c"]
    for _ in range(80):
        # A last `*` is where the two are documented to differ.
        body = [
            *rng.choices(pieces, k=rng.randrange(3)),
            rng.choice(names + pieces[6:]),
        ]
        pattern = rng.choice(["", "/"]) + "/".join(body) + rng.choice(["", "/"])
        (tmp_path / ".gitignore").write_text(f"{pattern}\n/always\n")
        ignored = git(tmp_path, "check-ignore", "always", *paths).split()[1:]
        assert (
            list(filter(read(f"{pattern} @ada").owners_of, paths)) == ignored
        ), pattern


def test_the_last_matching_line_alone_decides():
    owners = read(
        "# Everything\n* @all\n\n  /a/ @Ada\t@org/a-team a@example.com # why\n"
        "/a/free\n/my\\ docs/ @bo#why\n"
    )
    assert owners.owners_of("x") == ("all",)
    assert owners.owners_of("a/x") == ("Ada", "org/a-team", "a@example.com")
    assert owners.owners_of("a/free/x") == ()
    assert owners.owners_of("my docs/x") == ("bo",)


@pytest.mark.parametrize(
    "line", ["!a @bo", "[ab] @bo", r"\#a @bo", "a bo", "a @bo, @cy", "a @", "a*** @bo"]
)
def test_a_faulty_line_is_skipped_and_reported(line):
    owners = read(f"* @ada\r\n{line}\r\n")
    assert [problem.line for problem in owners.problems] == [2]
    assert owners.owners_of("a") == ("ada",)


def test_the_first_file_that_exists_counts_even_if_it_is_empty():
    assert read_code_owners([b"", b"* @ada", None]).owners_of("a") == ()
    assert read_code_owners([None, None, None]) is None


@pytest.mark.parametrize(
    "pattern, name", [("*a" * 40 + "?b", "a" * 41 + "b"), ("**/a*/" * 40 + "?b", "ab")]
)
def test_a_path_that_would_make_a_regex_backtrack_keeps_its_owner(pattern, name):
    owners = read(f"* @ada\n{pattern} @bo")
    assert owners.owners_of(f"{'a' * 50}/" * 80 + "a" * 200 + "bbb") == ("ada",)
    assert owners.owners_of(f"{'a' * 50}/" * 80 + name) == ("bo",)
