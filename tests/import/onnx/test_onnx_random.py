"""Random operators: the generator's published answers, the distributions, and the state."""

import math
import subprocess

import numpy as np
import pytest

from harness import ingot
from onnx_models import floats, parse, saved
from varying import Build, RunError

COUNT = 40_000
# Of Kolmogorov's statistic: a fair sample passes 999 times in 1000.
CRITICAL = 1.95


def threefry(key, counter):
    """Threefry-2x32-20, as "Parallel random numbers: as easy as 1, 2, 3" defines it."""
    keys = [*key, key[0] ^ key[1] ^ 0x1BD11BDA]
    left, right = ((counter[i] + keys[i]) % 2**32 for i in (0, 1))
    for step in range(20):
        turn = (13, 15, 26, 6, 17, 29, 16, 24)[step % 8]
        left = (left + right) % 2**32
        right = (right << turn | right >> 32 - turn) % 2**32 ^ left
        if step % 4 == 3:
            group = step // 4 + 1
            left = (left + keys[group % 3]) % 2**32
            right = (right + keys[(group + 1) % 3] + group) % 2**32
    return left, right


def test_the_reference_gives_the_known_answers_of_random123():
    assert threefry((0, 0), (0, 0)) == (0x6B200159, 0x99BA4EFE)
    assert threefry([2**32 - 1] * 2, [2**32 - 1] * 2) == (0x1CB996FC, 0xBB002BE7)
    assert threefry((0x13198A2E, 0x03707344), (0x243F6A88, 0x85A308D3)) == (0xC4923A9C, 0x483DF7A0)


def uniform(seed, run, draw, count):
    key = threefry(divmod(seed, 2**32)[::-1], divmod(run, 2**32)[::-1])
    return np.float32([(threefry(key, (i, draw))[0] >> 8) / 2**24 for i in range(count)])


@pytest.mark.parametrize("target", ["c", "native"])
def test_each_run_and_operator_has_numbers_of_its_own(target, tmp_path):
    text = """g (float[n] x, int64 i) => (float a, float b, float seeded, float picked) {
        a = RandomUniformLike(x)
        b = RandomUniformLike(x)
        seeded = RandomUniform<shape = [3], seed = 1.0>()
        picked = Gather(a, i) }"""
    with Build(saved(parse(text), tmp_path), "--dim", "n=1..40", "--target", target) as build:

        def check(run, count):
            a, b, seeded, _ = build(floats(count), np.int64(0))
            assert np.array_equal([a, b], [uniform(0, run, draw, count) for draw in (0, 1)])
            assert np.array_equal(seeded, uniform(0x3F800000 << 32, run, 2, 3))

        check(0, 40)
        with pytest.raises(RunError):
            build(floats(5), np.int64(5))
        check(1, 7)
        build.reset()
        check(0, 1)
        build.state = [np.uint32([0, 0, 2**32 - 1, 0]).tobytes() + build.state[0][16:]]
        check(2**32 - 1, 3)
        check(2**32, 3)


SEEDING = """#include <stdio.h>
#include "net.h"
int main(void)
{
    static _Alignas(64) char arena[NET_ARENA_BYTES + 1], state[NET_STATE_BYTES];
    float y[2];
    net_reset(state);
    for (int run = 0; run < 3; run++) {
        if (run == 1)
            net_seed(state, 0x1234567890);
        if (net_run(arena, state, y) || fwrite(y, sizeof y, 1, stdout) != 1)
            return 1;
    }
}
"""


def test_seeding_by_option_and_in_c(tmp_path):
    path = saved(parse("g () => (float y) { y = RandomUniform<shape = [2]>() }"), tmp_path)
    ingot("compile", path, "-o", tmp_path, "--name", "net", "--target", "c", "--seed", "77")
    (tmp_path / "main.c").write_text(SEEDING)
    subprocess.run(["cc", "main.c", "net.c", "-lm"], cwd=tmp_path, check=True)
    drawn = np.frombuffer(subprocess.check_output(tmp_path / "a.out"), np.float32)
    runs = (77, 0), (0x1234567890, 0), (0x1234567890, 1)
    assert np.array_equal(drawn.reshape(3, 2), [uniform(*run, 0, 2) for run in runs])


