"""Exported ONNX models of each family, and how they are opened."""

import json
import logging
import sys
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

from percept.common.errors import InputError
from percept.config import parse_config
from percept.vision.detectors import known_labels, open_model
from percept.vision.detectors.class_names import COCO_80, COCO_91
from percept.vision.detectors.postprocessing import RawDetections, select_detections
from percept.vision.networks.graph_builder import GraphBuilder
from percept.vision.networks.onnx_session import choose_provider

THING = (0.25, 0.2, 0.5, 0.8)
SPARSE = ["rf_detr", "hub_rf_detr", "hub_detr"]
DENSE = [
    "yolo",
    "end_to_end",
    "yolox",
    "yolox_decoded",
    "yolo_v6",
    "queries",
    "ranked_queries",
    "deployed",
    "deim_vit",
    "hub_rt_detr",
]


def only(path, picture, **options):
    (detection,) = open_model(str(path), **options).detect(picture).detections
    assert detection.box == pytest.approx(THING, abs=0.012)
    assert detection.score == pytest.approx(0.9, abs=0.01)
    return detection.label


@pytest.mark.parametrize("half", [False, True], ids=["fp32", "fp16"])
@pytest.mark.parametrize("family", DENSE + SPARSE)
def test_each_family_is_fed_and_read_in_its_own_way(export, picture, family, half):
    classes, car = (91, 3) if family in SPARSE else (80, 2)
    path = export(family, classes=classes, which=car, half=half)
    assert only(path, picture) == "car"
    found = open_model(str(path)).detect(picture[..., ::-1], pixels=10**6)
    assert (found.detections, found.pixels) == ((), 320 * 256)


@pytest.mark.parametrize(
    ("family", "classes"), [("yolo", 1), ("yolo", 2), ("yolox", 1), ("queries", 2), ("rf_detr", 4)]
)
def test_few_classes_do_not_pass_for_another_layout(export, picture, family, classes):
    names = repr({number: f"Part {number}" for number in range(classes)})
    path = export(family, classes=classes, which=classes - 1, metadata={"names": names})
    assert only(path, picture) == f"part {classes - 1}"


def test_a_flexible_input_follows_the_preferred_area_within_bounds(export, picture):
    model = open_model(str(export("end_to_end", flexible=True)))
    results = [model.detect(picture, pixels=area) for area in (1, 200_000, 400_000, 10**9)]
    assert [result.pixels for result in results] == pytest.approx(
        [82_000, 200_000, 400_000, 1_075_000], rel=0.05
    )
    for result in results:
        assert result.detections[0].box == pytest.approx(THING, abs=0.012)


@pytest.mark.parametrize("stride", [32, 64, 128])
def test_a_flexible_input_is_sent_multiples_of_its_own_stride(export, picture, stride):
    model = open_model(str(export("end_to_end", flexible=True, stride=stride)))
    assert model.intake.stride == stride
    for area in range(80_000, 400_000, 45_000):
        assert model.detect(picture, pixels=area).detections[0].box == pytest.approx(THING, abs=0.012)


def test_an_input_that_only_claims_to_be_flexible_is_sent_its_own_size(export, picture):
    path = export("end_to_end", flexible=True, stride=320, metadata={"imgsz": "[320, 320]"})
    assert only(path, picture) == "car"
    assert open_model(str(path)).detect(picture, pixels=400_000).pixels == 320 * 320


@pytest.mark.parametrize("family", ["nas_batch", "nas_flat", "nas_cells", "yolo"])
def test_a_graph_that_takes_bytes_scales_them_itself(export, picture, family):
    path = export(family, uint8=True)
    assert only(path, picture) == "car"
    assert open_model(str(path)).detect(picture[..., ::-1]).detections == ()
    path.with_suffix(".input.yaml").write_text("values: imagenet")
    with pytest.raises(InputError, match=r"model.input.yaml: the model takes bytes"):
        open_model(str(path))


@pytest.mark.parametrize("family", ["nas_batch", "nas_flat", "nas_cells"])
def test_yolo_nas_with_floats_is_refused_until_its_values_are_stated(export, picture, family):
    path = export(family)
    with pytest.raises(InputError, match=r"which pixel values.*'values: 0-1'.* in model.input.yaml"):
        open_model(str(path))
    path.with_suffix(".input.yaml").write_text("values: 0-1")
    assert only(path, picture) == "car"


def test_a_backbone_without_names_is_run_with_a_warning_until_its_values_are_stated(export, picture, caplog):
    for family in ("deployed", "deim_vit"):
        open_model(str(export(family)))
    assert "pixel values" not in caplog.text
    before = open_model(str(path := export("deim_stripped")))
    assert "is run with values: 0-1, channels: rgb, resize: stretch" in caplog.text
    caplog.clear()
    path.with_suffix(".input.yaml").write_text("Values: ImageNet  # DEIMv2-S\n", "utf-16")
    assert only(path, picture) == "car"
    assert "pixel values" not in caplog.text
    assert open_model(str(path)).fingerprint != before.fingerprint


