"""TFLite_Detection_PostProcess, on seeded boxes with many ties, against TensorFlow Lite."""

import numpy as np
import pytest

from harness import refusal
from tflite_builder import FLOAT, Kind, Model, Oracle
from tflite_micro_oracle import check_runs

NAME = "TFLite_Detection_PostProcess"
SCALES = {"y_scale": 10.0, "x_scale": 8.0, "h_scale": 5.0, "w_scale": 4.0}
QUANTIZED = (Kind("uint8", 0.05, 120), Kind("uint8", 1 / 256), Kind("uint8", 1 / 128))
TARGETS = ("c", "cortex-m4", "cortex-m55", "script", "riscv32")


class Detector:
    def __init__(self, g, regular, quantized):
        self.g, self.regular = g, regular
        self.kinds = QUANTIZED if quantized else (FLOAT,) * 3
        boxes, self.classes = g.between(1, 90), g.between(1, 12)
        self.shapes = (1, boxes, g.pick(4, 4, 6)), (1, boxes, self.classes + g.between(0, 1))
        self.slots = g.pick(1, 1, 2, 3, 5)
        self.options = SCALES | {
            "num_classes": self.classes,
            "max_detections": g.between(1, 20),
            "max_classes_per_detection": self.slots,
            "nms_score_threshold": g.pick(0.0, 0.25, 0.5, 0.875),
            "nms_iou_threshold": g.pick(0.25, 0.5, 0.6, 1.0),
        }
        if regular or g.pick(False, True):
            self.options["use_regular_nms"] = regular
        if g.pick(False, True):
            self.options["detections_per_class"] = g.between(1, 6)
        # On a coarse grid, some overlaps equal the threshold.
        anchors = g.random.integers([0, 0, 1, 1], [5, 5, 4, 4], (boxes, 4)) / 4
        self.inputs = [g.input(*pair) for pair in zip(self.kinds, self.shapes, strict=False)]
        self.inputs.append(g.constant(self.stored(anchors, 2), self.kinds[2]))

    def add(self):
        self.g.custom(NAME, self.inputs, self.options, [FLOAT] * 4)

    def stored(self, reals, position):
        kind = self.kinds[position]
        if kind.scale:
            reals = np.clip(np.round(reals / kind.scale) + kind.zero, 0, 255)
        return reals.astype(kind.dtype)

    def data(self):
        random, levels = self.g.random, self.g.pick(4, 8, 256)
        encodings = random.normal(0, self.g.pick(0, 1, 2), self.shapes[0])
        scores = random.integers(0, levels, self.shapes[1]) / levels * self.g.pick(1, 1, 0.5)
        return [self.stored(encodings, 0), self.stored(scores, 1)]

    def cleared(self, outputs):
        """The reference leaves some places unwritten, in which Ingot has zeros."""
        *lists, count = outputs
        places = np.arange(lists[0].shape[1])
        written = places < count
        if not self.regular:
            written = (places // self.slots < count) & (places % self.slots < self.classes)
        for items in lists:
            items[0, ~written] = 0
        return outputs


def check_detectors(seed, regular, quantized, folder, target):
    model = Model([seed, regular, quantized])
    detectors = [Detector(model.main, regular, quantized) for _ in range(4)]
    for detector in detectors:
        detector.add()
    oracle = Oracle(model.save(folder))
    runs = [[data for detector in detectors for data in detector.data()] for _ in range(20)]
    answers = []
    for outputs in map(oracle, runs):
        lists = [one.cleared(outputs[4 * i : 4 * i + 4]) for i, one in enumerate(detectors)]
        answers.append([output for four in lists for output in four])
    assert any(answer[3] > 0 for answer in answers)
    check_runs(folder, runs, answers, [target])


@pytest.mark.parametrize("quantized", [False, True])
@pytest.mark.parametrize("regular", [False, True])
@pytest.mark.parametrize(
    "target", ["native", *(pytest.param(target, marks=pytest.mark.slow) for target in TARGETS)]
)
def test_detections(target, regular, quantized, tmp_path):
    check_detectors(("native", *TARGETS).index(target), regular, quantized, tmp_path, target)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"num_classes": 40}, "its option 'num_classes' is 40"),
        ({"nms_iou_threshold": 0.0}, "should be above 0 and at most 1"),
        ({"max_detections": -1}, "its option 'max_detections' is -1"),
    ],
)
def test_refusal(options, message, tmp_path):
    model = Model()
    detector = Detector(model.main, regular=False, quantized=False)
    detector.options |= options
    detector.add()
    assert message in refusal(model.save(tmp_path))
