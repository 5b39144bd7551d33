"""Dataclasses and registered classes, as arguments and as results."""

import dataclasses

import onnx
import pytest
import torch
from torch.utils import _pytree as pytree

import onnx_symbolics
from tests.support.symbolics.helpers import Model, export, wave


@dataclasses.dataclass(frozen=True, slots=True)
class Box:
    corners: torch.Tensor
    scale: str = "2"

    def scaled(self):
        return self.corners * float(self.scale)


@dataclasses.dataclass
class Scene:
    boxes: list
    _shift: torch.Tensor
    label: str | None = None

    def __post_init__(self):
        self.doubled = self._shift * 2


def place(scene):
    assert isinstance(scene, Scene) and isinstance(scene.boxes[0], Box)
    total = sum(box.scaled() for box in scene.boxes)
    return {"box": Box(total + scene._shift + scene.doubled, None)}


def scene(rows, shift):
    return Scene([Box(wave(rows, 4)), Box(wave(rows, 4) + shift)], wave(4) + shift)


def test_nested_dataclasses_go_in_and_come_out(path, dynamo):
    axes = {"first": {0: "rows"}, "second": {0: "rows"}}
    names = {"input_names": list(axes), "output_names": ["corners"]}
    export(place, (scene(3, 1),), path, dynamo=dynamo, dynamic_axes=axes, **names)
    corners, scale = onnx_symbolics.load(path)(scene(5, 7))["box"]
    torch.testing.assert_close(corners, place(scene(5, 7))["box"].corners)
    assert scale is None and pytree.tree_is_leaf(scene(1, 1))


def test_a_name_goes_to_the_field_that_has_it(path, dynamo):
    @dataclasses.dataclass
    class Pair:
        left: torch.Tensor
        right: torch.Tensor

    def subtract(pair):
        return pair.left[0] - pair.right

    pair = Pair(wave(2, 3), wave(3))
    export(subtract, (pair,), path, dynamo=dynamo, input_names=["right", "left"])
    inputs = onnx.load(path).graph.input
    assert {i.name: len(i.type.tensor_type.shape.dim) for i in inputs} == {
        "left": 2,
        "right": 1,
    }


def test_dynamic_shapes_list_a_dataclass_field_by_field(path):
    shapes = (([{0: "rows"}, None],),)
    export(Box.scaled, (Box(wave(3, 4)),), path, dynamic_shapes=shapes)
    box = Box(wave(6, 4))
    torch.testing.assert_close(onnx_symbolics.load(path)(box), box.scaled())


def test_a_dataclass_that_holds_itself_is_refused(path):
    loop = Scene([], wave(1))
    loop.boxes.append(loop)
    with pytest.raises(ValueError, match="nested more than"):
        export(place, (loop,), path)


class Cache:
    def __init__(self, keys):
        self.keys = keys

    def update(self, key):
        self.keys = [torch.cat([old, key]) for old in self.keys]


pytree.register_pytree_node(
    Cache,
    lambda cache: ([cache.keys], None),
    lambda children, _: Cache(*children),
    serialized_type_name="tests.Cache",
    flatten_with_keys_fn=lambda cache: (
        [(pytree.GetAttrKey("keys"), cache.keys)],
        None,
    ),
)


def test_a_registered_cache_that_comes_out_can_go_in_again(path, dynamo):
    def step(x, cache):
        cache.update(x)
        return cache.keys[0].sum(0), cache

    axes = {"x": {0: "new"}, "keys": {0: "past"}}
    example = wave(2, 3), Cache([wave(4, 3)])
    options = {"dynamo": dynamo, "input_names": list(axes), "dynamic_axes": axes}
    export(Model(step), example, path, **options)
    run = onnx_symbolics.load(path)
    _, cache = run(wave(5, 3), Cache([wave(1, 3)]))
    expected = torch.cat([wave(1, 3), wave(5, 3), wave(2, 3)]).sum(0)
    torch.testing.assert_close(run(wave(2, 3), cache)[0], expected)
