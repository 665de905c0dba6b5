"""ONNX graphs with sequences, optional values and counted loops, for tests and for the fuzzer."""

import re

import numpy as np

from onnx_models import floats, parse

CONSTANTS = {
    **{"zero": 0, "one": 1, "two": 2, "three": 3, "back": -1, "yes": True},
    **{"first": [0], "second": [1], "last": [-1], "beyond": [1 << 30], "uneven": [1, 4, 2]},
    **{"nought": np.float32(0), "hundred": np.float32(100), "start32": np.int32(0)},
    **{"one32": np.int32(1), "taps": floats(3, 16), "feedback": floats(16, 16) / 4},
}


def forget_result_types(graph):
    """The parser wants a type for each result, and would take `float` for a scalar."""
    for result in graph.output:
        if result.type.HasField("tensor_type") and not result.type.tensor_type.shape.dim:
            result.type.tensor_type.ClearField("shape")
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                forget_result_types(attribute.g)


def model_of(text):
    words = set(re.findall(r"\w+", text))
    model = parse(text, 18, **{name: CONSTANTS[name] for name in CONSTANTS if name in words})
    forget_result_types(model.graph)
    return model


LENGTH = "shape = Shape(x) length = Gather(shape, zero)"
LIST = "seq(float[])"

MODELS = {
    "known": """
    g (float[2,7] x) => (float a, float b, float c, int64 count, float d, float e) {
        parts = SplitToSequence<axis=1>(x, uneven)
        chunks = SplitToSequence<axis=-1>(x, three)
        columns = SplitToSequence<axis=1, keepdims=0>(x)
        tail = SequenceAt(chunks, back)
        longer = SequenceInsert(parts, tail, one)
        same = Identity(longer)
        shorter = SequenceErase(same, zero)
        a = ConcatFromSequence<axis=1>(shorter)
        column = SequenceAt(columns, two)
        fewer = SequenceErase(columns, three)
        moved = SequenceInsert(fewer, column, back)
        b = ConcatFromSequence<axis=-1, new_axis=1>(moved)
        scaled = SequenceMap<body = m (float[] p, float[] k) => (float q) { q = Mul(p, k) }>(
            chunks, tail)
        c = ConcatFromSequence<axis=1>(scaled)
        count = SequenceLength(moved)
        sums, roots = SequenceMap<body = m2 (float[] p2, float[] r2) => (float q2, float s2) {
            q2 = Add(p2, r2) s2 = Exp(p2) }>(columns, moved)
        d = ConcatFromSequence<axis=0>(sums)
        e = SequenceAt(roots, back)
    }""",
    "positions": """
    g (float[2,n] x, int64 i, int64 j, int64 k) => (float a, float b, float c, int64 count) {
        chunks = SplitToSequence<axis=1>(x, two)
        a = SequenceAt(chunks, i)
        negated = Neg(x)
        longer = SequenceInsert(chunks, negated, j)
        b = ConcatFromSequence<axis=1>(longer)
        shorter = SequenceErase(longer, k)
        c = ConcatFromSequence<axis=1>(shorter)
        count = SequenceLength(longer)
    }""",
    "splits": """
    g (float[2,6] x, int64[n] sizes, int64 i) => (float a, float b) {
        parts = SplitToSequence<axis=1>(x, sizes)
        a = SequenceAt(parts, i)
        sums = SequenceMap<body = m (float[] p) => (float q) { q = CumSum(p, one) }>(parts)
        b = ConcatFromSequence<axis=1>(sums)
    }""",
    "plain": f"""
    g (float[n,3] x) => (float y) {{
        {LENGTH} none = SequenceEmpty()
        all = Loop<body = b (int64 i, bool c, {LIST} s) => (bool c2, {LIST} s2) {{
            c2 = Identity(c) row = Gather(x, i) item = Tanh(row) s2 = SequenceInsert(s, item)
        }}>(length, yes, none)
        y = ConcatFromSequence<axis=0, new_axis=1>(all)
    }}""",
    "appends": f"""
    g (float[n,3] x) => (float kept, int64 count, float ragged, float nested, float newest) {{
        {LENGTH} none = SequenceEmpty() head = Gather(x, zero) begun = SequenceConstruct(head)
        some, prefixes, pairs = Loop<body = b (int64 i, bool c, {LIST} s, {LIST} p, {LIST} q)
                                      => (bool c2, {LIST} s2, {LIST} p2, {LIST} q2) {{
            c2 = Identity(c) row = Gather(x, i) lead = Gather(row, zero)
            wanted = Greater(lead, nought)
            s2 = If(wanted) <
                then_branch = t () => ({LIST} more) {{
                    s1 = SequenceInsert(s, row) other = Exp(row)
                    more = SequenceInsert(s1, other) }},
                else_branch = e () => ({LIST} same) {{ same = Identity(s) }}>
            end = Unsqueeze(i, first) prefix = Slice(x, first, end)
            p2 = SequenceInsert(p, prefix)
            inner = Add(i, one)
            q2 = Loop<body = b2 (int64 j, bool d, {LIST} r) => (bool d2, {LIST} r2) {{
                d2 = Identity(d) earlier = Gather(x, j) pair = Mul(earlier, row)
                r2 = SequenceInsert(r, pair)
            }}>(inner, yes, q)
        }}>(length, yes, begun, none, none)
        kept = ConcatFromSequence<axis=1, new_axis=1>(some)
        count = SequenceLength(some)
        ragged = ConcatFromSequence<axis=0>(prefixes)
        nested = ConcatFromSequence<axis=0>(pairs)
        newest = SequenceAt(some, back)
    }}""",
    "reads": f"""
    g (float[n,3] x) => (float running, float layers, float window) {{
        {LENGTH} none = SequenceEmpty() head = Gather(x, zero) both = SequenceConstruct(head, x)
        sums, pair, recent = Loop<body = b (int64 i, bool c, {LIST} s, {LIST} p, {LIST} w)
                                   => (bool c2, {LIST} s2, {LIST} p2, {LIST} w2) {{
            c2 = Identity(c) row = Gather(x, i)
            so_far = SequenceLength(s) any = Greater(so_far, zero)
            total = If(any) <
                then_branch = t () => (float sum) {{
                    before = SequenceAt(s, back) sum = Add(before, row) }},
                else_branch = e () => (float alone) {{ alone = Identity(row) }}>
            s2 = SequenceInsert(s, total)
            old = SequenceAt(p, zero) new = Mul(old, total)
            p1 = SequenceErase(p, zero) p2 = SequenceInsert(p1, new, zero)
            w1 = SequenceInsert(w, row) held = SequenceLength(w1) full = Greater(held, three)
            w2 = If(full) <
                then_branch = t2 () => ({LIST} cut) {{ cut = SequenceErase(w1, zero) }},
                else_branch = e2 () => ({LIST} whole) {{ whole = Identity(w1) }}>
        }}>(length, yes, none, both, none)
        running = ConcatFromSequence<axis=0, new_axis=1>(sums)
        layers = SequenceAt(pair, zero)
        window = ConcatFromSequence<axis=0>(recent)
    }}""",
    "until": f"""
    g (float[2] x) => (float y) {{
        none = SequenceEmpty() sum = ReduceSum<keepdims=0>(x) go = Less(sum, hundred)
        final, all = Loop<body = b (int64 i, bool c, float[2] v, {LIST} s)
                           => (bool c2, float w, {LIST} s2) {{
            w = Add(v, v) s2 = SequenceInsert(s, w)
            total = ReduceSum<keepdims=0>(w) c2 = Less(total, hundred)
        }}>(, go, x, none)
        y = ConcatFromSequence<axis=0>(all)
    }}""",
    "optional": f"""
    g (float[n,3] x, bool flag) => (float y, bool has) {{
        {LENGTH} nothing = Optional<type = float[3]>()
        state = Loop<body = b (int64 i, bool c, optional(float[3]) h)
                       => (bool c2, optional(float[3]) h2) {{
            c2 = Identity(c) row = Gather(x, i) begun = OptionalHasElement(h)
            next = If(begun) <
                then_branch = t () => (float sum) {{
                    old = OptionalGetElement(h) sum = Add(old, row) }},
                else_branch = e () => (float alone) {{ alone = Identity(row) }}>
            h2 = Optional(next)
        }}>(length, yes, nothing)
        y = OptionalGetElement(state)
        maybe = If(flag) <
            then_branch = t2 () => (optional({LIST}) some) {{
                list = SequenceConstruct(x) some = Optional(list) }},
            else_branch = e2 () => (optional({LIST}) none) {{ none = Optional<type = {LIST}>() }}>
        has = OptionalHasElement(maybe)
    }}""",
    # As tf2onnx writes a Keras layer: the weights are passed on, and the counts compared as floats.
    "keras": f"""
    g (float[n,2,3] x, float[2,16] state) => (float y) {{
        {LENGTH} steps = Cast<to=6>(length) real = Cast<to=1>(steps) go = Less(nought, real)
        t, h, k, w, u, all = Loop<body = b (int64 i, bool c, int32 time, float[2,16] old,
                                            int32 most, float[3,16] w1, float[16,16] u1)
                => (bool c2, int32 later, float new, int32 most, float w2, float u1, float out) {{
            later = Add(time, one32) row = Gather(x, time) w2 = Identity(w1)
            p = MatMul(row, w1) q = MatMul(old, u1) r = Add(p, q) out = Tanh(r) new = Identity(out)
            f = Cast<to=1>(later) limit = Cast<to=1>(most) trip = Cast<to=1>(i)
            inside = Less(f, limit) allowed = Less(trip, real) c2 = And(allowed, inside)
        }}>(length, go, start32, state, steps, taps, feedback)
        y = Identity(all)
    }}""",
}
