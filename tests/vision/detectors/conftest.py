"""Tiny real graphs that find the red thing in their input, each in the manner of one family.

A graph undoes its family's scaling and looks for pixels of exactly the expected colour, so a wrong channel
order, scale or mean finds nothing. Its scores also count the padding, so a wrong fit lowers them.
"""

from functools import partial

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from percept.vision.networks.graph_builder import GraphBuilder

RED = (200, 60, 20)
MEAN, STD = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])


def floats(*values):
    return np.array(values, np.float32)


class Finder:
    def __init__(self, name, size, colour, padding, half=False, flexible=False, uint8=False, stride=1):
        self.graph, self.size, self.half = GraphBuilder(), size, half
        self.layer = ""
        self.add = add = self.graph.add
        shape = ["batch", 3, "height", "width"] if flexible else [1, 3, size[1], size[0]]
        picture = self.graph.input(name, np.uint8 if uint8 else np.float16 if half else np.float32, shape)
        self.picture = add("Cast", picture, to=TensorProto.FLOAT)
        # Like a real feature pyramid, this fails unless each side is a multiple of the stride.
        self.picture = add(
            "DepthToSpace", add("SpaceToDepth", self.picture, blocksize=stride), blocksize=stride
        )
        if uint8:
            self.picture = add("Div", self.picture, floats(255))
        self.extent = add(
            "Cast", add("Gather", add("Shape", picture), np.array([3, 2])), to=TensorProto.FLOAT
        )
        thing = self.where(colour(np.array(RED)))
        (left, width), (top, height) = self.span(thing, 2), self.span(thing, 3)
        corner, sides = self.join(left, top), self.join(width, height)
        self.corners = self.join(corner, add("Add", corner, sides))
        self.centred = self.join(add("Add", corner, add("Mul", sides, floats(0.5))), sides)
        self.seen = add("ReduceMax", thing, axes=[0, 1, 2, 3], keepdims=0)
        grey = self.where(colour(np.array([114] * 3)))
        ends = add("Gather", add("ReduceMax", grey, axes=[0, 1, 3], keepdims=0), np.array([0, -1]))
        wrong = add("ReduceMax", add("Abs", add("Sub", ends, floats(*padding))), keepdims=1)
        self.score = add("Mul", self.seen, add("Sub", floats(0.9), add("Mul", wrong, floats(0.5))))

    def where(self, colour):
        tolerance = floats(np.abs(colour).max() * 0.02)
        apart = self.add("Abs", self.add("Sub", self.picture, floats(*colour).reshape(1, 3, 1, 1)))
        near = self.add("Less", self.add("ReduceMax", apart, axes=[1]), tolerance)
        return self.add("Cast", near, to=TensorProto.FLOAT)

    def span(self, mask, across):
        line = self.add("ReduceMax", mask, axes=[0, 1, across], keepdims=0)
        return self.add("Cast", self.add("ArgMax", line), to=TensorProto.FLOAT), self.add("ReduceSum", line)

    def join(self, *parts):
        return self.add("Concat", *parts, axis=0)

    def fractions(self, box):
        return self.add("Div", box, self.join(self.extent, self.extent))

    def one_hot(self, classes, which):
        return self.add("Mul", self.score, np.eye(classes, dtype=np.float32)[which])

    def logits(self, classes, which):
        scores = self.add("Max", self.one_hot(classes, which), floats(1e-4))
        return self.add("Log", self.add("Div", scores, self.add("Sub", floats(1), scores)))

    def table(self, row, rows, at=(3,), fill=(0,)):
        """The row at some places among empty ones, with a batch axis."""
        chosen = np.isin(np.arange(rows), at).reshape(1, rows, 1)
        return self.add("Where", chosen, row, floats(*fill))

    def save(self, path, outputs, metadata):
        kinds = {}
        for name, value in outputs.items():
            value, kind = value if isinstance(value, tuple) else (value, None)
            kinds[name] = kind or (TensorProto.FLOAT16 if self.half else TensorProto.FLOAT)
            self.graph.output(name, self.add("Cast", value, to=kinds[name]))
        model = onnx.load_from_string(self.graph.serialise())
        for port in model.graph.output:
            port.type.tensor_type.elem_type = kinds[port.name]
        model.graph.node[0].name = self.layer
        onnx.helper.set_model_props(model, metadata)
        path.parent.mkdir(parents=True, exist_ok=True)
        onnx.save(model, path)
        return path


