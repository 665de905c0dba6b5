"""A compiled model."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from ._entry import Entry, Stream, one_or_several, run_once
from ._errors import UsageError
from ._library import FilePath, Report, c_tensor
from ._ports import Array
from ._request import Data, Origin, Request, Source, Watcher, settled


def compile(model: Source, /, **options: Any) -> "Model":
    """Compiles a file, its bytes or an onnx.ModelProto.

    The keywords are the command line's options, with _ for -: target="cortex-m4", ram="64K",
    dim={"batch": 1}, shape={"image": (1, 3, 224, 224)}, quantize=samples, no_winograd=True.
    """
    handle = Request(settled(model), options).open()
    handle.set_switch("keep-model")
    return Model(Origin(handle), bool(options.get("io")))


def run(model: Source, inputs: Data, /, **options: Any) -> Any:
    """Compiles and runs once, as `ingot run` does: the inputs fix any open sizes, and any operand
    that determines a shape. Returns an array, or a tuple for several outputs."""
    return one_or_several(run_once(Request(settled(model), options).open(inputs)))


@dataclass(frozen=True)
class Evaluation:
    accuracy: float
    """The share of right answers, from 0 to 1."""
    outputs: tuple[Array, ...]
    """Each with the samples along its first axis."""
    report: Report


@dataclass(frozen=True)
class Training:
    model: "Model"
    """The same model and options, with the trained weights."""
    checkpoint: bytes
    """What `ingot train` writes, and the option `checkpoint` takes."""
    report: Report
    """Its `epochs` has each one's loss and accuracy."""


class Model(Entry):
    """What `compile` returns. Call it to run it, from any number of threads."""

    def __init__(self, origin: Origin, quantizes: bool) -> None:
        handle = origin.open() if origin.checkpoint else origin.handle
        handle.call("compile")
        self._files = handle.files()
        self.report = handle.report()
        super().__init__(origin, handle, self.report, None, quantizes, Stream())
        names = [entry["name"] for entry in self.report.get("entries", ())]
        self.entries = {
            name: Entry(origin, handle, self.report, name, quantizes, self._stream)
            for name in names
        }
        """By name, the signatures of a TFLite model that has several. They share its state."""

    def __repr__(self) -> str:
        return "<ingot.Model {name} for {target}: {macs:,} MACs, {ram:,} bytes of RAM>".format(
            **self.report, ram=self.report["arena_bytes"] + self.report["state_bytes"]
        )

    @property
    def state(self) -> bytes:
        """What lasts from one call to the next. Assign an earlier value to go back to it."""
        with self._stream.lock:
            return self._code_and_state()[1].bytes.tobytes() if self._has_state else b""

    @state.setter
    def state(self, saved: bytes) -> None:
        size = self.report["state_bytes"]
        if len(saved) != size:
            raise UsageError(f"error: this model's state is {size} bytes, not {len(saved)}")
        with self._stream.lock:
            if size:
                self._code_and_state()[1].bytes.data[:] = saved

    def reset(self) -> None:
        """Starts a new stream."""
        with self._stream.lock:
            if self._stream.state:
                code, state = self._code_and_state()
                code.reset(state)

    def stream(self) -> "Model":
        """The same code with a new state of its own, for a second stream at the same time."""
        stream = Stream()
        other = self._on_stream(stream)
        other.entries = {name: entry._on_stream(stream) for name, entry in self.entries.items()}
        return other

    @property
    def files(self) -> dict[str, bytes]:
        """The generated code and its report, by name."""
        return {name: bytes(contents) for name, contents in self._files.items()}

    def save(self, folder: FilePath, *, force: bool = False) -> None:
        """Writes all the files or none, as `ingot compile` does. `force` is its --force."""
        self._handle.write("write_files", folder, force)

    def profile(self, inputs: Data = ()) -> Report:
        """The report with each layer's measured cost, on these inputs or on made-up ones."""
        handle = self._origin.open(inputs)
        handle.call("profile")
        return handle.report()

    def evaluate(
        self, data: Data, labels: ArrayLike, *, progress: Watcher | None = None
    ) -> Evaluation:
        """Accuracy over samples that lie along the first axis, measured on the model's target."""
        handle = self._origin.open(data, progress=progress)
        handle.call("eval", c_tensor(labels))
        report = handle.report()
        return Evaluation(report["accuracy"], handle.outputs(), report)

    def train(
        self,
        data: Data,
        labels: ArrayLike,
        *,
        scheme: FilePath | None = None,
        loss: str | None = None,
        epochs: int | None = None,
        rate: float | None = None,
        progress: Watcher | None = None,
    ) -> Training:
        """Trains on the model's target, and leaves this model as it is. `scheme` is "last",
        "bias", "all", "auto" or a file; `loss` is "cross-entropy" or "squared-error"."""
        given = {"train": scheme, "loss": loss, "epochs": epochs, "rate": rate}
        handle = self._origin.open(data, **given, progress=progress)
        handle.call("train", c_tensor(labels))
        (checkpoint,) = map(bytes, handle.files().values())
        trained = Model(Origin(self._origin.handle, checkpoint), self._quantizes)
        return Training(trained, checkpoint, handle.report())
