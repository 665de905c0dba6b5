"""Runs `ingot train`, and reads checkpoints as docs/training.md describes them."""

import struct
import zlib

import numpy as np

from harness import report_of


def train(model, samples, labels, folder, *options):
    """The report and the checkpoint's path."""
    report = report_of(
        "train", model, *data_options(samples, labels, folder), "-o", folder, "--force", *options
    )
    return report, folder / report["files"][0]


def data_options(samples, labels, folder):
    folder.mkdir(exist_ok=True)
    np.save(folder / "x.npy", samples)
    np.save(folder / "y.npy", labels)
    return "--data", folder / "x.npy", "--labels", folder / "y.npy"


def accuracy(model, samples, labels, folder, *options):
    return report_of("eval", model, *data_options(samples, labels, folder), *options)["accuracy"]


def trained_tensors(report, checkpoint):
    """By layer and role, the tensors that the report says were trained."""
    data = checkpoint.read_bytes()
    magic, version, count, _ = struct.unpack_from("<8sIIQ", data)
    assert (magic, version) == (b"INGOTCKP", 1)
    assert data[-4:] == struct.pack("<I", zlib.crc32(data[:-4]))
    sizes = [struct.unpack_from("<IIQII", data, 24 + 24 * i)[-1] for i in range(count)]
    starts = 24 + 24 * count + np.cumsum([0, *sizes])
    described = report["training"]["tensors"]
    return {
        (tensor["layer"], tensor["role"]): np.frombuffer(
            data, tensor["dtype"], int(np.prod(tensor["shape"])), start
        ).reshape(tensor["shape"])
        for tensor, start in zip(described, starts[count - len(described) :], strict=False)
    }
