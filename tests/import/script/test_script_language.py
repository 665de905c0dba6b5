"""Hand-written scripts, in TVM's style and ours, against NumPy."""

import re
import sys

import numpy as np
import pytest

from harness import assert_matches, ingot, input_options, run_model
from onnx_models import floats
from scripts import check_script, function, printed, refused, shapes, written
from tiny_models import STRICT, call, compiled

EVERY_TARGET = ("native", "c", "script")


def test_a_file_written_for_tvm(tmp_path):
    source = '''
        import tvm
        from tvm import te

        TAPS = 3
        GAINS = [[1, 2], [3, 4]]

        @te.hybrid.script
        def smooth(image):
            """Averages neighbours."""
            rows, columns = image.shape
            out = output_tensor((rows, columns - TAPS + 1), image.dtype)
            for y in range(rows):
                line = allocate((columns,), image.dtype, "local")
                for x in range(columns):
                    line[x] = image[y, x]
                for x in range(1, columns - 1):
                    mean = 0.0
                    for k in const_range(TAPS):
                        mean += line[x + k - 1]
                    out[y, x - 1] = mean / TAPS
            return out

        @tvm.te.hybrid.script
        def main(image):
            mean = smooth(image)
            out = output_tensor(mean.shape, dtype=mean.dtype)
            n = mean.shape[0] * mean.shape[1]
            for block in bind("blockIdx.x", ceil_div(n, 8)):
                for thread in bind("threadIdx.x", 8):
                    at = block * 8 + thread
                    if likely(0 <= at < n):
                        y, x = at // mean.shape[1], at % mean.shape[1]
                        out[y, x] = sigmoid(mean[y, x]) * GAINS[y % 2][1]
            return out

        image = te.placeholder((5, 9), name="image")
        if __name__ == "__main__":
            TAPS = 5
            raise SystemExit(tvm.build(te.create_schedule(main(image).op), [image]))
    '''
    image = floats(5, 9)
    mean = (image[:, :-2] + image[:, 1:-1] + image[:, 2:]) / 3
    want = np.array([[2], [4], [2], [4], [2]], np.float32) / (1 + np.exp(-mean))
    check_script(tmp_path, source, {"image": image}, [want], targets=EVERY_TARGET)


def test_compiling_executes_nothing(tmp_path):
    source = f"open({str(tmp_path / 'ran')!r}, 'w')\ndef f(a):\n    return a\n"
    for target in ("c", "script"):
        run_model(written(tmp_path, source), [floats(2)], "--target", target)
    assert not (tmp_path / "ran").exists()


OUTER = """
    @script
    def outer(n, a, scales):
        c = output_tensor((n, len(scales)), a.dtype)
        for i in range(n):
            for j in const_range(len(scales)):
                assert i < n, "out of range"
                c[i, j] = a[i] * scales[j]
        return c
"""


def test_sizes_and_constant_lists_come_from_options(tmp_path):
    a, scales = floats(5), np.array([2, 3], np.int32)
    np.save(tmp_path / "scales.npy", scales)
    options = ("--dim", "n=4", "--const", f"scales={tmp_path / 'scales.npy'}")
    want = np.outer(a[:4], scales).astype(np.float32)
    text = check_script(tmp_path, OUTER, {"a": a}, [want], *options)
    assert "a[i] * float32(3.0)" in text
    result = run_model(tmp_path / "model.py", [np.int32(4), a, scales])
    assert_matches(result.outputs[0], want)


def test_an_irregular_operator(tmp_path):
    """An insertion sort of the positive values, with a count."""
    source = """
        @script
        def f(a, least: float32 = 0.0):
            kept = output_tensor(a.shape, a.dtype)
            count = 0
            for i in range(len(a)):
                kept[i] = inf(a.dtype)
            for i in range(len(a)):
                if a[i] > least:
                    kept[count] = a[i]
                    count += 1
                    for j in range(count - 1, 0, -1):
                        if j > 0 and kept[j] < kept[j - 1]:
                            kept[j], kept[j - 1] = kept[j - 1], kept[j]
            return kept, count
    """
    a = floats(12)
    want = [np.sort(np.where(a > 0, a, np.inf)), np.int32((a > 0).sum())]
    check_script(tmp_path, source, {"a": a}, want, targets=EVERY_TARGET)


