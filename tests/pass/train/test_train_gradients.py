"""One step on a seeded random graph changes every parameter as TensorFlow's gradient says."""

import numpy as np
import pytest
import tensorflow as tf

from harness import sample
from training import train, trained_tensors
from twin_graph import TwinGraph, padded


def convolution(g, x):
    group = g.pick(1, 1, x.shape[1], 2 if x.shape[1] % 2 == 0 else 1)
    return g.activation(g.convolution(x, group * g.between(2 if group == 1 else 1, 3), group))


def residual(g, x):
    branch = g.convolution(g.activation(g.convolution(x, 8, plain=True)), x.shape[1], plain=True)
    return g.both(*g.pick(("Add", tf.add), ("Sub", tf.subtract), ("Mul", tf.multiply)), x, branch)


def excited(g, x):
    mean = g.both("GlobalAveragePool", lambda y: tf.reduce_mean(y, (2, 3), keepdims=True), x)
    gate = g.both("Sigmoid", tf.sigmoid, g.convolution(mean, x.shape[1], plain=True))
    return g.both("Mul", tf.multiply, x, gate)


def pooled(g, x):
    """The convolution leaves no ties, whose gradient frameworks share out differently."""
    return g.pool(g.convolution(x, g.between(2, 8), plain=True))


def joined(g, x):
    other = g.convolution(x, 3, plain=True)
    return g.both("Concat", lambda a, b: tf.concat([a, b], 1), x, other, axis=1)


def moved(g, x):
    pads, picks = [g.between(0, 2) for _ in range(4)], np.array([0, -1, 0])
    bounds = [np.array([value]) for value in (-1, -100, 2, -2)]
    return g.pick(
        lambda: g.transpose(x, 0, 1, 3, 2),
        lambda: g.both(
            "Pad", lambda y: padded(y, pads), x, np.array([0, 0, *pads[:2], 0, 0, *pads[2:]])
        ),
        lambda: g.both("Slice", lambda y: y[:, :, ::-2], x, *bounds),
        lambda: g.both(
            "Gather", lambda y: tf.gather(y, picks % y.shape[3], axis=3), x, picks, axis=3
        ),
    )()


def enlarged(g, x):
    return g.transposed_convolution(x, g.between(2, 4)) if max(x.shape[2:]) < 8 else moved(g, x)


def attention(g, x):
    rows = g.layer_norm(g.transpose(g.reshape(x, 1, x.shape[1], -1), 0, 2, 1))
    keys, values = g.linear(rows, rows.shape[-1]), g.linear(rows, 4)
    scores = g.both("MatMul", tf.matmul, rows, g.transpose(keys, 0, 2, 1))
    mixed = g.both("MatMul", tf.matmul, g.both("Softmax", tf.nn.softmax, scores), values)
    return g.reshape(g.transpose(mixed, 0, 2, 1), 1, 4, *x.shape[2:])


BLOCKS = (convolution, convolution, residual, excited, pooled, joined, moved, enlarged)


def network(g, seed):
    x = g.convolution(g.source(1, g.between(1, 3), g.between(5, 9), g.between(5, 9)), 6, plain=True)
    x = attention(g, x) if seed % 4 == 3 else x
    for block in (BLOCKS[seed % len(BLOCKS)], g.pick(*BLOCKS), g.pick(*BLOCKS)):
        x = block(g, x)
    if g.between(0, 2) == 0:
        x = g.convolution(x, 4, plain=True)
        x = g.both("ReduceMax", lambda y: tf.reduce_max(y, 3, keepdims=True), x, axes=[3])
    return g.linear(g.reshape(x, 1, -1), g.between(2, 7))


def objective(g, seed, scores):
    """The loss, its label and its options."""
    if seed % 3 == 2:
        target = g.normal(*scores.shape)
        g.output(scores)
        return tf.reduce_mean((g.twins[scores] - target) ** 2), target, ("--loss", "squared-error")
    label = np.array([g.between(0, scores.shape[1] - 1)])
    g.output(g.add("Softmax", scores) if seed % 3 else scores)
    return tf.nn.sparse_softmax_cross_entropy_with_logits(label, g.twins[scores])[0], label, ()


def check_gradients(seed, folder, *options, scheme="all"):
    g = TwinGraph(seed)
    with tf.GradientTape() as tape:
        loss, label, loss_options = objective(g, seed, network(g, seed))
    gradients = tape.gradient(loss, g.learned)
    model, (image,), _ = g.save(folder)
    options += ("--train", scheme, "--epochs", 1, "--rate", 1, *loss_options)
    report, checkpoint = train(model, image, label, folder, *options)
    assert report["epochs"][0]["loss"] == pytest.approx(float(loss), rel=1e-4, abs=1e-5)
    after = trained_tensors(report, checkpoint)
    for key, values in after.items():
        before, gradient = g.learned[key].numpy(), tf.convert_to_tensor(gradients[key]).numpy()
        if values.size < before.size:
            part = tuple(slice(size) for size in values.shape[-before.ndim :])
            before, gradient = before[part], gradient[part]
        change = before - values.reshape(before.shape)
        np.testing.assert_allclose(change, gradient, rtol=1e-3, atol=2e-5, err_msg=str(key))
    return set(after), set(g.learned)


@pytest.mark.parametrize("seed", sample(range(16), 4))
def test_every_gradient(seed, tmp_path):
    trained, learned = check_gradients(seed, tmp_path, "--target", "c" if seed % 5 else "native")
    assert trained == learned


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(100, 148))
def test_more_gradients(seed, tmp_path):
    target = ("c", "c", "native", "cortex-m4", "c")[seed % 5]
    trained, learned = check_gradients(seed, tmp_path, "--target", target)
    assert trained == learned


def test_biases_alone(tmp_path):
    trained, learned = check_gradients(2, tmp_path, "--target", "c", scheme="bias")
    assert trained == {key for key in learned if key[1] == "bias"}


@pytest.mark.parametrize("seed", [0, 9])
def test_a_share_of_each_layer(seed, tmp_path):
    g = TwinGraph(seed)
    network(g, seed)
    scheme = tmp_path / "scheme.txt"
    scheme.write_text("".join(f"{layer} 1/2\n" for layer, role in g.learned if role == "weights"))
    trained, learned = check_gradients(seed, tmp_path, "--target", "c", scheme=scheme)
    assert trained == learned
