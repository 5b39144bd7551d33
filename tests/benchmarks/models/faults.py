"""Plants one fault at random in a right graph."""

import numpy
import onnx
import onnxruntime
from onnx import helper, numpy_helper

_ALIKE = [
    "Add Sub Mul Div Max",
    "Relu Sigmoid Tanh Erf Sin Cos Neg Abs Exp Sqrt Reciprocal Softplus",
    "Softmax LogSoftmax",
    "ReduceMean ReduceSum ReduceMax",
    "Less LessOrEqual Greater GreaterOrEqual Equal",
    "And Or Xor",
    "MaxPool AveragePool",
]
_SWAPS = {name: group.split() for group in _ALIKE for name in group.split()}
_FACTORS = (1.01, 1.05, 0.5, 2, -1)


def swap_an_operator(graph, rng, shapes):
    node = rng.choice([node for node in graph.node if node.op_type in _SWAPS])
    before = node.op_type
    node.op_type = rng.choice([name for name in _SWAPS[before] if name != before])
    return f"{before} to {node.op_type} at {node.output[0]}"


def change_an_attribute(graph, rng, shapes):
    kinds = onnx.AttributeProto
    node, attribute = rng.choice(
        [
            (node, attribute)
            for node in graph.node
            for attribute in node.attribute
            if attribute.type in (kinds.INT, kinds.FLOAT) or len(attribute.ints) > 1
        ]
    )
    if attribute.type == kinds.FLOAT:
        attribute.f *= rng.choice((*_FACTORS, 100, 1000))
    elif attribute.type == kinds.INT:
        attribute.i += rng.choice((-1, 1))
    else:
        values, (i, j) = attribute.ints, rng.sample(range(len(attribute.ints)), 2)
        if values[i] == values[j]:
            values[i], values[j] = values[i] + 1, max(values[j] - 1, 0)
        else:
            values[i], values[j] = values[j], values[i]
    return f"{attribute.name} of {node.op_type} at {node.output[0]}"


def change_a_constant(graph, rng, shapes):
    """One element of a small tensor, or all of a large one."""
    held = [
        (a.t, n.output[0]) for n in graph.node for a in n.attribute if a.name == "value"
    ]
    tensor, name = rng.choice([*held, *((t, t.name) for t in graph.initializer)])
    values = numpy_helper.to_array(tensor).copy()
    flat = values.reshape(-1)
    place = rng.randrange(flat.size) if 0 < flat.size <= 64 else slice(None)
    if values.dtype == bool:
        flat[place] = ~flat[place]
    elif values.dtype.kind == "f" and flat[place].any():
        flat[place] *= rng.choice(_FACTORS)
    else:
        flat[place] += 1
    tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    return f"the constant {name}"


def freeze_a_size(graph, rng, shapes):
    index, node = rng.choice(
        [x for x in enumerate(graph.node) if x[1].op_type == "Shape"]
    )
    (name,) = node.output
    example = shapes[name]
    frozen = numpy.arange(len(example)) == rng.randrange(len(example))
    node.output[0] = f"{name}/live"
    for suffix, value in (("frozen", frozen), ("example", example)):
        graph.initializer.append(numpy_helper.from_array(value, f"{name}/{suffix}"))
    inputs = [f"{name}/{suffix}" for suffix in ("frozen", "example", "live")]
    graph.node.insert(index + 1, helper.make_node("Where", inputs, [name]))
    return f"a size in {name}"


FAULTS = (swap_an_operator, change_an_attribute, change_a_constant, freeze_a_size)


def run(model, feeds):
    """The outputs for each feed, with None where the run fails. Raises if it does not load."""
    options = onnxruntime.SessionOptions()
    options.log_severity_level, options.intra_op_num_threads = 4, 1
    session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    names, results = [value.name for value in session.get_inputs()], []
    for feed in feeds:
        try:
            results.append(session.run(None, {name: feed[name] for name in names}))
        except Exception:
            results.append(None)
    return results


def shapes_in(model, feed):
    """What each Shape node gives."""
    names = [node.output[0] for node in model.graph.node if node.op_type == "Shape"]
    probe = onnx.ModelProto()
    probe.CopyFrom(model)
    probe.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
    return dict(
        zip(names, run(probe, [feed])[0][len(model.graph.output) :], strict=True)
    )


def differ(right, other):
    """By more than a thousandth of an output's largest value."""
    return other is None or any(
        a.shape != b.shape or not numpy.abs(a - b).max() <= 1e-3 * numpy.abs(a).max()
        for a, b in zip(right, other, strict=True)
    )