def test_variables_follow_pythons_scopes(tmp_path):
    body = """
        limit = 2
        for i in range(4):
            if a[i] > 1.0:
                kind = 1
            elif a[i] > 0.0:
                a[i] = -a[i]
                kind = 2
            else:
                kind = 3
            for j in range(limit):
                limit += 1
            b[i] = kind * 100 + limit + a[i]
    """
    a = np.array([2, 0.5, -1, 0.25], np.float32)
    want = np.array([106, 207.5, 315, 231.75], np.float32)
    check_script(tmp_path, function(body), {"a": a}, [want])


@pytest.mark.parametrize("dtype", ["int8", "uint16", "int32", "uint32", "int64", "uint64"])
def test_integers_wrap_and_floats_saturate(dtype, tmp_path):
    source = """
        def f(x, real):
            y = output_tensor((6, len(x)), x.dtype)
            for i in range(len(x)):
                y[0, i] = x[i] * x[i] + x[i]
                y[1, i] = -x[i]
                y[2, i] = popcount(x[i])
                y[3, i] = x[i] // cast(i, x.dtype)
                y[4, i] = real[i]
                y[5, i] = (i + 1) * 2147483647
            return y
    """
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    x = np.array([low, high, low + 3, 77], dtype)
    real = np.array([1e30, -1e30, np.nan, 7.9], np.float32)
    with np.errstate(all="ignore"):
        want = [
            x * x + x,
            -x,
            np.unpackbits(x.view(np.uint8)).reshape(4, -1).sum(axis=1).astype(dtype),
            x // np.arange(4, dtype=dtype),
            np.array([high, low, 0, 7], dtype),
            (np.arange(1, 5, dtype=np.int32) * np.int32(2147483647)).astype(dtype),
        ]
    check_script(tmp_path, source, {"x": x, "real": real}, [np.stack(want)])


def test_floats_round_at_every_step(tmp_path):
    source = """
        def f(single, half, double):
            y = output_tensor((4,), "int64")
            y[0] = single + 1.0 + 1.0
            y[1] = half + 1.0 + 1.0
            y[2] = double * 0.1 * 1e17
            y[3] = bfloat16(half + 300.0)
            return y
    """
    inputs = {"single": np.float32(2**24), "half": np.float16(2048), "double": np.float64(1)}
    check_script(tmp_path, source, inputs, [np.array([2**24, 2048, 10**16, 2352])])


def test_repeat_runs_layers_while_its_condition_holds(tmp_path):
    source = """
        def f(n):
            steps = output_tensor((), "int32")
            going = allocate((), "bool")
            value = allocate((), "int32")
            value[()] = n
            going[()] = True
            for trip in repeat(1000, going):
                with layer("step"):
                    value[()] = value // 2 if value % 2 == 0 else 3 * value + 1
                with layer("test"):
                    going[()] = value != 1
                    steps[()] = trip + 1
            return steps
    """
    check_script(tmp_path, source, {"n": np.int32(27)}, [np.int32(111)])


def test_a_plain_start_does_not_narrow_a_variable(tmp_path):
    text = """
        def f(a, x):
            b = output_tensor((3,), "int64")
            c = output_tensor((1,), "float64")
            total, before, real, narrow = 0, -1, 0.0, int32(0)
            for i in range(3):
                before = total
                total += a[i]
                narrow += a[i]
                real += x[i]
            b[0], b[1], b[2], c[0] = total, before, narrow, real - 1e9
            return b, c
    """
    a, x = np.int64([2**40, 5, 2**33]), np.float64([1e9, 0.25, 2])
    want = [np.int64([a.sum(), a[:2].sum(), 5]), np.float64([2.25])]
    check_script(tmp_path, text, {"a": a, "x": x}, want)


@pytest.mark.parametrize("kind", ["vectorize", "parallel"])
def test_a_dependence_under_a_condition_makes_a_loop_serial(kind, tmp_path):
    text = f"""
        def f(a):
            b = output_tensor((64,))
            b[0] = 0.0
            for i in {kind}(63):
                if a[i] > -9.0:
                    b[i + 1] = b[i] + a[i]
                else:
                    b[i + 1] = 0.0
            for i in {kind}(63):
                if a[i] > 0.0:
                    b[0] = a[i]
            for i in {kind}(63):
                if a[i] > 1.0:
                    b[i + 1] = b[i + 1] * 2.0
            return b
    """
    a = floats(63)
    want = np.float32([a[a > 0][-1], *(a.cumsum() * np.where(a > 1, 2, 1))])
    again = check_script(tmp_path, text, {"a": a}, [want], targets=["native"])
    assert re.findall(r" in (\w+)\(63\)", again) == ["range", "range", kind]