def assert_distributed(values, cumulative):
    below = np.vectorize(cumulative)(np.sort(values.astype(np.float64).ravel()))
    steps = np.arange(len(below) + 1) / len(below)
    distance = max(np.max(steps[1:] - below), np.max(below - steps[:-1]))
    assert distance * math.sqrt(len(below)) < CRITICAL


def assert_frequency(hits, chance):
    assert abs(np.mean(hits) - chance) <= 4 * math.sqrt(chance * (1 - chance) / np.size(hits))


def normal(mean, scale):
    return lambda x: (1 + math.erf((x - mean) / scale / math.sqrt(2))) / 2


def test_distributions(tmp_path):
    text = f"""g (float[4, n] chance, float[2, 5] logits) => (float a, double b, float c, double d,
        float16 half, bool coins, int64 classes) {{
        a = RandomNormal<shape = [2, {COUNT // 2}], mean = 3.0, scale = 0.5>()
        b = RandomNormalLike<dtype = 11>(chance)
        c = RandomUniformLike<low = -2.0, high = 6.0>(chance)
        d = RandomUniform<shape = [{COUNT}], dtype = 11>()
        half = RandomUniformLike<dtype = 10>(chance)
        coins = Bernoulli<dtype = 9>(chance)
        classes = Multinomial<sample_size = {COUNT}, dtype = 7>(logits) }}"""
    chances = [0, 0.1, 0.75, 1]
    weights = np.array([[0, 0.2, 0.5, 0.3, 0], [0.9, 0, 0, 0.06, 0.04]])
    with np.errstate(divide="ignore"):
        logits = np.float32(np.log(weights) + 200)
    logits[1, 1] = np.nan
    with Build(saved(parse(text), tmp_path), "--dim", f"n=1..{COUNT}") as build:
        a, b, c, d, half, coins, classes = build(
            np.float32(chances).repeat(9999).reshape(4, -1), logits
        )
    assert_distributed(a, normal(3, 0.5))
    assert_distributed(b, normal(0, 1))
    assert_distributed(c, lambda x: (x + 2) / 8)
    assert_distributed(d, lambda x: x)
    assert_distributed(half, lambda x: x)
    assert half.max() < 1
    assert abs(np.corrcoef(b.ravel()[1:], b.ravel()[:-1])[0, 1]) < 4 / math.sqrt(b.size)
    for row, chance in zip(coins, chances, strict=True):
        assert_frequency(row, chance)
    for (row, column), chance in np.ndenumerate(weights):
        assert_frequency(classes[row] == column, chance)


def test_every_trip_and_side_draws_anew(tmp_path):
    text = """g (bool side) => (double y) {
        y = Loop<body = outer (int64 i, bool c) => (bool c, double rows) {
            rows = Loop<body = inner (int64 j, bool d) => (bool d, double row) {
                row = If<
                    then_branch = a () => (double p) { p = RandomUniformLike(pair) },
                    else_branch = b () => (double q) { q = RandomUniformLike(pair) }
                >(side)
            }>(three, "")
        }>(three, "") }"""
    with Build(saved(parse(text, three=np.int64(3), pair=[0.0, 0.0]), tmp_path)) as build:
        runs = [build(side)[0] for side in (True, False, True)]
        build.reset()
        runs.append(build(False)[0])
    assert np.unique(runs).size == 4 * 3 * 3 * 2


def test_dropout_in_training(tmp_path):
    text = f"""g (float[{COUNT}] x, float ratio, bool training) => (float y, bool kept) {{
        y, kept = Dropout<seed = 3>(x, ratio, training) }}"""
    x = floats(COUNT)
    with Build(saved(parse(text), tmp_path)) as build:
        y, kept = build(x, np.float32(0.25), True)
        assert_frequency(kept, 0.75)
        np.testing.assert_allclose(y, x * kept / 0.75, rtol=1e-6)
        build.check([x, np.float32(0.25), False], [x, np.full(COUNT, True)])
