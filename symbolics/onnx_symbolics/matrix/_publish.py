"""Sends results to the terminal, a folder and the summary of an Actions job."""

import os
from pathlib import Path

from onnx_symbolics.matrix._formats import as_junit, as_markdown, as_text
from onnx_symbolics.matrix._html import as_html
from onnx_symbolics.matrix._results import Results

RESULTS_FILE = "matrix.json"


def publish(results: Results, folder: Path | None) -> int:
    if folder:
        results.write(folder / RESULTS_FILE)
        (folder / "matrix.xml").write_bytes(as_junit(results))
        (folder / "matrix.html").write_text(as_html(results), "utf-8")
    if summary := os.environ.get("GITHUB_STEP_SUMMARY"):
        with open(summary, "a", encoding="utf-8") as file:
            file.write(as_markdown(results))
    print(as_text(results))
    return 0 if results.passed else 1
