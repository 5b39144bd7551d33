"""`trunkwright owners`."""

import pytest

from tests.programs import git, write
from trunkwright._cli import main

RULES = """\
- {name: Docs, patterns: [docs, -docs/conf.py], approved_by: [writer, org/docs]}
- {name: Source, patterns: [src/**], approved_by: []}
- {name: Core, patterns: ['*', -secret], approved_by: [maintainer]}
"""


@pytest.mark.parametrize(
    "paths, expected",
    [
        ("docs/a.md", "Docs: writer, org/docs\nCore: maintainer\n"),
        ("./src/a.py", "Source: no approval needed\nCore: maintainer\n"),
        ("docs/a.md src/a.py", "Core: maintainer\n"),
        ("src", "Source: no approval needed\nCore: maintainer\n"),
        ("docs/", "Core: maintainer\n"),
        ("secret/key", ""),
    ],
)
def test_owners_prints_only_the_rules_that_cover_every_path(
    checkout, capsys, paths, expected
):
    write(
        checkout,
        {".github/merge_rules.yaml": RULES, "docs/conf.py": "", "src/a.py": ""},
    )
    git(checkout, "add", ".")
    assert main(["owners", *paths.split()]) == (0 if expected else 1)
    assert capsys.readouterr().out == expected


def test_owners_reads_paths_from_where_it_is_run(checkout, monkeypatch, capsys):
    write(checkout, {".github/merge_rules.yaml": RULES, "docs/conf.py": ""})
    monkeypatch.chdir("docs")
    assert main(["owners", "a.md"]) == 0 and "Docs" in capsys.readouterr().out
    assert main(["owners", "../../a.md"]) == 2 and "outside" in capsys.readouterr().err
