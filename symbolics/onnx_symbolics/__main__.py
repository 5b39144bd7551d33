"""Lets `python -m onnx_symbolics` run the command."""

from onnx_symbolics._cli import main

raise SystemExit(main())
