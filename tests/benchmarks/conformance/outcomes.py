"""What became of a sample, and what is expected to."""

import traceback
from pathlib import Path

import torch

import onnx_symbolics
from onnx_symbolics import ExportMismatch
from onnx_symbolics._core import Unsupported
from onnx_symbolics._errors import UsageError, causes

MATCH, WRONG, BROKEN, REFUSED = "match", "silently wrong", "will not run", "refused"
# Our own code raised. A match that the default tolerances reject.
CRASHED, FALSE_ALARM = "crashed", "false alarm"
EXPECTED_FILE = Path(__file__).with_name("expected.tsv")
_HEADER = "# Each sample of seed 0 that is no match. `scripts/conformance --record` writes this.\n"
_PACKAGE = Path(onnx_symbolics.__file__).parent


def read_expected():
    rows = (line.split("\t") for line in EXPECTED_FILE.read_text().splitlines()[1:])
    return {(name, int(index), exporter): kind for name, index, exporter, kind in rows}


def write_expected(outcomes):
    rows = [(*key, kind) for key, kind in sorted(outcomes.items()) if kind != MATCH]
    lines = ("\t".join(map(str, row)) + "\n" for row in rows)
    EXPECTED_FILE.write_text(_HEADER + "".join(lines))


def _is_ours(error):
    """Whether our code raised it, or torch did because of what a fix or a pass called."""
    frames = traceback.extract_tb(error.__traceback__)
    if not frames or isinstance(error, (Unsupported, UsageError)):
        return False
    files = [Path(frame.filename) for frame in frames]
    # The model's own calls pass through our modes on their way into torch.
    passes_on = "func(*args, **kwargs)" in frames[-1].line
    return (files[-1].is_relative_to(_PACKAGE) and not passes_on) or any(
        file.is_relative_to(_PACKAGE / folder)
        for file in files
        for folder in ("fixes", "passes", "verification")
    )


def kind_of(error):
    if isinstance(error, ExportMismatch):
        return WRONG if str(error).startswith("On ") else BROKEN
    chain = [*causes(error), *causes(getattr(error, "_failure", None))]
    return CRASHED if any(map(_is_ours, chain)) else REFUSED


def outcome(cell, sample):
    """Its kind, and the error. A fixed tolerance judges, so that verification is judged too."""
    try:
        path = cell.check(sample, (*sample.inputs(), {}), rtol=1e-4, atol=1e-4)
    except Exception as error:
        return kind_of(error), error
    try:
        if not cell.stock:
            inputs = [
                tensor.to(torch.device(cell.device)) for tensor in sample.inputs()
            ]
            onnx_symbolics.verify(sample, (*inputs, {}), path)
    except ExportMismatch as error:
        return FALSE_ALARM, error
    return MATCH, None
