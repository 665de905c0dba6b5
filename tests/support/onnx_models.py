"""Makes small ONNX models from their text form, and asks ONNX Runtime for their answers."""

import numpy as np
import onnx
import onnxruntime
from onnx import numpy_helper, parser

from harness import assert_all_match, run_model


def parse(text, opset=17, domains=(), **weights):
    """A model from a graph, and any functions after it. Keywords are its initializers."""
    imports = "".join(f', "{domain}": 1' for domain in domains)
    model = parser.parse_model(f'<ir_version: 10, opset_import: ["": {opset}{imports}]>\n{text}')
    for name, value in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(value), name))
    return model


def saved(model, folder, name="model.onnx"):
    onnx.save(model, folder / name)
    return folder / name


def floats(*shape, seed=0):
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(np.float32)


def session(path, level=onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL, save_to=None):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.log_severity_level = 3
    options.intra_op_num_threads = 1
    # Without VNNI, its fastest int8 products saturate.
    options.add_session_config_entry("session.x64quantprecision", "1")
    if save_to:
        options.optimized_model_filepath = str(save_to)
    return onnxruntime.InferenceSession(path, options)


def oracle(path, inputs):
    running = session(path)
    names = [port.name for port in running.get_inputs()]
    return running.run(None, dict(zip(names, map(np.asarray, inputs), strict=True)))


def check(model, folder, *inputs):
    """Require ONNX Runtime's answer from the compiled model."""
    path = saved(model, folder)
    result = run_model(path, inputs)
    assert_all_match(result.outputs, oracle(path, inputs))
    return result


def single(node, inputs, opset=17, domains=(), **weights):
    """A model of nodes that make `y`. `inputs` gives a typical array for each name."""
    model = parse(f"single () => (float y) {{ {node} }}", opset, domains, **weights)
    for name, value in inputs.items():
        element = onnx.helper.np_dtype_to_tensor_dtype(value.dtype)
        model.graph.input.append(onnx.helper.make_tensor_value_info(name, element, value.shape))
    del model.graph.output[:]
    model.graph.output.extend(onnx.ValueInfoProto(name=n) for n in model.graph.node[-1].output if n)
    return model


def check_nodes(folder, nodes, inputs, opset=17, domains=(), **weights):
    """Check every output of the last of these nodes."""
    return check(single(nodes, inputs, opset, domains, **weights), folder, *inputs.values())


def cache_model(folder):
    """The second model of tests/programs/library_client.c."""
    text = """cache (float[n] x, int64 limit, float[seen] past)
        => (float all, int64[k] numbers, float present) {
        present = Concat<axis=0>(past, x)
        all = Neg(present)
        numbers = Range(zero, limit, one)
    }"""
    return saved(parse(text, zero=np.int64(0), one=np.int64(1)), folder)
