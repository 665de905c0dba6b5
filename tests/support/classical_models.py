"""Seeded nodes of ai.onnx.ml, and models that hold many of them side by side."""

import itertools

import numpy as np
import onnx
from onnx import helper, numpy_helper

from onnx_models import floats, session

FEATURES = 5
MODES = ["BRANCH_LEQ", "BRANCH_LT", "BRANCH_GTE", "BRANCH_GT", "BRANCH_EQ", "BRANCH_NEQ"]
MEMBER = len(MODES)
TRANSFORMS = ["NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"]
# Thresholds and features come from the same few values, so that they often meet.
EDGES = np.float32([-np.inf, -2, -1, -1e-45, -0.0, 0, 1e-45, 0.1, 1, 2, 3, np.inf])
CLASSIFIERS = ("TreeEnsembleClassifier", "LinearClassifier", "SVMClassifier")
_numbers = itertools.count()


def node(operator, inputs="x", domain="ai.onnx.ml", **attributes):
    """Its outputs get new names. `inputs` has a word for each."""
    outputs = [f"{operator}_{next(_numbers)}" for _ in range(2 if operator in CLASSIFIERS else 1)]
    listed = {name: np.ravel(v).tolist() for name, v in attributes.items() if np.ndim(v)}
    return helper.make_node(operator, inputs.split(), outputs, domain=domain, **attributes | listed)


def model_of(nodes, inputs, version=3, **weights):
    """Its outputs are those that no node reads. The first axis of each input is open."""
    read = {name for each in nodes for name in each.input}
    ports = [
        helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(value.dtype), ["rows", *value.shape[1:]]
        )
        for name, value in inputs.items()
    ]
    results = [onnx.ValueInfoProto(name=n) for each in nodes for n in each.output if n not in read]
    stored = [numpy_helper.from_array(np.asarray(value), name) for name, value in weights.items()]
    versions = {"": 18, "ai.onnx.ml": version, "com.microsoft": 1}
    return helper.make_model(
        helper.make_graph(nodes, "classical", ports, results, stored),
        opset_imports=[helper.make_opsetid(*each) for each in versions.items()],
        ir_version=10,
    )


def answers(path, inputs):
    """ONNX Runtime's, with a ZipMap's dicts as they are."""
    return session(path).run(None, inputs)


def edge_rows(count, dtype=np.float32):
    values = np.append(EDGES, np.float32([np.nan, np.nan, 0.5, -1.5]))
    return np.random.default_rng(count).choice(values, (count, FEATURES)).astype(dtype)


def _shape(random, depth):
    """The children of each node, with the root first; None for a leaf."""
    children = []

    def grow(left):
        at = len(children)
        children.append(None)
        if left and (at == 0 or random.random() < 0.8):
            children[at] = (grow(left - 1), grow(left - 1))
        return at

    grow(depth)
    return children


def trees(prefix, voted, weights, count=11, depth=4, modes=MODES, seed=0):
    """Attributes for nodes with ids. `voted(tree, random)` lists the targets of a leaf, whose
    weights lie in the range `weights`."""
    random = np.random.default_rng([seed, count, depth])
    nodes, votes = [], []
    for tree in range(count):
        for at, children in enumerate(_shape(random, 0 if tree == 2 else depth)):
            mode = random.choice(modes) if children else "LEAF"
            test = (random.integers(FEATURES), random.choice(EDGES), random.integers(2))
            nodes.append((tree, at, mode, *test, *(children or (0, 0))))
            targets = () if children else voted(tree, random)
            votes += [(tree, at, target, random.uniform(*weights)) for target in targets]
    names = "treeids nodeids modes featureids values missing_value_tracks_true"
    names = [f"nodes_{name}" for name in [*names.split(), "truenodeids", "falsenodeids"]]
    names += [f"{prefix}_{name}" for name in ("treeids", "nodeids", "ids", "weights")]
    lists = [*zip(*nodes, strict=True), *zip(*votes, strict=True)]
    return dict(zip(names, lists, strict=True))


def regressor(targets, voted=None, inputs="x", shape=None, **attributes):
    listed = trees("target", voted or (lambda *_: range(targets)), (-1, 1), **(shape or {}))
    return node("TreeEnsembleRegressor", inputs, n_targets=targets, **listed | attributes)


