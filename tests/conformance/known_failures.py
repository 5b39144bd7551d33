"""The samples that are wrong, or do not run, with the default seed. It may only shrink.

An entry that passes fails the run, and must go. A refusal does no harm, and needs none.
"""

_NAN = "the runtime's reductions skip a NaN"
_ON_BOTH = {
    ("_native_batch_norm_legit-float32", 1): "the saved statistics have another shape",
    ("masked.amin-float32", 0): _NAN,
    ("masked.argmin-float32", 1): _NAN,
}
KNOWN = {
    (*sample, exporter): reason
    for sample, reason in _ON_BOTH.items()
    for exporter in ("dynamo", "torchscript")
}
KNOWN["unique_consecutive-int64", 1, "torchscript"] = "a result declares the wrong rank"
