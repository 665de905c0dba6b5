"""Runs a model of one float image in MediaPipe, whose custom operators no other runtime has.

usage: run_in_mediapipe.py PACKAGE MODEL OUTPUT_COUNT PIXELS.npy RESULTS.npz

The model gets the uint8 pixels over 255. MediaPipe brings its own TensorFlow Lite, so it needs a
process of its own. Its Python files need more packages than its bindings do, and are left alone."""

import importlib.util
import sys
from pathlib import Path

import numpy as np

GRAPH = """input_stream: "image"
node { calculator: "TensorConverterCalculator" input_stream: "IMAGE:image"
       output_stream: "TENSORS:input"
       options { [mediapipe.TensorConverterCalculatorOptions.ext] { zero_center: false } } }
node { calculator: "TfLiteCustomOpResolverCalculator" output_side_packet: "OP_RESOLVER:kernels" }
node { calculator: "InferenceCalculator" input_side_packet: "OP_RESOLVER:kernels"
       input_stream: "TENSORS:input" output_stream: "TENSORS:all"
       options { [mediapipe.InferenceCalculatorOptions.ext] {
           model_path: "MODEL" delegate { tflite {} } } } }
node { calculator: "SplitTensorVectorCalculator" input_stream: "all" STREAMS
       options { [mediapipe.SplitVectorCalculatorOptions.ext] { RANGES } } }
CONVERTERS
"""
FOR_EACH_OUTPUT = {
    "STREAMS": 'output_stream: "one_{i}" ',
    "RANGES": "ranges {{ begin: {i} end: {end} }} ",
    "CONVERTERS": """output_stream: "floats_{i}"
        node {{ calculator: "TensorsToFloatsCalculator" input_stream: "TENSORS:one_{i}"
                output_stream: "FLOATS:floats_{i}" }} """,
}


def load_bindings(package):
    (library,) = Path(package, "python").glob("_framework_bindings*.so")
    spec = importlib.util.spec_from_file_location("_framework_bindings", library)
    bindings = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(bindings)
    return bindings


def run(bindings, model, count, pixels):
    text = GRAPH
    for word, part in FOR_EACH_OUTPUT.items():
        text = text.replace(word, "".join(part.format(i=i, end=i + 1) for i in range(count)))
    text = text.replace("MODEL", model)
    graph, results = bindings.calculator_graph.CalculatorGraph(graph_config=text), {}

    def keep(name, packet):
        results[name] = np.float32(bindings._packet_getter.get_float_list(packet))

    for i in range(count):
        graph.observe_output_stream(f"floats_{i}", keep)
    graph.start_run()
    colours = bindings.image_frame.ImageFormat.SRGB
    frame = bindings._packet_creator._create_image_frame_from_pixel_data(colours, pixels, True)
    graph.add_packet_to_input_stream("image", frame.at(0))
    graph.close()
    return [results[f"floats_{i}"] for i in range(count)]


if __name__ == "__main__":
    package, model, count, pixels, saved = sys.argv[1:]
    np.savez(saved, *run(load_bindings(package), model, int(count), np.load(pixels)))