def test_an_input_file_overrides_what_was_recognised(export, picture):
    path = export("yolox_legacy")
    assert open_model(str(path)).detect(picture).detections == ()
    path.with_suffix(".input.yaml").write_text("values: imagenet\nchannels: rgb\nresize: corner\n")
    assert only(path, picture) == "car"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("imagenet", "expected keys and values"),
        ("values: [", "expected keys and values"),
        ("value: 0-1", "'value' is not a key. Did you mean 'values'"),
        ("resize: center", "not a choice for 'resize'. Did you mean 'centre'"),
        ("channels: [1]", "Choose from: rgb, bgr"),
    ],
)
def test_a_bad_input_file_is_refused(export, text, message):
    path = export("yolo")
    path.with_suffix(".input.yaml").write_text(text)
    with pytest.raises(InputError, match=f"model.input.yaml: .*{message}"):
        open_model(str(path))


def test_a_hub_export_without_its_own_files_says_what_was_assumed(export, tmp_path, caplog):
    open_model(str(path := export("hub_rt_detr")))
    assert "no config.json that gives its type, so it is read as RT-DETR" in caplog.text
    caplog.clear()
    (tmp_path / "config.json").write_text('{"model_type": "deimv2"}')
    open_model(str(path))
    assert "doesn't show which pixel values" in caplog.text
    caplog.clear()
    (tmp_path / "preprocessor_config.json").write_text('{"do_normalize": false}')
    open_model(str(path))
    assert not caplog.text


@pytest.mark.parametrize("shape", [(1, 1), (2, 3000), (3000, 2)])
def test_any_shape_of_crop_is_taken(export, picture, shape):
    for family in ("yolox", "deployed"):
        assert open_model(str(export(family))).detect(np.zeros((*shape, 3), np.uint8)).detections == ()


def test_the_hubs_own_files_override_a_familys_defaults(export, picture, tmp_path):
    export("hub_rf_detr", "onnx/model.onnx", classes=3, flexible=True)
    export("classifier", "onnx/model_quantized.onnx")
    config = {"model_type": "rt_detr", "id2label": {"0": "Nut", "1": "Bolt", "2": "Washer"}}
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert open_model(str(tmp_path)).detect(picture).detections == ()
    processor = {"do_normalize": True, "size": {"height": 288, "width": 352}}
    (tmp_path / "preprocessor_config.json").write_text(json.dumps(processor))
    assert only(tmp_path, picture) == "washer"
    assert open_model(str(tmp_path)).detect(picture).pixels == 288 * 352


def test_labels_come_from_the_named_file_first_and_change_the_fingerprint(export, picture, tmp_path):
    path = export("yolo", classes=3, metadata={"names": "{0: 'a', 1: \"b's\", 2: 'c'}"})
    (labels := tmp_path / "names.txt").write_text("x\ny\nZ\n")
    assert (only(path, picture), only(path, picture, labels=labels)) == ("c", "z")
    assert open_model(str(path)).labels == {"a", "b's", "c"}
    assert open_model(str(path)).fingerprint == open_model(str(path)).fingerprint
    assert open_model(str(path)).fingerprint != open_model(str(path), labels=labels).fingerprint


def test_unnamed_classes_need_a_file_that_fits(export, picture, tmp_path):
    path = export("yolo", classes=3)
    with pytest.raises(InputError, match=r"does not name its 3 classes.*'labels'"):
        open_model(str(path))
    (tmp_path / "labels.txt").write_text("a\nb\nc\nd\n")
    with pytest.raises(InputError, match=r"labels.txt: the names cover 4 classes, but the model has 3"):
        open_model(str(path))
    (tmp_path / "labels.txt").write_text("a\nb\nc\n")
    assert only(path, picture) == "c"


def test_eighty_names_fit_a_model_that_keeps_cocos_gaps(export, picture, tmp_path):
    (labels := tmp_path / "names.txt").write_text("".join(f"thing{number}\n" for number in range(80)))
    assert only(export("rf_detr", classes=91, which=90), picture, labels=labels) == "thing79"


@pytest.mark.parametrize(("family", "classes", "person"), [("rf_detr", 91, 1), ("yolo", 80, 0)])
def test_a_person_stays_a_person_however_the_file_numbers_coco(
    export, picture, tmp_path, family, classes, person
):
    path = export(family, classes=classes, which=person)
    (labels := tmp_path / "names.txt").write_text("".join(f"{n - 1} {name}\n" for n, name in COCO_91.items()))
    assert only(path, picture, labels=labels) == "person"
    named = export(family, classes=classes, which=person, metadata={"names": repr(COCO_80)})
    assert only(named, picture) == "person"


