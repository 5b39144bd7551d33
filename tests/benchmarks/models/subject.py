"""A model to export, with inputs on which its graph is then judged."""

import dataclasses
from collections.abc import Callable

import onnxruntime
import torch
from torch.utils._pytree import tree_leaves, tree_structure

MOST_PARAMETERS = 30_000_000
# Of an output's largest value.
MOST_ERROR = 1e-3


@dataclasses.dataclass
class Subject:
    model: torch.nn.Module
    example: tuple
    # By the name of each input, in order.
    axes: dict
    # Inputs of other values and sizes, which no exporter sees.
    others: list
    # The part of an output that counts, given the inputs.
    relevant: Callable = lambda inputs, index, output: output
    opset: int | None = 18
    # Whether it takes a list with one batch of images.
    may_fix_images: bool = True

    def options(self, exporter):
        options = {
            "input_names": list(self.axes),
            "opset_version": self.opset,
            "verbose": False,
        }
        if exporter == "torchscript":
            return {**options, "dynamo": False, "dynamic_axes": self.axes}
        shapes = tree_structure(self.example).unflatten(list(self.axes.values()))
        return {**options, "dynamic_shapes": shapes}

    def at_one_image_size(self):
        """None unless its batch, height and width are dynamic."""
        if not self.may_fix_images or not any(
            {"batch", "height"} <= {*axes.values()} for axes in self.axes.values()
        ):
            return None
        ((image,),) = self.example
        others = [([torch.rand(batch, *image.shape[1:])],) for batch in (3, 1)]
        axes = dict.fromkeys(self.axes, {0: "batch"})
        return dataclasses.replace(self, axes=axes, others=others)

    def feeds(self, session, inputs):
        given = dict(zip(self.axes, tree_leaves(inputs), strict=True))
        return {
            v.name: given[v.name].contiguous().numpy() for v in session.get_inputs()
        }

    def eager(self, inputs):
        with torch.no_grad():
            return tree_leaves(self.model(*inputs))

    def takes(self, inputs):
        try:
            return all(output.isfinite().all() for output in self.eager(inputs))
        except Exception:
            return False

    def is_right(self, path):
        """Raises if the graph does not load or run."""
        session = one_thread(path)
        for inputs in (self.example, *self.others):
            results = map(
                torch.from_numpy, session.run(None, self.feeds(session, inputs))
            )
            for index, pair in enumerate(zip(results, self.eager(inputs), strict=True)):
                parts = (self.relevant(inputs, index, x) for x in pair)
                if pair[0].shape != pair[1].shape or not is_close(*parts, MOST_ERROR):
                    return False
        return True


def is_close(result, wanted, share):
    if result.shape != wanted.shape or not wanted.numel():
        return result.shape == wanted.shape
    return (result.double() - wanted).abs().max() <= share * wanted.abs().max()


def one_thread(path):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(path, options)


def built(make):
    """Raises if it is too large."""
    with torch.device("meta"):
        assert sum(weight.numel() for weight in make().parameters()) < MOST_PARAMETERS
    torch.manual_seed(0)
    return make().float().eval()
