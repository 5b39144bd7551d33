"""Makes the variants of a model's graph, and keeps the fastest that verifies."""

import collections
import os
import shutil
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx_ir as ir

from onnx_symbolics._core import (
    Call,
    all_nodes,
    gpu_of,
    is_file,
    providers_for,
    read_graph,
    staged,
)
from onnx_symbolics._errors import ExportMismatch, ExportWarning, summary, warn
from onnx_symbolics._export import export_with_options
from onnx_symbolics.tuning import _tools
from onnx_symbolics.tuning._variants import (
    Budget,
    Variant,
    judged,
    table,
    time_in_turns,
)
from onnx_symbolics.verification import Checks, guards_in

_NEWER_OPSET = 23


@dataclass(frozen=True)
class Tuning:
    """Each variant that was tried, and the one that was written."""

    variants: list[Variant]
    kept: Variant | None

    def __str__(self) -> str:
        lines = [table(self.variants)]
        lines += [
            f"Not kept: {v.name}. {v.fault.splitlines()[0]}"
            for v in self.variants
            if v.fault
        ]
        if kept := self.kept:
            share = (kept.seconds or 0) / (self.variants[0].seconds or 1)
            lines.append(
                f"Kept: {kept.name}, at {share:.2f} of the default graph's time. "
                f"The runtimes that load it: {kept.runtimes}."
            )
        return "\n".join(lines)


def _operators(model: ir.Model) -> collections.Counter[str]:
    return collections.Counter(
        n.op_type for n in all_nodes(model) if n.op_type != "Constant"
    )


class _Trial:
    """The making of one model's variants, each in a folder of its own."""

    def __init__(
        self, model: Any, args: Any, options: dict[str, Any], budget: Budget, path: Path
    ) -> None:
        self._model, self._args, self._budget, self._path = model, args, budget, path
        self._checks = checks = Checks.taken_from(options)
        self._options = {"verbose": False, **options, "more_inputs": checks.more_inputs}
        self._options |= {"rtol": checks.rtol, "atol": checks.atol}
        # Each export reads `fixes` and `opt_in`, which may be generators.
        self._options |= {
            k: [*v] for k, v in options.items() if isinstance(v, Iterator)
        }
        self.call = Call.of(model, args, options.get("kwargs"))
        # What the export behind each variant has warned of, by the variant's name.
        self.warnings: dict[str, list[str]] = {}

    def _new_path(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._path.parent), self._path.name)

    def _exported(self, name: str, **options: Any) -> Variant:
        path = self._new_path()
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", ExportWarning)
            report = export_with_options(
                self._model, self._args, path, self._options | options
            )
        self.warnings[name] = [
            str(w.message) for w in caught if w.category is ExportWarning
        ]
        return Variant.of(name, path, report, self._budget)

    def _at_the_newer_opset(self, default: Variant) -> Variant:
        name = f"opset {_NEWER_OPSET}"
        try:
            variant = self._exported(name, opset_version=_NEWER_OPSET)
        except RuntimeError as error:
            return Variant(name, fault=summary(error))
        if not set(self.warnings[name]) <= set(self.warnings[default.name]):
            variant.fault = variant.fault or "It has a warning that the default lacks."
        return variant

    def _made_by(self, tool: str, base: Variant) -> Variant:
        name = tool if base.name == "default" else f"{base.name}, {tool}"
        self.warnings[name], path = self.warnings[base.name], self._new_path()
        with tempfile.TemporaryDirectory(dir=self._path.parent) as folder:
            made = Path(folder, "made.onnx")
            command = [
                sys.executable,
                "-P",
                _tools.__file__,
                tool,
                str(base._path),
                str(made),
            ]
            done = subprocess.run(
                command, capture_output=True, text=True, errors="replace"
            )
            if done.returncode:
                last = done.stderr.strip().rpartition("\n")[2]
                return Variant(name, fault=f"ONNX Runtime's tool fails. {last}".strip())
            before, after = read_graph(base._path), read_graph(made)
            if _operators(after) == _operators(before):
                return Variant(name, fault="The tool finds nothing to change.")
            if sorted(guards_in(after.graph)) != sorted(guards_in(before.graph)):
                return Variant(name, fault="The tool drops a guard.")
            after.metadata_props.update(before.metadata_props)
            after.graph.metadata_props.update(before.graph.metadata_props)
            data = f"{path.name}.data"
            is_apart = base._path.with_name(data).exists()
            if not is_apart:
                ir.external_data.load_to_model(after)
            ir.save(
                after, path, format="protobuf", external_data=data if is_apart else None
            )
        return judged(name, path, self._model, self.call, self._checks, self._budget)

    def variants(self) -> Iterator[Variant]:
        yield (default := self._exported("default"))
        bases = [default] * (default.error is not None)
        is_free = self._options.get("dynamo", True) and not self._options.get(
            "opset_version"
        )
        if bases and is_free:
            yield (newer := self._at_the_newer_opset(default))
            bases += [newer] * (not newer.fault)
        for base in bases[:]:
            has_norms = "LayerNormalization" in _operators(read_graph(base._path))
            for tool in (
                t for t in _tools.FUSIONS if has_norms or t != _tools.NORMS_APART
            ):
                yield (made := self._made_by(tool, base))
                bases += [made] * (tool == _tools.NORMS_APART and not made.fault)
        for base in bases[-1:] if self._budget else ():
            yield from (self._made_by(tool, base) for tool in _tools.QUANTIZERS)