def test_constants_may_be_assigned_together(tmp_path):
    text = "M, N = 2, 3\n(LOW, HIGH) = M, N + 4\n" + function(
        "for i in range(4):\n    b[i] = a[i] * LOW + HIGH * N"
    )
    a = floats(4)
    check_script(tmp_path, text, {"a": a}, [a * 2 + 21], targets=["c"])
    assert "a tuple of 2 is needed" in refused(tmp_path, text.replace("2, 3", "2, 3, 4"))
    assert "assign it once" in refused(tmp_path, "N = 1\n" + text)


KINDS = """
    def f(a):
        b = output_tensor((len(a),))
        for i in parallel(len(a)):
            row = allocate((a.shape[1],))
            for j in unroll(a.shape[1]):
                row[j] = a[i, j] * 2.0
            total = 0.0
            for j in vectorize(a.shape[1]):
                total += row[j]
            assert total == total, 'no "NaN", please??/'
            b[i] = call_extern("float32", "fabsf", total)
        return b
"""


@pytest.mark.parametrize(
    ("target", "hints"),
    [
        ("x86-avx2", ["UNROLL", "#pragma omp simd reduction(+ : total_)"]),
        ("c", ["HINT_UNROLL", "HINT_VECTORIZE"]),
    ],
)
def test_loop_kinds_take_effect_in_c(target, hints, tmp_path):
    options = ("--shape", "a=64x8", "--target", target, "--threads", 3)
    report = compiled(written(tmp_path, KINDS), tmp_path, "net", *options)
    above_loops = re.findall(r"(\S.*)\n *for \((?:int )?[ij]_", (tmp_path / "net.c").read_text())
    parallel = "#pragma omp parallel for num_threads(threads_up_to(3)) schedule(static)"
    assert above_loops == [parallel, *hints]
    for compiler in ("gcc", "clang"):
        call(compiler, "-O2", *STRICT, *report["cflags"], "-c", "net.c", cwd=tmp_path)


def test_each_thread_has_its_own_allocations(tmp_path):
    a = floats(20000, 8)
    result = run_model(written(tmp_path, KINDS), [a], "--threads", 4)
    assert_matches(result.outputs[0], np.abs(2 * a.sum(axis=1)))


def failure(folder, text, inputs, target, status=3):
    words = (written(folder, text), *input_options(inputs, folder), "-o", folder / "out")
    return ingot("run", *words, "--target", target, status=status).stderr


@pytest.mark.parametrize("target", ["c", "script"])
def test_an_assertion_stops_a_run(target, tmp_path):
    assert "please" in failure(tmp_path, KINDS, [np.full((2, 2), np.nan, np.float32)], target)


LOOKUP = function("for i in range(4):\n    b[i] = a[at[i]]", "a, at")


@pytest.mark.parametrize("index", [-1, 4, 2**32 + 1])
def test_an_index_out_of_range_stops_a_run(index, tmp_path):
    a, at = floats(4), np.array([0, 1, 2, index])
    message = failure(tmp_path, LOOKUP, [a, at], "script")
    assert f"a[{min(index, 2**31 - 1)}] is out of range for the shape (4,)" in message
    assert "an index of 'a' is outside 0 to 3" in failure(tmp_path, LOOKUP, [a, at], "c")


def test_python_reports_unwritten_memory(tmp_path):
    body = """
        kept = allocate((4,))
        for i in range(3):
            kept[i] = a[i]
        for i in range(4):
            b[i] = kept[i]
    """
    message = failure(tmp_path, function(body), [floats(4)], "script", status=1)
    assert "kept[3] is read, but was never written\n  in: b[i] = kept[i]" in message
    message = failure(tmp_path, function("b[0] = a[0]"), [floats(4)], "script", status=1)
    assert "[1] is read, but was never written" in message


def test_a_guarded_index_costs_no_clamp(tmp_path):
    body = """
        for i in range(4):
            before = i - 1
            b[i] = a[before] if before >= 0 else a[i + 3]
    """
    compiled(written(tmp_path, function(body)), tmp_path, "net", "--target", "c")
    assert not re.search("minimum|maximum", (tmp_path / "net.c").read_text())


def test_a_hand_written_script_can_be_imported(tmp_path):
    source = written(tmp_path, "from ingot_script import *\n" + LOOKUP, "lookup.py")
    folder = printed(source, tmp_path, *shapes(a=floats(4), at=np.arange(4))).parent
    source.rename(folder / source.name)
    program = "import lookup, numpy as n; print(lookup.f(n.arange(4.0), n.array([3, 3, 0, 1])))"
    assert call(sys.executable, "-c", program, cwd=folder) == "[3. 3. 0. 1.]\n"
