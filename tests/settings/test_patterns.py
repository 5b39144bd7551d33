import random

import pytest

from trunkwright.settings import uncovered


def covers(patterns, path):
    return not uncovered(tuple(patterns.split()), [path])


@pytest.mark.parametrize(
    "patterns, path, expected",
    [
        ("*", "a/b/c.py", True),
        ("*", ".github/x\n.yml", True),
        ("third_party/onnx", "third_party/onnx", True),
        ("third_party/onnx", "third_party/onnx/a/b.h", True),
        ("third_party/onnx", "third_party/onnx-other/a.h", False),
        ("third_party/onnx", "third_party/onnx\n", False),
        ("docs/", "docs/a.md", True),
        ("/docs", "docs/a.md", True),
        ("docs", "Docs/a.md", False),
        ("docs", "src/docs/a.md", False),
        ("*.md", "docs/a.md", False),
        ("*.md", "a.md.py", False),
        ("**.md", "docs/a.md", True),
        ("docs/*.md", "docs/deep/a.md", False),
        ("docs/**/*.md", "docs/deep/a.md", True),
        ("**vmap**", "torch/a/test_vmap.py", True),
        ("a?c", "abc", True),
        ("a?c", "a/c", False),
        ("a.c+", "abcc", False),
        ("* -secret", "secret/key", False),
        ("-secret *", "secret/key", False),
        ("* -secret", "secrets/key", True),
    ],
)
def test_a_pattern_covers_the_paths_that_it_should(patterns, path, expected):
    assert covers(patterns, path) is expected


def matches(pattern, text):
    if not pattern:
        return not text
    if pattern.startswith("*"):
        rest = pattern.lstrip("*")
        reach = text if pattern.startswith("**") else text.partition("/")[0]
        return any(matches(rest, text[i:]) for i in range(len(reach) + 1))
    fits = text[:1] not in ("", "/") if pattern[0] == "?" else text[:1] == pattern[0]
    return fits and matches(pattern[1:], text[1:])


def test_patterns_agree_with_their_definition():
    rng = random.Random(0)
    for _ in range(5000):
        pattern = "".join(
            rng.choices(["a", "b", "/", "*", "**", "?"], k=rng.randint(1, 6))
        )
        parts = [
            "".join(rng.choices("ab", k=rng.randint(1, 3)))
            for _ in range(rng.randint(1, 4))
        ]
        prefixes = ["/".join(parts[: i + 1]) for i in range(len(parts))]
        if trimmed := pattern.strip("/"):
            expected = any(matches(trimmed, prefix) for prefix in prefixes)
            assert covers(pattern, prefixes[-1]) is expected, (pattern, parts)