def _time(
    variants: list[Variant], model: Any, call: Call, time_on: Any, threads: int
) -> None:
    call = call if time_on is None else Call.of(model, time_on)
    try:
        time_in_turns(variants, call, providers_for(gpu_of(model, call)), threads)
    except Exception as error:
        if time_on is None:
            raise
        raise ValueError(
            f"The graph does not take time_on. {summary(error)}"
        ) from error


def _check_threads(threads: int) -> None:
    if type(threads) is not int or threads < 0:
        raise ValueError(f"threads must be a whole number from 0 up, not {threads!r}.")


def tune(
    model: Any,
    args: Any,
    f: str | os.PathLike[str],
    *,
    max_error: float | None = None,
    min_cosine: float | None = None,
    time_on: Any = None,
    threads: int = 1,
    **options: Any,
) -> Tuning:
    """Export the model in several variants, verify and time each, and write the fastest.

    Quantized variants are tried only with `max_error` or `min_cosine`, which each output
    then has to meet. `time_on` are the inputs to time, in the form of `args`, and 0
    `threads` are all. The other options are those of `export`. Print the result for a table.
    """
    budget = Budget(max_error, min_cosine)
    _check_threads(threads)
    if not is_file(f):
        raise ValueError("tune needs the path of a file to write.")
    for needed in ("verify", "export_params"):
        if not options.get(needed, True):
            raise ValueError(f"tune cannot do with {needed}=False.")
    with staged(f) as path, tempfile.TemporaryDirectory(dir=path.parent) as folder:
        trial = _Trial(model, args, dict(options), budget, Path(folder, path.name))
        variants = list(trial.variants())
        _time(variants, model, trial.call, time_on, threads)
        fit = [variant for variant in variants if not variant.fault]
        kept = min(fit, key=lambda variant: variant.seconds or 0, default=None)
        if not kept:
            raise ExportMismatch(f"No variant can be kept.\n{Tuning(variants, None)}")
        for message in trial.warnings[kept.name]:
            warn(message)
        for file in kept._path.parent.glob("*"):
            shutil.move(file, path.parent)
    return Tuning(variants, kept)


def measure(model: Any, args: Any, path: Path, options: Mapping[str, Any]) -> Variant:
    """Give a file from any tool the figures that `tune` would, under the same options."""
    budget = Budget(options.get("max_error"), options.get("min_cosine"))
    _check_threads(threads := options.get("threads", 1))
    call = Call.of(model, args, options.get("kwargs"))
    variant = judged(
        path.name, path, model, call, Checks.taken_from(dict(options)), budget
    )
    _time([variant], model, call, options.get("time_on"), threads)
    return variant
