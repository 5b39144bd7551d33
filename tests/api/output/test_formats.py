"""Findings as text, annotations and SARIF."""

import json

F = "def f(): ...\n"
NONE = "__all__ = []\n"


def test_formats_keep_odd_paths_as_text(tree):
    name = "::a, b%\n.py"
    tree.write({name: NONE + F})
    assert tree.run(name).startswith("./::a, b%\\n.py:2: unlisted: ")
    (annotation,) = tree.run(name, "--format=github").splitlines()
    assert annotation.startswith(
        "::error file=%3A%3Aa%2C b%25%0A.py,line=2,title=unlisted::The"
    )
    sarif = json.loads(tree.run(name, "--format=sarif"))
    (result,) = sarif["runs"][0]["results"]
    place = {
        "artifactLocation": {"uri": "%3A%3Aa%2C%20b%25%0A.py"},
        "region": {"startLine": 2},
    }
    assert (sarif["version"], result["ruleId"]) == ("2.1.0", "unlisted")
    assert result["locations"] == [{"physicalLocation": place}]
