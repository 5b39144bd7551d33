"""The interface that a file stores, as `load` reads it."""

import json

import numpy
import onnx
import pytest
import torch

import onnx_symbolics
from tests.support.symbolics.helpers import wave

A, B = wave(2), wave(2) + 3
VERSION_1 = """{"version": 1, "positional": 1, "ranges": [["a", 0, 2, null]], "forced_eval": false,
"arguments": [["d", {"dict": [["k", {"tensor": "a"}], [3, {"tensor": null}]]}], ["m", {"constant": "fast"}]],
"result": {"dict": [["out", {"tuple": [{"tensor": "b"}, {"list": [{"constant": null}]}]}]]}}"""


def save_with_metadata(path, text):
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 18]> g (float[n] a) => (float[n] b) {b = Neg(a)}'
    )
    if text:
        model.metadata_props.add(key="onnx_symbolics.interface", value=text)
    onnx.save(model, path)


def test_version_1_of_the_metadata_opens(path):
    save_with_metadata(path, VERSION_1)
    result = onnx_symbolics.load(path)({3: B, "k": A}, m="fast")
    torch.testing.assert_close(result, {"out": (-A, [None])})


@pytest.mark.parametrize(
    "text, words",
    [
        (json.dumps({"version": 2}), "version 2.*Upgrade"),
        ("{", "damaged"),
        ("[]", "damaged"),
    ],
)
def test_other_metadata_is_refused(path, text, words):
    save_with_metadata(path, text)
    with pytest.raises(ValueError, match=words):
        onnx_symbolics.load(path)


def test_a_file_from_elsewhere_takes_its_inputs_by_position_or_name(path):
    save_with_metadata(path, None)
    run = onnx_symbolics.load(path)
    assert run(numpy.ones(1, "float32")) == run(a=torch.ones(1)) == -1
