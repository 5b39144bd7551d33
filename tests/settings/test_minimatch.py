import pytest

from trunkwright.settings import FaultyPattern, Minimatch, SlowPattern, TimeBudget


@pytest.mark.parametrize(
    "glob, matched, unmatched",
    [
        ("docs", "docs", "docs/a"),
        ("*.md", "a.md .a.md", "docs/a.md a.MD"),
        ("docs/*", "docs/a", "docs/a/b docs"),
        ("docs/**", "docs/a docs/.a/b", "docs docs2/a"),
        ("**/a.py", "a.py x/y/a.py", "xa.py"),
        ("a/**/b", "a/b a/x/y/b", "a/xb"),
        ("a**b", "ab axb", "a/b"),
        ("a?c", "abc", "a/c ac"),
        ("*.{py,c{,pp}}", "a.py a.c a.cpp", "a.cp"),
        ("v{08..10}", "v08 v10", "v8 v11"),
        ("{a}", "{a}", "a"),
        ("[a-c][!x]", "ab cy", "ax db a/"),
        ("[[:digit:]]", "7", "a"),
        ("*.@(js|ts)?(x)", "a.js a.tsx", "a.jsts a.jsxx"),
        ("+(a|bc)", "a abca", "ab"),
        ("src/!(test)/*", "src/lib/a src/tests/a", "src/test/a"),
        ("!docs/**", "a.py", "docs/a"),
        ("!!a", "a", "b"),
        (r"\*", "*", "a"),
        ("#a", "", "#a"),
    ],
)
def test_a_glob_matches_as_it_does_in_javascript(glob, matched, unmatched):
    paths = f"{matched} {unmatched}".split()
    assert list(filter(Minimatch(glob).matches, paths)) == matched.split()


def test_without_dot_files_only_a_written_dot_matches_one():
    paths = ["a/b.yml", ".github/b.yml", "a/.b.yml", ".github/.c/b.yml"]
    for glob, matched in (("**/*.yml", paths[0]), (".github/**", paths[1])):
        matcher = Minimatch(glob, matches_dot_files=False)
        assert list(filter(matcher.matches, paths)) == [matched]


def test_a_path_that_would_make_a_regex_backtrack_is_judged():
    assert not Minimatch("*a" * 40 + "?b").matches("a" * 200 + "bbb")


@pytest.mark.parametrize("sign", ["", "!"])
def test_a_glob_that_runs_out_of_time_gives_no_answer(sign):
    with pytest.raises(SlowPattern):
        Minimatch(f"{sign}+(a|aa)+(a|aa)?b").matches("a" * 200 + "bbb")


def test_quick_matches_run_out_of_time_together():
    glob, budget = Minimatch("**/*.py"), TimeBudget()
    budget.seconds_left = 0.01
    with pytest.raises(SlowPattern):
        for _ in range(1_000_000):
            assert glob.matches("a/b.py", budget)


@pytest.mark.parametrize(
    "glob, message",
    [
        ("a" * 5000, "longer than 4096"),
        ("{a,b}" * 30, "more than 1000 choices"),
        ("{1..999999999}", "more than 1000 choices"),
        ("a" * 100 + "{1..999}", "too long"),
        ("{" * 2000 + "a,b" + "}" * 2000, "nested too deeply"),
        ("@(" * 1300 + "a" + ")" * 1300, "nested too deeply"),
        ("a!(b)!(c)", "only one"),
    ],
    ids=lambda text: text[:20],
)
def test_a_glob_that_would_cost_too_much_is_refused(glob, message):
    with pytest.raises(FaultyPattern, match=message):
        Minimatch(glob)
