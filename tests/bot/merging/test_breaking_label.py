"""`require_breaking_label`: a break of the public API has to be declared."""

import pytest

LABEL = "topic: bc breaking"
IMPL = "pkg/_impl.py"


@pytest.fixture(autouse=True)
def package(repo):
    repo.configure("require_breaking_label: true")
    repo.create_labels(LABEL)
    repo.commit({"pkg/__init__.py": "from ._impl import f", IMPL: "def f(a): ..."})


@pytest.mark.parametrize("label", [LABEL, "Breaking Change"])
def test_a_break_is_merged_only_with_the_label(repo, label):
    pr = repo.open_pr({IMPL: "def f(): ..."}, by="stranger")
    assert "It breaks the public API: `pkg.f`" in pr.comment(
        "@bot merge", by="maintainer"
    )
    assert not pr.merged
    pr.label(label)
    assert "Merged" in pr.comment("@bot merge", by="maintainer")


@pytest.mark.parametrize(
    "files",
    [{IMPL: "def f(a, b=1): ..."}, {"README.md": "Words"}, {"tests/test_a.py": "1 +"}],
)
def test_other_changes_need_no_label(repo, files):
    pr = repo.open_pr(files)
    repo.commit({"pkg/later.py": "def g(): ..."})
    assert "Merged" in pr.comment("@bot merge")


@pytest.mark.long(keep=3)
@pytest.mark.parametrize(
    "files",
    [
        {"pkg/__init__.py": "def f(:"},
        {IMPL: "def f(:"},
        {IMPL: None},
        {IMPL: ""},
        {
            IMPL: "def f(): ...",
            "pyproject.toml": "[tool.trunkwright.api]\nexclude = ['**']",
        },
        {
            IMPL: "def f(): ...",
            "pyproject.toml": "[tool.trunkwright.api]\npaths = ['docs']",
        },
        {IMPL: "def f(): ...", "pyproject.toml": "[tool.trunkwright.api"},
    ],
)
def test_a_pull_request_cannot_hide_its_break(repo, files):
    pr = repo.open_pr(files)
    assert "public API" in pr.comment("@bot merge") and not pr.merged


def test_force_gets_past_it_and_without_the_key_nothing_is_asked(repo):
    assert "Merged" in repo.open_pr({IMPL: "def f(): ..."}).comment(
        '@bot merge -f "it is urgent"', by="maintainer"
    )
    repo.configure("version: 1")
    assert "Merged" in repo.open_pr({IMPL: "def f(z): ..."}).comment("@bot merge")


def test_an_automatic_merge_waits_for_the_label(repo):
    pr = repo.open_pr({IMPL: "def f(): ..."})
    pr.comment("@bot merge --auto")
    assert pr.is_waiting
    pr.comment(f'@bot label "{LABEL}"'), pr.sweep()
    assert pr.merged and f"Label: {LABEL}" in pr.landed.message
