"""`trunkwright owners`."""

import pytest

from tests.support.programs import git, write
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


def test_owners_groups_the_paths_of_a_monorepo(checkout, capsys):
    rules = """
    - {name: Core, patterns: core, approved_by: [ada, bo], approvals: 2}
    - {name: Web, patterns: web, approved_by: [cy, bo]}
    """
    write(
        checkout,
        {
            ".github/trunkwright.yml": "combine_rules: true\ncode_owners: true",
            ".github/merge_rules.yaml": rules,
            "CODEOWNERS": "*.js @cy @Ada",
        },
    )
    assert main(["owners", "core/a.py", "web/b.js", "core/c.py"]) == 0
    assert capsys.readouterr().out.splitlines() == [
        *("core/a.py, core/c.py", "  Core: 2 of ada, bo"),
        *("web/b.js", "  Web: cy, bo"),
        *("web/b.js", "  CODEOWNERS: cy, Ada"),
        "Fewest approvals: ada, bo",
    ]
    assert main(["owners", "core/a.py", "README"]) == 1
    assert "README\n  no rule covers this" in capsys.readouterr().out
