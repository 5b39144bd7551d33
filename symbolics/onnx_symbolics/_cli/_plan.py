"""`onnx-symbolics plan`."""

import argparse
import json

from onnx_symbolics.matrix import CONFIG_FILE, Config, Plan


def run(arguments: argparse.Namespace) -> int:
    print(json.dumps(Plan.of(Config.read(CONFIG_FILE), arguments.scope).jobs()))
    return 0