def unit(colour):
    return colour / 255


def imagenet(colour):
    return (colour / 255 - MEAN) / STD


def raw_bgr(colour):
    return colour[::-1]


def anchors(f):
    return sum((f.size[0] // stride) * (f.size[1] // stride) for stride in (8, 16, 32))


def yolo(f, classes, which):
    row = f.join(f.centred, f.one_hot(classes, which))
    return {"output0": f.add("Transpose", f.table(row, anchors(f), at=(3, 4, 9)), perm=[0, 2, 1])}


def end_to_end(f, classes, which):
    return {"output0": f.table(f.join(f.corners, f.score, floats(which)), 300)}


def yolox(f, classes, which):
    # The cell in column 2 and row 1 of the grid whose stride is 16.
    cell = (f.size[0] // 8) * (f.size[1] // 8) + f.size[0] // 16 + 2
    box = f.add("Div", f.add("Max", f.centred, floats(1)), floats(16))
    centre, sides = (f.add("Gather", box, np.array(pair)) for pair in ([0, 1], [2, 3]))
    scores = f.add("Div", f.one_hot(classes, which), floats(0.95))
    row = f.join(f.add("Sub", centre, floats(2, 1)), f.add("Log", sides), floats(0.95), scores)
    return {"output": f.table(row, anchors(f), at=(cell,))}


def yolox_decoded(f, classes, which):
    idle = np.zeros((1, anchors(f), 5 + classes), np.float32)
    idle[0, -1, :4] = (*f.size, 32, 32)
    row = f.join(f.centred, floats(1), f.one_hot(classes, which))
    return {"output": f.add("Add", f.table(row, anchors(f)), idle)}


def yolo_v6(f, classes, which):
    row = f.join(f.centred, floats(1), f.one_hot(classes, which))
    return {"outputs": f.table(row, anchors(f), fill=(*f.size, 32, 32, 1, *[0] * classes))}


def nas_batch(f, classes, which):
    return {
        "graph2_num_predictions": (f.graph.constant(np.ones((1, 1))), TensorProto.INT64),
        "graph2_pred_boxes": f.table(f.corners, 1000, fill=[-1]),
        "graph2_pred_scores": f.add("Reshape", f.table(f.score, 1000, fill=[-1]), np.array([1, 1000])),
        "graph2_pred_classes": (f.graph.constant(np.full((1, 1000), which)), TensorProto.INT64),
    }


def nas_flat(f, classes, which):
    row = f.add("Reshape", f.join(floats(0), f.corners, f.score, floats(which)), np.array([1, 7]))
    return {"graph2_flat_predictions": f.add("Compress", row, f.add("Greater", f.score, floats(0)), axis=0)}


def nas_cells(f, classes, which):
    return {"1135": f.table(f.corners, anchors(f)), "1127": f.table(f.one_hot(classes, which), anchors(f))}


def queries(f, classes, which):
    return {"output0": f.table(f.join(f.fractions(f.centred), f.one_hot(classes, which)), 300, fill=[0.01])}


def ranked_queries(f, classes, which):
    box = f.add("Max", f.fractions(f.centred), floats(0.01))
    return {"output0": f.table(f.join(box, f.score, floats(which)), 300, fill=[0.01] * 5 + [0])}


def deployed(f, classes, which, layer="/model/backbone/stages.0/Conv"):
    f.layer = layer
    target = f.graph.input("orig_target_sizes", np.int64, ["N", 2])
    target = f.add("Reshape", f.add("Cast", target, to=TensorProto.FLOAT), np.array([2]))
    return {
        "labels": (f.graph.constant(np.full((1, 300), which)), TensorProto.INT64),
        "boxes": f.table(f.add("Mul", f.fractions(f.corners), f.join(target, target)), 300),
        "scores": f.add("Reshape", f.table(f.score, 300), np.array([1, 300])),
    }


def rf_detr(f, classes, which):
    logits = f.table(f.logits(classes, which), 300, fill=[-9])
    return {"dets": f.table(f.fractions(f.centred), 300), "labels": logits}


def hub(f, classes, which):
    outputs = rf_detr(f, classes, which)
    return {"logits": outputs["labels"], "pred_boxes": outputs["dets"]}


def hub_detr(f, classes, which):
    f.graph.input("pixel_mask", np.int64, [1, 64, 64])
    # DETR's probability of 0.995 is a score of 0.9.
    sure = f.add("Mul", f.one_hot(classes + 1, which), floats(0.995 / 0.9))
    rest = f.add("Mul", f.add("Sub", floats(1), f.add("ReduceSum", sure)), floats(*[0] * classes, 1))
    logits = f.add("Log", f.add("Max", f.add("Add", sure, rest), floats(1e-9)))
    return {"logits": f.table(logits, 100), "pred_boxes": f.table(f.fractions(f.centred), 100)}


def classifier(f, classes, which):
    return {"probabilities": f.add("Unsqueeze", f.one_hot(classes, which), np.array([0]))}


# The input's name, its colours, whether the top and the bottom of a wide picture are padded, and the outputs.
FAMILIES = {
    "yolo": ("images", unit, (1, 1), yolo),
    "end_to_end": ("images", unit, (1, 1), end_to_end),
    "yolox": ("images", raw_bgr, (0, 1), yolox),
    "yolox_decoded": ("images", raw_bgr, (0, 1), yolox_decoded),
    "yolox_legacy": ("images", imagenet, (0, 1), yolox),
    "yolo_v6": ("images", unit, (1, 1), yolo_v6),
    "nas_batch": ("input", unit, (1, 1), nas_batch),
    "nas_flat": ("input", unit, (1, 1), nas_flat),
    "nas_cells": ("input", unit, (1, 1), nas_cells),
    "queries": ("images", unit, (0, 0), queries),
    "ranked_queries": ("images", unit, (0, 0), ranked_queries),
    "deployed": ("images", unit, (0, 0), deployed),
    "deim_vit": ("images", imagenet, (0, 0), partial(deployed, layer="/model/backbone/dinov3/Conv")),
    "deim_stripped": ("images", imagenet, (0, 0), partial(deployed, layer="Conv_0")),
    "rf_detr": ("input", imagenet, (0, 0), rf_detr),
    "hub_rt_detr": ("pixel_values", unit, (0, 0), hub),
    "hub_rf_detr": ("pixel_values", imagenet, (0, 0), hub),
    "hub_detr": ("pixel_values", imagenet, (0, 0), hub_detr),
    "classifier": ("input", imagenet, (0, 0), classifier),
}


@pytest.fixture
def export(tmp_path):
    def write(family, file="model.onnx", classes=80, which=2, metadata=None, size=(320, 256), **options):
        name, colour, padding, outputs = FAMILIES[family]
        finder = Finder(name, size, colour, padding, **options)
        return finder.save(tmp_path / file, outputs(finder, classes, which), metadata or {})

    return write


@pytest.fixture
def picture():
    """A wide picture with a red thing at (0.25, 0.2, 0.5, 0.8)."""
    image = np.full((400, 1000, 3), (30, 160, 40), np.uint8)
    image[80:320, 250:500] = RED[::-1]
    return image
