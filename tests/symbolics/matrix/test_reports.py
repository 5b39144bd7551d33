"""Choosing cells, planning jobs, and merging and showing results. No torch is needed."""

import json
import re
from pathlib import Path
from xml.etree import ElementTree

import pytest

from onnx_symbolics._cli import main
from onnx_symbolics.matrix import Selection
from onnx_symbolics.matrix._cells import Cell, split_test_id

NASTY = "<script>alert(1)</script>\n\n@everyone\x1b[31m\x00\n::error::made up"


def report(shard="1/1", outcome="passed", **selection):
    """Version 1, as it is stored."""
    return {
        "version": 1,
        "selections": [
            {
                "opsets": "all",
                "exporters": "dynamo",
                "devices": "cpu",
                "provider": "",
                "stock": False,
                "shard": shard,
            }
            | selection
        ],
        "environments": ["Python 3.11"],
        "results": [
            {
                "test": f"test_it[{shard} <i>]",
                "cell": {
                    "device": "cuda",
                    "provider": "cpu",
                    "exporter": "dynamo",
                    "opset": 18,
                    "stock": False,
                },
                "outcome": outcome,
                "message": NASTY if outcome == "failed" else "",
                "repeat": "onnx-symbolics matrix 'test_it.py'",
                "notes": ["Fell to the CPU: 1 Relu."],
                "seconds": 0.5,
            }
        ],
        "problems": [],
        "not_run": [],
    }


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", "summary.md")

    def run(command, status=0, reports=(), config=None):
        for index, content in enumerate(reports):
            Path(f"shards/{index}").mkdir(parents=True, exist_ok=True)
            Path(f"shards/{index}/matrix.json").write_text(json.dumps(content))
        if config is not None:
            text = f"[tool.onnx-symbolics.matrix]\n{config}\n"
            Path("pyproject.toml").write_text(text, "utf-8-sig", newline="\r\n")
        assert main(command.split()) == status
        return "".join(capsys.readouterr())

    return run


@pytest.mark.parametrize(
    "opsets, torchscript, dynamo",
    [
        ("all", range(9, 21), range(18, 24)),
        ("Lowest, highest", [9, 20], [18, 23]),
        ("11–13 19", [11, 12, 13, 19], [19]),
        ("21-highest", [], [21, 22, 23]),
    ],
)
def test_a_list_of_opsets_selects_those_that_each_exporter_has(
    opsets, torchscript, dynamo
):
    cells = Selection(opsets).cells(lambda: 23)
    assert [cell.opset for cell in cells] == [*dynamo, *torchscript]


@pytest.mark.parametrize(
    "option",
    [
        "--opsets=18-11",
        "--opsets=x",
        "--opsets=",
        "--exporters=jit",
        "--devices=tpu",
        "--provider=cuda",
        "--shard=0/2",
        "--shard=3/2",
        "absent.py",
    ],
)
def test_a_wrong_option_is_one_sentence(run, option):
    assert len(run(f"matrix {option}", 2).splitlines()) == 1


def test_a_cell_is_read_back_from_a_tests_id():
    cell = Cell("cuda", "cpu", "dynamo", 18, stock=True)
    for params, rest in [
        ("{}", ""),
        ("{}-a-b", "[a-b]"),
        ("a-{}", "[a]"),
        ("a-{}-b", "[a-b]"),
    ]:
        assert split_test_id(f"t[{params.format(cell.id)}]") == (f"t{rest}", cell)


def test_shards_merge_and_a_missing_one_fails(run):
    output = run("report shards", 1, [report("1/3"), report("3/3")])
    assert "dynamo, opset all, cpu, shard 2/3 are missing" in output
    output = run(
        "report shards --output shards/all", 0, [report(f"{i}/3") for i in (1, 2, 3)]
    )
    assert re.search(r"dynamo cuda-on-cpu +3/3", output)
    assert run("report shards --output shards/all") == output
    assert "given twice" in run("report shards/0 shards/0", 2)


def test_every_format_shows_a_failure_as_text(run):
    output = run("report shards --output out", 1, [report(outcome="failed")])
    assert not re.search(r"^\s*::|\x1b|\x00", output, re.MULTILINE)
    page, summary = Path("out/matrix.html").read_text(), Path("summary.md").read_text()
    for text in (page, summary):
        assert "&lt;script&gt;alert" in text and "<i>" not in text
        assert "onnx-symbolics matrix &#x27;test_it.py&#x27;" in text
    assert "\n@everyone" not in summary and "Fell to the CPU" in page
    assert not re.search(r"(src|href)=\"[^#]", page)
    (suite,) = ElementTree.parse("out/matrix.xml").getroot()
    assert suite.get("failures") == "1" and "<script>" in suite.find("*/failure").text


@pytest.mark.parametrize(
    "content, words",
    [
        ({"version": 2}, "has version 2"),
        ([], "is no report"),
        (report(outcome="fine"), "is damaged"),
        (
            json.loads(
                json.dumps(report()).replace('"dynamo", "opset"', '"<b>", "opset"')
            ),
            "no cell",
        ),
    ],
)
def test_a_damaged_report_is_refused(run, content, words):
    assert words in run("report shards", 2, [content])


def test_the_plan_follows_the_config(run):
    config = 'tests = "t"\nopsets = ["9-17", 18]\nshards = 2\ncuda-runner = ["gpu"]'

    def names(scope):
        return [job["name"] for job in json.loads(run(f"plan {scope}", config=config))]

    assert names("full")[::2] == [
        f"{cells}, cpu, shard 1/2"
        for cells in (
            "dynamo, opset 18",
            "torchscript, opset 9-17",
            "torchscript, opset 18",
        )
    ]
    assert {name.split(", ")[1] for name in names("pull-request")} == {
        "opset lowest",
        "opset highest",
    }
    job = json.loads(run("plan cuda"))[0]
    assert (job["runner"], job["extra"]) == (["gpu"], "onnx-cuda")
    assert job["arguments"].split("\n")[-4:] == [
        "--provider=cuda",
        "--shard=1/2",
        "--",
        "t",
    ]


def test_a_planned_job_with_no_report_is_red(run):
    config = 'exporters = ["dynamo"]'
    assert "are missing" in run("report shards --scope full", 1, config=config)
    assert "Passed" in run("report shards --scope full", 0, [report()])


def test_without_a_gpu_runner_nothing_is_planned_and_the_report_says_so(run):
    assert run("plan cuda") == "[]\n"
    assert run("report shards --scope cuda").startswith("Not run: cuda")
    assert "was asked for" in run("report shards --scope cuda --required", 1)


@pytest.mark.parametrize(
    "config, words",
    [
        ("shards = 129", "258 jobs, and GitHub takes 1 to 256"),
        ("shards = true", "shards in [tool.onnx-symbolics.matrix] must be like 1"),
        ("shard = 2", "is unknown"),
        ("version = 2", "Upgrade"),
        ("opsets = [[9]]", "must be a list of strings"),
        ("opsets = ", "cannot be read"),
    ],
)
def test_a_wrong_config_is_named(run, config, words):
    assert words in run("plan full", 2, config=config)