def classifier(labels, voted, weights, **attributes):
    kind = "strings" if isinstance(labels[0], str) else "int64s"
    listed = trees("class", voted, weights, seed=len(labels)) | {f"classlabels_{kind}": labels}
    return node("TreeEnsembleClassifier", **listed | attributes)


def ensemble(targets, dtype=np.float32, inputs="x", seed=0, **attributes):
    """A TreeEnsemble with every mode."""
    random = np.random.default_rng(seed)
    splits, roots, members, leaves = [], [], [], 0
    for _ in range(9):
        shape = _shape(random, 3)
        roots.append(len(splits))
        places = np.cumsum([bool(each) for each in shape]) - 1 + len(splits)
        for children in filter(None, shape):
            ids = [places[c] if shape[c] else leaves + side for side, c in enumerate(children)]
            mode = random.integers(MEMBER + 1)
            if mode == MEMBER:
                members += [*random.choice(np.arange(-2, 5), random.integers(1, 7)), np.nan]
            test = (mode, random.integers(FEATURES), random.choice(EDGES), random.integers(2))
            splits.append((*test, *ids, *(int(not shape[c]) for c in children)))
            leaves += 2
    modes, features, values, *rest = zip(*splits, strict=True)
    names = ("missing_value_tracks_true", "truenodeids", "falsenodeids", "trueleafs", "falseleafs")
    listed = {f"nodes_{name}": each for name, each in zip(names, rest, strict=True)} | {
        "nodes_modes": numpy_helper.from_array(np.uint8(modes)),
        "nodes_featureids": features,
        "nodes_splits": numpy_helper.from_array(np.array(values, dtype)),
        "membership_values": numpy_helper.from_array(np.array(members, dtype)),
        "leaf_targetids": random.integers(targets, size=leaves),
        "leaf_weights": numpy_helper.from_array(random.uniform(-1, 1, leaves).astype(dtype)),
    }
    return node(
        "TreeEnsemble", inputs, n_targets=targets, **{"tree_roots": roots} | listed | attributes
    )


def machine(blocks, kernel, probabilities=False, degree=3, **attributes):
    """An SVMClassifier with so many support vectors for each class."""
    classes, count = len(blocks), sum(blocks)
    pairs = classes * (classes - 1) // 2
    if probabilities:
        attributes |= {"prob_a": -1 - abs(floats(pairs)), "prob_b": floats(pairs, seed=1) / 4}
    return node(
        "SVMClassifier",
        vectors_per_class=blocks,
        support_vectors=floats(count, FEATURES),
        coefficients=floats(classes - 1, count),
        rho=floats(pairs, seed=2) / 4,
        kernel_type=kernel,
        kernel_params=[0.2, 0.5, float(degree)],
        **{"classlabels_ints": np.arange(classes) * 2 - 1} | attributes,
    )


def linear(labels, columns, **attributes):
    kind = "strings" if isinstance(labels[0], str) else "ints"
    attributes |= {"coefficients": floats(columns, FEATURES), "intercepts": floats(columns)}
    return node("LinearClassifier", **attributes, **{f"classlabels_{kind}": labels})


def margin_nodes():
    regression = {"support_vectors": floats(7, FEATURES), "coefficients": floats(7), "rho": [0.1]}
    regression |= {"n_supports": 7, "kernel_params": [0.2, 0.5, 2.0]}
    plain = {"kernel_params": [0.0, 0.0, 0.0], "rho": [0.3]}
    return [
        *(linear([4, 2, 9], 3, post_transform=each) for each in TRANSFORMS[:4]),
        *(linear([4, 2], 1, post_transform=each) for each in TRANSFORMS[:3]),
        node("LinearRegressor", coefficients=floats(FEATURES)),
        node("LinearRegressor", coefficients=floats(2, FEATURES) / 30, intercepts=[0.3, 0.7],
             targets=2, post_transform="PROBIT"),
        *(machine([3, 4], "RBF", post_transform=each) for each in TRANSFORMS[:3]),
        machine([3, 4], "SIGMOID", probabilities=True),
        machine([3, 1, 4, 2], "RBF", probabilities=True),
        machine([3, 2, 4], "LINEAR"),
        machine([3, 2, 4], "POLY", degree=4),
        node("SVMClassifier", coefficients=floats(3, FEATURES), classlabels_ints=range(3), **plain),
        *(node("SVMRegressor", kernel_type=each, **regression) for each in ("LINEAR", "POLY")),
        node("SVMRegressor", kernel_type="RBF", one_class=1, **regression),
        node("SVMRegressor", coefficients=floats(FEATURES), **plain),
        node("CDist", "x x", "com.microsoft", metric="sqeuclidean"),
    ]  # fmt: skip


