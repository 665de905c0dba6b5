"""Times SmolLM2-135M-Instruct beside ONNX Runtime and llama.cpp, with the same kinds of weights."""

import argparse
import ctypes
import functools
import subprocess
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

import decoders
from decoders import PIECE, Decoder
from language_files import gguf_file, onnx_file
from models import ROOT, Array
from run import duration, median_ratio, processor_name

TOKENS_IN_A_TURN = 8
CACHE_BYTES_A_TOKEN = 30 * 2 * 3 * 64 * 4  # layers, keys and values, heads, width, float32
TEXT = "/usr/share/common-licenses/Apache-2.0"
ROUNDED = ["--activations", "int8"]  # as both peers do with such weights
Times = dict[str, list[float]]


@dataclass
class Weights:
    options: list[str]
    onnx: str
    gguf: str
    most_divergence: float  # from float32; a kernel that is wrong gives several times more


KINDS = {
    "float32": Weights([], "", "f32", 1e-6),
    "int8": Weights(["--compress", "int8", *ROUNDED], "q8", "q8_0", 0.05),
    "int4": Weights(["--compress", "int4", *ROUNDED], "q4", "q4_0", 1),
}


def read_tokens(count: int) -> Array:
    tokenizer = Tokenizer.from_file(str(onnx_file().with_name("tokenizer.json"))).compile()
    return np.resize(tokenizer.encode(" ".join(Path(TEXT).read_text().split())).ids, count)


def seconds_of(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def memory_readers(folder: Path, threads: int) -> tuple[list[Callable[[], object]], int]:
    """Ways to read one large array, in huge pages where there are any, and its size."""
    library = folder / "bandwidth.so"
    flags = ["-O2", "-march=native", "-shared", "-fPIC", "-I", str(ROOT / "runtime")]
    source = Path(__file__).with_name("bandwidth.c")
    subprocess.run(["cc", *flags, source, "-o", library], check=True)
    read = ctypes.CDLL(str(library)).read_memory
    read.argtypes = [ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int, ctypes.c_int]
    parts = np.ones((threads, (512 << 20) // threads), np.uint8)
    pool = ThreadPoolExecutor(threads)

    def read_all(streams: int, prefetches: int) -> None:
        list(pool.map(lambda part: read(part.ctypes.data, part.size, streams, prefetches), parts))

    ways = [(streams, prefetches) for streams in (1, 4, 8, 16) for prefetches in (0, 1, 2)]
    return [functools.partial(read_all, *way) for way in ways], parts.size


def fill_cache(decoder: Decoder, tokens: Array) -> Array:
    decoder.truncate(0)
    return [decoder.feed(tokens[at : at + PIECE]) for at in range(0, len(tokens), PIECE)][-1]


def time_token(decoder: Decoder, tokens: Array, cached: int) -> float:
    decoder.truncate(cached)
    turn = tokens[cached:, None]
    return float(np.median([seconds_of(functools.partial(decoder.feed, one)) for one in turn]))


def divergence(want: Array, got: Array) -> float:
    """KL, between the distributions of two rows of logits."""
    rows = [row.astype(np.float64) for row in (want, got)]
    expected, found = (row - np.logaddexp.reduce(row) for row in rows)
    return float(np.exp(expected) @ (expected - found))


def start_decoders(kind: Weights, folder: Path, args: argparse.Namespace) -> dict[str, Decoder]:
    options = [*kind.options, "--target", args.target, "--threads", str(args.threads)]
    capacity = max(args.caches) + PIECE
    return {
        "Ingot": decoders.Ingot(onnx_file(), folder, capacity, [*options, "--last", "logits"]),
        "ONNX Runtime": decoders.OnnxRuntime(onnx_file(kind.onnx), args.threads),
        "llama.cpp": decoders.LlamaCpp(gguf_file(kind.gguf), args.threads, capacity, False),
        "llama.cpp, flash": decoders.LlamaCpp(gguf_file(kind.gguf), args.threads, capacity, True),
    }


def take_turns(timers: dict[str, Callable[[], float]], rounds: int) -> Times:
    times: Times = {name: [] for name in timers}
    for _ in range(rounds):
        for name, timer in timers.items():
            times[name].append(timer())
    return times


def print_row(kind: str, work: str, times: Times, share: str = "") -> None:
    ours, *peers = times.values()
    cells = [duration(float(np.median(each))) for each in times.values()]
    ratio = max(median_ratio(ours, peer) for peer in peers)
    print(f"| {kind} | {work} | {' | '.join(cells)} | {ratio:.2f} | {share} |", flush=True)


def measure(name: str, folder: Path, args: argparse.Namespace, reference: Array) -> None:
    contenders = start_decoders(KINDS[name], folder, args)
    ours = contenders["Ingot"]
    assert isinstance(ours, decoders.Ingot)
    prompt = read_tokens(PIECE)
    for engine, decoder in contenders.items():
        lost = divergence(reference, fill_cache(decoder, prompt))
        # llama.cpp's cache is float16, whatever its weights.
        assert lost <= KINDS[name].most_divergence + 1e-3 * (decoder is not ours), (engine, lost)
    timers: dict[str, Callable[[], float]] = {
        engine: functools.partial(seconds_of, functools.partial(fill_cache, decoder, prompt))
        for engine, decoder in contenders.items()
    }
    print_row(name, f"A prompt of {PIECE}", take_turns(timers, args.rounds))

    readers, size = memory_readers(folder, args.threads)
    fastest = min(readers, key=lambda read: min(seconds_of(read) for _ in range(3)))
    for cached in args.caches:
        tokens = read_tokens(cached + TOKENS_IN_A_TURN)
        for engine, decoder in contenders.items():
            fill_cache(decoder, tokens[:cached])
            timers[engine] = functools.partial(time_token, decoder, tokens, cached)
        times = take_turns(timers | {"memory": lambda: seconds_of(fastest)}, args.rounds)
        reads = times.pop("memory")
        needed = ours.report["weight_bytes"] + cached * CACHE_BYTES_A_TOKEN
        share = median_ratio(reads, times["Ingot"]) * needed / size
        rate = size / float(np.median(reads)) / 1e9
        print_row(name, f"A token, after {cached:,}", times, f"{share:.0%} of {rate:.0f} GB/s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("kinds", nargs="*", default=list(KINDS), help=", ".join(KINDS))
    parser.add_argument("--caches", nargs="+", type=int, default=[PIECE, 2048])
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--target", default="native")
    parser.add_argument("--rounds", type=int, default=15)
    args = parser.parse_args()
    reference = fill_cache(decoders.OnnxRuntime(onnx_file(), 1), read_tokens(PIECE)).copy()
    print(processor_name(), end="\n\n")
    engines = "Ingot | ONNX Runtime | llama.cpp | With flash attention"
    print(f"| Weights | Work | {engines} | Over the fastest | Of memory's rate |")
    print("|---|---" + "|--:" * 6 + "|")
    for name in args.kinds:
        with tempfile.TemporaryDirectory() as scratch:
            measure(name, Path(scratch), args, reference)


if __name__ == "__main__":
    main()