def test_what_is_no_detector_is_refused_with_what_to_do(export, tmp_path):
    whole = export("yolo", "a/yolo.onnx").read_bytes()
    (tmp_path / "a/cut.onnx").write_bytes(whole[: len(whole) // 2])
    (tmp_path / "best.pt").write_bytes(b"PK")
    (tmp_path / "empty").mkdir()
    graph = GraphBuilder()
    graph.output("y", graph.input("x", np.float32, [1, 320, 320, 3]))
    (tmp_path / "last.onnx").write_bytes(graph.serialise())
    export("classifier", "classifier.onnx")
    export("yolo", "pose.onnx", metadata={"task": "pose"})
    for name, message in {
        "classifier.onnx": r"outputs is unknown: probabilities \[1, 80\]\. Export",
        "pose.onnx": "task is 'pose'",
        "last.onnx": r"takes x tensor\(float\) \[1, 320, 320, 3\]",
        "a/cut.onnx": "can't load the model.*export it again",
        "a/yollo.onnx": "no such model. Did you mean 'yolo.onnx'",
        "a": "several models: cut.onnx, yolo.onnx",
        "empty": "has no .onnx file",
        "best.pt": "Export the model to ONNX",
    }.items():
        with pytest.raises(InputError, match=message):
            open_model(str(tmp_path / name))


def test_suppression_keeps_one_box_for_each_object():
    rows = [
        ((0.1, 0.1, 0.5, 0.5), 0.8, 0),
        ((0.15, 0.1, 0.55, 0.5), 0.9, 0),
        ((0.15, 0.1, 0.55, 0.49), 0.7, 1),  # the same thing under another name
        ((0.15, 0.1, 0.55, 0.35), 0.6, 1),  # another thing in front of it
        ((0.8, 0.8, 1.2, 1.2), 0.3, 0),
        ((1.1, 0.1, 1.2, 0.2), 0.9, 0),
        ((np.nan, 0.6, 0.2, 0.7), 0.9, 0),
        ((0.0, 0.8, 0.1, 0.9), 0.05, 0),
        ((0.3, 0.8, 0.4, 0.9), 0.9, 7),
    ]
    kept = select_detections(
        RawDetections(*map(np.array, zip(*rows, strict=True))), {0: "car", 1: "truck"}, 0.5
    )
    assert [(each.label, each.score) for each in kept] == [("car", 0.9), ("truck", 0.6), ("car", 0.3)]
    assert kept[2].box == (0.8, 0.8, 1.0, 1.0)


@pytest.mark.filterwarnings("ignore:Specified provider")
def test_a_provider_that_is_absent_or_broken_falls_back_aloud(export, monkeypatch, caplog):
    path = str(export("yolo"))
    with pytest.raises(InputError, match="Did you mean 'cuda'"):
        open_model(path, provider="cudda")
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: ["CPUExecutionProvider"])
    with caplog.at_level(logging.WARNING):
        assert open_model(path, provider="CUDA").provider == "CPUExecutionProvider"
        assert "'CUDA' is not installed" in caplog.text
        listed = ["TensorrtExecutionProvider", "ROCMExecutionProvider", "CPUExecutionProvider"]
        monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: listed)
        assert (choose_provider(None), choose_provider("tensorrt")) == (listed[1], listed[0])
        assert open_model(path).provider == "CPUExecutionProvider"
        assert "ROCMExecutionProvider could not run the model" in caplog.text


def test_without_the_extra_labels_are_known_and_opening_says_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    assert len(known_labels("detr")) == 80
    assert {"person", "traffic light", "toothbrush"} < known_labels("detr")
    assert known_labels("hf:a/b") is None
    with pytest.raises(InputError, match=r"pip install 'percept-watch\[neural\]'"):
        open_model("detr")


def test_a_plug_in_is_accepted_by_the_config_and_opened(export, picture, tmp_path, monkeypatch):
    path = export("yolo")
    (tmp_path / "zoo_plugin.py").write_text(
        "from percept.vision.detectors import open_model\n"
        "def opener(rest, options):\n    return open_model(rest + '.onnx', threads=options.threads)\n"
    )
    (info := tmp_path / "zoo-1.dist-info").mkdir()
    (info / "METADATA").write_text("Name: zoo\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[percept.detectors]\nzoo = zoo_plugin:opener\n")
    monkeypatch.syspath_prepend(tmp_path)
    camera = {"source": "a.mp4", "detector": f"Zoo:{path.with_suffix('')}", "labels": "names.txt"}
    config = parse_config({"cameras": {"yard": camera}, "inference": {"precision": "FP32"}})
    assert only(config.cameras["yard"].detector, picture) == "car"
    assert config.cameras["yard"].labels == Path.cwd() / "names.txt"
    assert config.inference.precision == "fp32"