def feature_nodes():
    """They read `x`, `gaps`, which may be NaN, and the integers `n`."""
    return [
        node("Scaler", offset=floats(FEATURES), scale=floats(FEATURES, seed=1)),
        node("Scaler", "n", offset=[1.0], scale=[0.5]),
        *(node("Normalizer", norm=each) for each in ("MAX", "L1", "L2")),
        node("Normalizer", "n", norm="L1"),
        node("Imputer", "gaps", imputed_value_floats=floats(FEATURES), replaced_value_float=np.nan),
        node("Imputer", "gaps", imputed_value_floats=[7.0], replaced_value_float=1.0),
        node("Imputer", "n", imputed_value_int64s=[9], replaced_value_int64=-1),
        node("Binarizer", threshold=0.25),
        node("OneHotEncoder", "n", cats_int64s=[2, -1, 0]),
        node("OneHotEncoder", cats_int64s=[1, 0, 1000]),
        node("LabelEncoder", "n", keys_int64s=[1, -2, 0], values_floats=[0.5, 1.5, 2.5]),
        node("LabelEncoder", "n", keys_int64s=[2**62, 1, -(2**63), 3, -2], values_int64s=range(5)),
        node("LabelEncoder", "gaps", keys_floats=[2.0, 0.0, -1.0, 0.1, np.inf, 2.0],
             values_int64s=range(6), default_int64=77),
        node("FeatureVectorizer", "x x x", inputdimensions=[FEATURES, 2, FEATURES + 2]),
    ]  # fmt: skip


def feature_inputs(rows):
    integers = np.random.default_rng(0).integers(-3, 4, (rows, FEATURES))
    integers[0] = 0
    return {"x": floats(rows, FEATURES), "gaps": edge_rows(rows), "n": integers}


def named_classes(names):
    """The nodes and weights of the ways in which exporters hand on classes that are strings."""
    forest = classifier(names, lambda *_: range(len(names)), (0, 1))
    zipped = node("ZipMap", forest.output[1], classlabels_strings=names)
    best = node("ArgMax", forest.output[1], "", axis=1)
    picked = node("ArrayFeatureExtractor", f"names {best.output[0]}")
    flat = node("Reshape", f"{picked.output[0]} flat", "")
    other = linear(["yes", names[0]], 1)
    nodes = [forest, zipped, best, picked, flat, other]
    nodes += [
        node("Identity", forest.output[0], ""),
        node("Concat", f"{flat.output[0]} {other.output[0]}", "", axis=0),
        node("LabelEncoder", forest.output[0], keys_strings=names[1:], values_int64s=[7, 8, 9]),
        node("LabelEncoder", best.output[0], keys_int64s=[2, 0], values_strings=["two", "none"]),
        node("CategoryMapper", forest.output[0], cats_strings=names[:2], cats_int64s=[5, 6]),
        node("OneHotEncoder", forest.output[0], cats_strings=names[::-1]),
    ]
    return nodes, {"names": np.array(names[::-1], object), "flat": np.int64([-1])}


def fuzzing_seeds():
    small = {"count": 3, "depth": 2}
    nodes = [*margin_nodes(), *feature_nodes(), regressor(1, shape=small)]
    nodes += [regressor(2, shape=small, aggregate_function="MIN")]
    nodes += [classifier([0, 1], lambda *_: [0], (-1, 1), post_transform="LOGISTIC")]
    nodes += [classifier([3, 4, 5], lambda tree, _: [tree % 3], (-1, 1))]
    inputs = feature_inputs(2)
    models = [model_of([each], {name: inputs[name] for name in each.input}) for each in nodes]
    models += [model_of([ensemble(2)], {"x": inputs["x"]}, 5)]
    nodes, weights = named_classes(list("abcd"))
    for model in [*models, model_of(nodes, {"x": inputs["x"]}, **weights)]:
        for port in model.graph.input:
            port.type.tensor_type.shape.dim[0].dim_value = 2
        yield model.SerializeToString()
