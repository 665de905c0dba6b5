"""A compiled model."""

import operator
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from ._builds import Build, Builder, with_data_bounds
from ._entry import Entry, one_or_several
from ._library import FilePath, Handle, Report, c_tensor
from ._ports import Array
from ._request import Data, Origin, Request, Source, Watcher, set_options, settled
from ._sizes import Spans
from ._stream import Stream


def compile(model: Source, /, **options: Any) -> "Model":
    """Compiles a file, its bytes or an onnx.ModelProto.

    The keywords are the command line's options, with _ for -: target="cortex-m4", ram="64K",
    dim={"batch": 1}, shape={"image": (1, 3, 224, 224)}, quantize=samples, no_winograd=True.
    A size may have bounds, as in dim={"length": (1, 512)}. Calls choose them for any that has none.
    """
    handle = Request(settled(model), options).open()
    handle.set_switch("keep-model")
    return Model(Stream(Builder(Origin(handle), bool(options.get("io")))))


def run(model: Source, inputs: Data, /, **options: Any) -> Any:
    """Compiles and runs once, as `ingot run` does: the inputs fix any open sizes, and any operand
    that determines a shape. Returns an array, or a tuple for several outputs."""
    request = Request(settled(model), options)

    def attempt(bounds: Spans) -> Handle:
        handle = request.open(inputs)
        set_options(handle, {"dim": bounds})
        handle.call("run")
        return handle

    return one_or_several(with_data_bounds(attempt)[0].outputs())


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

    def __init__(self, stream: Stream) -> None:
        super().__init__(stream, None)
        self._builder = stream.builder
        sizes, given = self._builder.sizes, self._builder.as_given
        names = [
            name
            for name in sizes.declared
            if name is not None and (not given or name in given.parts or sizes.needs_bounds(name))
        ]
        self.entries = {name: Entry(stream, name) for name in names}
        """By name, the signatures of a TFLite model that has several. They share its state."""

    def __repr__(self) -> str:
        if not self._stream.build:
            return "<ingot.Model with open sizes>"
        return "<ingot.Model {name} for {target}: {macs:,} MACs, {ram:,} bytes of RAM>".format(
            **self.report, ram=self.report["arena_bytes"] + self.report["state_bytes"]
        )

    @property
    def report(self) -> Report:
        """Where calls choose the bounds, that of the build in use."""
        return self._stream.described().report

    @property
    def state(self) -> bytes:
        """What lasts from one call to the next. Assign an earlier value to go back to it."""
        return self._stream.save()

    @state.setter
    def state(self, saved: bytes) -> None:
        self._stream.restore(saved)

    @property
    def state_length(self) -> int:
        """How far its cache is filled."""
        return self._stream.length()

    def truncate(self, length: int) -> None:
        """Cuts its cache back to an earlier length."""
        self._stream.truncate(operator.index(length))

    def reset(self) -> None:
        """Starts a new stream."""
        self._stream.reset()

    def seed(self, seed: int) -> None:
        """Starts another sequence of random numbers, which lasts until a reset."""
        self._stream.seed(operator.index(seed))

    def stream(self) -> "Model":
        """The same code with a new state of its own, for a second stream at the same time."""
        return Model(self._stream.another())

    def _settled(self) -> Build:
        """Code is written only for bounds that the user or a call has given."""
        return self._stream.build or self._builder.with_bounds({})

    @property
    def files(self) -> dict[str, bytes]:
        """The generated code and its report, by name."""
        build = self._settled()
        return {name: bytes(contents) for name, contents in build.files.items()}

    def save(self, folder: FilePath, *, force: bool = False) -> None:
        """Writes all the files or none, as `ingot compile` does. `force` is its --force."""
        self._settled().handle.write("write_files", folder, force)

    def profile(self, inputs: Data = ()) -> Report:
        """The report with each layer's measured cost, on these inputs or on made-up ones."""
        return self._builder.act("profile", inputs).report()

    def evaluate(
        self, data: Data, labels: ArrayLike, *, progress: Watcher | None = None
    ) -> Evaluation:
        """Accuracy over samples that lie along the first axis, measured on the model's target."""
        handle = self._builder.act("eval", data, c_tensor(labels), progress=progress)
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
        handle = self._builder.act("train", data, c_tensor(labels), **given, progress=progress)
        (checkpoint,) = map(bytes, handle.files().values())
        origin = Origin(self._builder.origin.handle, checkpoint)
        trained = Model(Stream(Builder(origin, self._builder.quantizes)))
        return Training(trained, checkpoint, handle.report())
