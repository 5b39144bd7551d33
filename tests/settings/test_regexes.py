import random
import re

import pytest

from trunkwright.settings import FaultyPattern, Regex, SlowPattern


def test_expressions_agree_with_pythons_where_the_two_languages_do():
    rng = random.Random(0)
    atoms = ["a", "b", ".", "[a-b]", "[^a]", r"\d", r"\/", "(a|b1)", "(?:a*b?)"]
    counts = ["", "", "*", "+", "?", "*?", "{2}", "{1,2}", "{2,}"]
    places = ["^", "$", r"\b", "|", "(?=a)", "(?!a|b)", "(?<=a)", "(?<!b)"]
    pieces = [atom + count for atom in atoms for count in counts] + places * 5
    for _ in range(500):
        pattern = "".join(rng.choices(pieces, k=rng.randint(1, 4)))
        regex = Regex(pattern)
        for _ in range(8):
            text = "".join(rng.choices("ab1/", k=rng.randint(1, 6)))
            assert regex.matches(text) is bool(re.search(pattern, text)), (
                pattern,
                text,
            )


def test_javascripts_named_groups_are_read():
    regex = Regex("^(?<kind>feat|fix)/")
    assert regex.matches("fix/a") and not regex.matches("docs/a")


def test_a_name_that_would_make_a_regex_backtrack_is_judged():
    assert not Regex(r"^(\w+-?)+$").matches("a" * 250 + "!")


def test_an_expression_that_runs_out_of_time_gives_no_answer():
    with pytest.raises(SlowPattern):
        Regex("^(a|aa)+$").matches("a" * 250 + "!")


@pytest.mark.parametrize(
    "pattern, matched, unmatched",
    [
        (r"\Aa", "Aa", "a"),
        ("a{e}", "a{e}", "a"),
        ("a{,2}", "a{,2}", "a"),
        ("[[:digit:]]", "d]", "7"),
        (r"\w", "e", "é"),
    ],
)
def test_what_only_python_gives_a_meaning_to_is_read_as_in_javascript(
    pattern, matched, unmatched
):
    assert Regex(pattern).matches(matched) and not Regex(pattern).matches(unmatched)


@pytest.mark.parametrize(
    "pattern, message",
    [
        ("*-fix", "nothing to repeat"),
        ("(a", "left open"),
        ("[a", "left open"),
        ("a)", "closes nothing"),
        ("a{2,1}", "out of order"),
        ("[b-a]", "bad character range"),
        (r"(a)\1", "not supported"),
        ("(" * 17 + ")" * 17, "more than 16 levels"),
        ("(?R)", "nothing to repeat"),
        ("((a{999}){999}){999}", "too long"),
        ("a{0,99999999999}", "too long"),
        ("a" * 1001, "longer than 1000"),
    ],
    ids=lambda text: text[:20],
)
def test_a_faulty_expression_is_refused_with_its_fault(pattern, message):
    with pytest.raises(FaultyPattern, match=message):
        Regex(pattern)
