"""Follows the guide to exporting a language model, and fails where it shows otherwise."""

import contextlib
import sys
import tempfile
import warnings

from onnx_symbolics import ExportWarning
from tests.support.docs.pages import LANGUAGE_MODELS, examples
from tests.support.docs.replay import replay

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", ExportWarning)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        sys.path.insert(0, folder)
        replay(examples(LANGUAGE_MODELS), {})
    print(f"{LANGUAGE_MODELS} shows what happens.")
