"""MediaPipe's custom operators, and the models in its package."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import tensorflow as tf

from harness import HOST_TARGETS, ROOT, assert_all_match, assert_matches, refusal, run_model
from litert_samples import (
    CROP,
    MEDIAPIPE_SAME,
    attention,
    pooled_and_unpooled,
    transposed_with_bias,
)
from tflite_builder import FLOAT, INT32, Model, Oracle, XNNPackOracle, check_model

PACKAGE = ROOT / ".venv/mediapipe/mediapipe"
MODELS = """face_detection/face_detection_full_range_sparse
    face_detection/face_detection_short_range
    face_landmark/face_landmark hand_landmark/hand_landmark_full hand_landmark/hand_landmark_lite
    holistic_landmark/hand_recrop iris_landmark/iris_landmark palm_detection/palm_detection_full
    palm_detection/palm_detection_lite pose_detection/pose_detection
    pose_landmark/pose_landmark_full selfie_segmentation/selfie_segmentation
    selfie_segmentation/selfie_segmentation_landscape"""


def test_layers_for_segmentation(tmp_path):
    model = Model()
    for function in [transposed_with_bias] * 4 + [pooled_and_unpooled] * 2:
        function(model.main)
    check_model(model, tmp_path, ["c"], XNNPackOracle)


def test_the_position_of_a_maximum_counts_taps_from_the_padding(tmp_path):
    """XNNPACK keeps these to itself, and takes no windows that overlap."""
    model = Model()
    g = model.main
    x = g.input(FLOAT, (1, 5, 6, 2))
    g.custom("MaxPoolingWithArgmax2D", [x], [MEDIAPIPE_SAME, 2, 1, 3, 3, 1], [FLOAT, FLOAT])
    padded = np.pad(g.data[0], [(0, 0), (1, 1), (0, 1), (0, 0)], constant_values=-np.inf)
    windows = np.lib.stride_tricks.sliding_window_view(padded, (3, 3), (1, 2))[:, :, ::2]
    taps = windows.reshape(1, 5, 3, 2, 9)
    answers = [taps.max(-1).clip(0), np.float32(taps.argmax(-1) + 0.1)]
    assert_all_match(run_model(model.save(tmp_path), g.data, "--target", "c").outputs, answers)


def crop_matrix(points):
    """With points as complex numbers, a turn is a product."""
    line = points[CROP["right_rotation_idx"]] - points[CROP["left_rotation_idx"]]
    turn = np.exp(1j * (CROP["target_rotation_radians"] - np.angle(line)))
    turned = points[CROP["subset_idxs"]] * turn
    least, most = (end(turned.real) + 1j * end(turned.imag) for end in (np.min, np.max))
    across = (most - least).real * CROP["scale_x"] / turn
    down = 1j * (most - least).imag * CROP["scale_y"] / turn
    origin = ((least + most) / turn - across - down) / 2
    top = np.array([across / CROP["output_width"], down / CROP["output_height"], 0, origin])
    return np.float32([top.real, top.imag, [0, 0, 1, 0], [0, 0, 0, 1]])


def test_attention_operators(tmp_path):
    model = Model()
    attention(model.main)
    (landmarks,), (image,) = model.main.data
    matrix = crop_matrix(landmarks[:, 0] + 1j * landmarks[:, 1])
    moved = np.hstack([landmarks[:, :2] @ matrix[:2, :2].T + matrix[:2, 3], landmarks[:, 2:]])
    centres = np.stack(np.meshgrid(np.arange(7), np.arange(5)), -1) + 0.5
    points = centres @ matrix[:2, :2].T + matrix[:2, 3] - 0.5
    is_inside = ((points >= 0) & (points <= (9, 8))).all(-1, keepdims=True)
    assert 0.2 < is_inside.mean() < 0.9
    to_pixels = [[*matrix[0, :2], points[0, 0, 0], *matrix[1, :2], points[0, 0, 1], 0, 0]]
    crop = tf.raw_ops.ImageProjectiveTransformV2(
        images=image[None], transforms=to_pixels, output_shape=(5, 7), interpolation="BILINEAR"
    )
    result = run_model(model.save(tmp_path), model.main.data, "--target", "c")
    assert_all_match(result.outputs, [matrix[None], crop.numpy() * is_inside, moved[None]])


def test_faults_are_named(tmp_path):
    def message(name, inputs, options, **more):
        model = Model()
        model.main.custom(name, [model.main.input(*each) for each in inputs], options, **more)
        return refusal(model.save(tmp_path))

    image, points = (FLOAT, (1, 4, 4, 2)), (FLOAT, (1, 8, 3))
    layer = [image, (FLOAT, (3, 2, 2, 2)), (FLOAT, (3,))]
    assert "only 8 bytes" in message("Convolution2DTransposeBias", layer, [1, 2])
    assert "not fit" in message("Convolution2DTransposeBias", layer, [1, 2, 2], shape=(1, 9, 8, 3))
    assert "integer" in message("MaxUnpooling2D", [image, (INT32, image[1])], [1, 2, 2, 2, 2])
    assert "version" in message("Landmarks2TransformMatrix", [points], CROP)
    assert "'output_width'" in message("Landmarks2TransformMatrix", [points], {}, version=2)
    outside = CROP | {"subset_idxs": [8]}
    assert "8" in message("Landmarks2TransformMatrix", [points], outside, version=2)


def portrait(height, width):
    """A drawn head and shoulders, so that the models have something to find."""
    y, x = np.meshgrid(np.linspace(0, 1, height), np.linspace(0, 1, width), indexing="ij")
    pixels = np.zeros((height, width, 3)) + 200 + 30 * x[..., None]
    for middle, radii, colour in [
        ((0.5, 1.05), (0.42, 0.4), (40, 60, 120)),
        ((0.5, 0.62), (0.08, 0.1), (200, 150, 125)),
        ((0.5, 0.33), (0.19, 0.22), (50, 35, 25)),
        ((0.5, 0.41), (0.16, 0.2), (220, 170, 140)),
        ((0.44, 0.37), (0.025, 0.015), (40, 30, 30)),
        ((0.56, 0.37), (0.025, 0.015), (40, 30, 30)),
        ((0.5, 0.51), (0.05, 0.012), (160, 80, 80)),
    ]:
        pixels[np.hypot((x - middle[0]) / radii[0], (y - middle[1]) / radii[1]) < 1] = colour
    return np.uint8(pixels + np.random.default_rng(0).uniform(-9, 9, pixels.shape))


def check_outputs(path, pixels, answers, target):
    """Sums of large terms can be small, so errors go by the largest value of an output."""
    result = run_model(path, [np.float32(pixels[None] / 255)], "--target", target)
    for got, want in zip(result.outputs, answers, strict=True):
        assert_matches(got, want.reshape(got.shape), atol=1e-4 * abs(want).max())
    return result


@pytest.mark.slow
@pytest.mark.parametrize("target", HOST_TARGETS)
@pytest.mark.parametrize("name", MODELS.split())
def test_published_models(name, target):
    path = PACKAGE / f"modules/{name}.tflite"
    # In this model's mask, XNNPACK is up to 0.6 from TensorFlow Lite's other kernels.
    oracle = (Oracle if "pose_landmark" in name else XNNPackOracle)(path)
    pixels = portrait(*oracle.inputs[0]["shape"][1:3])
    answers = oracle([np.float32(pixels[None] / 255)])
    result = check_outputs(path, pixels, answers, target)
    if "selfie" in name:
        assert 0.2 < answers[0].mean() < 0.6
    if target == "native":
        assert all(layer["tuned"] for layer in result.report["layers"] if layer["macs"])


@pytest.mark.slow
@pytest.mark.parametrize("target", HOST_TARGETS)
def test_the_face_mesh_with_attention(target, tmp_path):
    path = PACKAGE / "modules/face_landmark/face_landmark_with_attention.tflite"
    pixels = portrait(192, 192)
    np.save(tmp_path / "pixels.npy", pixels)
    script = Path(__file__).with_name("run_in_mediapipe.py")
    command = [sys.executable, script, PACKAGE, path, "7", "pixels.npy", "answers.npz"]
    subprocess.run(command, cwd=tmp_path, check=True)
    check_outputs(path, pixels, np.load(tmp_path / "answers.npz").values(), target)
