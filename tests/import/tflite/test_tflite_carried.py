"""--state on TensorFlow Lite models: quantised states, and signatures that share one."""

import numpy as np

import ingot as package
from harness import assert_all_match
from tflite_builder import FLOAT, Graph, Kind, Model, Oracle, schema
from varying import Build


def test_a_quantised_state_starts_at_real_zero_and_changes_scale(tmp_path):
    model = Model()
    g = model.main
    kept, given = Kind("int8", 0.05, -20), Kind("int8", 0.1, 7)
    x, past = g.input(given, (6,)), g.input(kept, (6,))
    g.returns(g.apply("MUL", [x, past], given, (6,)), g.apply("ADD", [x, past], given, (6,)))
    path = model.save(tmp_path)
    oracle, value = Oracle(path), np.full(6, kept.zero, np.int8)
    pair = f"{oracle.inputs[1]['name']}={oracle.outputs[1]['name']}"
    with Build(path, "--state", pair, "--target", "c") as build:
        for _ in range(4):
            step = model.random.integers(-5, 20, 6).astype(np.int8)
            answer, total = oracle([step, value])
            build.check([step], [answer])
            value = np.clip(2 * (total.astype(int) - given.zero) + kept.zero, -128, 127)
            value = value.astype(np.int8)


def add_signature(model, g, name):
    def ports(indices, names):
        tables = [schema.TensorMapT() for _ in indices]
        for table, index, alias in zip(tables, indices, names, strict=False):
            table.name, table.tensorIndex = alias, index
        return tables

    signature = schema.SignatureDefT()
    signature.signatureKey, signature.subgraphIndex = name, g.index
    signature.inputs = ports(g.table.inputs, ["x", "kept"])
    signature.outputs = ports(g.table.outputs, ["y", "kept"])
    model.table.signatureDefs.append(signature)


def test_signatures_share_a_state_by_its_name(tmp_path):
    model = Model()
    model.table.signatureDefs = []
    for position, (name, operator) in enumerate([("add", "ADD"), ("subtract", "SUB")]):
        g = Graph(model) if position else model.main
        x, kept = g.input(FLOAT, (4,)), g.input(FLOAT, (4,))
        g.returns(g.apply("MUL", [x, kept], FLOAT, (4,)), g.apply(operator, [kept, x], FLOAT, (4,)))
        add_signature(model, g, name)
    g = Graph(model)
    g.apply("NEG", [g.input(FLOAT, (4,))], FLOAT, (4,))
    add_signature(model, g, "stateless")
    path = model.save(tmp_path)
    entries = package.compile(path, target="c", state="kept=kept").entries
    assert set(entries) == {"add", "subtract", "stateless"}
    oracle, kept = Oracle(path).interpreter, np.zeros(4, np.float32)
    for name in ("add", "subtract", "add", "add"):
        x = g.values((4,), "float32")
        answers = oracle.get_signature_runner(name)(x=x, kept=kept)
        kept = answers["kept"]
        assert_all_match([entries[name](x)], [answers["y"]])
