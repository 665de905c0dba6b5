"""Writes small seeds of one operator each, to which a fuzzer's changes matter most.

usage: seeds.py CORPUS_FOLDER"""

import sys
from pathlib import Path

from tflite_builder import Model, packed
from tflite_samples import SAMPLES

MAX_BYTES = 32768


def tflite_seeds():
    for name, (function, dtype, _) in SAMPLES.items():
        model = Model()
        function(model.main, dtype)
        yield name, packed(model.table)


if __name__ == "__main__":
    for reader, seeds in (("tflite", tflite_seeds()),):
        for name, seed in seeds:
            if len(seed) <= MAX_BYTES:
                Path(sys.argv[1], reader, name).write_bytes(seed)
