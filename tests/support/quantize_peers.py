"""TensorFlow's quantiser and ONNX Runtime's, as the bar for how close int8 can stay to float."""

import numpy as np
from onnxruntime import quantization

from harness import report_of
from onnx_models import session


def decibels(got, want):
    """The signal-to-noise ratio of an answer."""
    want = np.asarray(want, np.float64)
    return 10 * np.log10(np.sum(want**2) / max(np.sum((got - want) ** 2), 1e-30))


def saved_array(folder, name, array):
    np.save(folder / f"{name}.npy", array)
    return folder / f"{name}.npy"


def ingot_answers(model, folder, calibration, samples, *options):
    """The report of `eval`, and every output for these samples. Both hold an array per input."""
    words = ["--labels", saved_array(folder, "labels", np.zeros(len(samples[0]), np.int64))]
    for i, (known, new) in enumerate(zip(calibration, samples, strict=True)):
        words += ["--quantize", saved_array(folder, f"calibration_{i}", known)]
        words += ["--data", saved_array(folder, f"data_{i}", new)]
    report = report_of("eval", model, *words, "-o", folder / "out", *options)
    count = len(report["outputs"])
    return report, [np.load(folder / "out" / f"output_{i}.npy") for i in range(count)]


def feeds(running, samples):
    names = [port.name for port in running.get_inputs()]
    return [
        {name: value[None] for name, value in zip(names, sample, strict=True)}
        for sample in zip(*samples, strict=True)
    ]


def onnx_answers(model, samples):
    running = session(model)
    runs = [running.run(None, feed) for feed in feeds(running, samples)]
    return [np.concatenate(output) for output in zip(*runs, strict=True)]


class Reader(quantization.CalibrationDataReader):
    def __init__(self, items):
        self.items = iter(items)

    def get_next(self):
        return next(self.items, None)


def quantized_by_onnx_runtime(model, folder, calibration):
    path = folder / "peer.onnx"
    reader = Reader(feeds(session(model), calibration))
    quantization.quantize_static(model, path, reader, per_channel=True)
    return path


def tflite_answers(content, samples):
    import tensorflow as tf

    reference = tf.lite.experimental.OpResolverType.BUILTIN_REF
    interpreter = tf.lite.Interpreter(
        model_content=content, experimental_op_resolver_type=reference
    )
    interpreter.allocate_tensors()
    answers = []
    for sample in samples:
        interpreter.set_tensor(interpreter.get_input_details()[0]["index"], sample[None])
        interpreter.invoke()
        answers.append(interpreter.get_tensor(interpreter.get_output_details()[0]["index"]))
    return np.concatenate(answers)


def quantized_by_tensorflow(content, calibration):
    """The two steps that TFLiteConverter applies to the float model it has made."""
    from tensorflow.lite.python import convert
    from tensorflow.lite.python.optimize import calibrator

    observed = calibrator.Calibrator(content).calibrate(lambda: ([x[None]] for x in calibration))
    return convert.mlir_quantize(observed)


def variations(image, count, seed):
    """Shifted, mirrored, recoloured and noisy copies of one channels-last image."""
    random = np.random.default_rng(seed)
    top = 255 if image.max() > 1 else 1
    images = []
    for _ in range(count):
        copy = np.roll(image, random.integers(-len(image) // 3, len(image) // 3, 2), (0, 1))
        copy = np.rot90(copy[:, :: random.choice([1, -1])], random.integers(4))
        copy = copy * random.uniform(0.5, 1.2, 3) + top * random.uniform(-0.1, 0.2)
        images.append(np.clip(copy + top * random.normal(0, 0.02, copy.shape), 0, top))
    return np.float32(images)
