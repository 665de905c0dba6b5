"""python -m ingot check MODEL: the one command that needs Python's oracles."""

import argparse
import sys
import warnings
from typing import Any

import numpy as np

from . import Error, UsageError, check, make_case, verify
from ._cases import case_options
from ._request import Data


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m ingot")
    command = parser.add_subparsers(dest="command", required=True).add_parser(
        "check",
        help="compare a model's every layer with ONNX Runtime or TensorFlow Lite",
        usage="python -m ingot check MODEL [options]",
        description="Runs an ONNX or TFLite model on a target, and compares every layer with ONNX "
        "Runtime or TensorFlow Lite. Takes the options of `ingot verify` too.",
        epilog="Example: python -m ingot check examples/digits/int8/model.tflite --target c",
        allow_abbrev=False,
    )
    command.add_argument("model", metavar="MODEL")
    command.add_argument(
        "-i",
        "--input",
        action="append",
        default=[],
        metavar="FILE",
        help="a .npy file for each input, in order; without any they are made up",
    )
    command.add_argument(
        "--then",
        action="append_const",
        const=None,
        dest="input",
        help="the inputs after it are those of a further run, which keeps the state",
    )
    command.add_argument("-o", "--output", metavar="DIR", help="keep the case, for `ingot verify`")
    command.add_argument("--entry", metavar="NAME", help="check this signature of a TFLite model")
    command.add_argument("--atol", type=float, help="the outputs' absolute tolerance")
    return parser


def _library_options(words: list[str]) -> dict[str, Any]:
    """The library knows its own options, and refuses any other."""
    options: dict[str, Any] = {}
    while words:
        flag, has_value, value = words.pop(0).partition("=")
        if not flag.startswith("--"):
            raise UsageError(f"error: unexpected argument {flag!r}\n  help: put MODEL first")
        if has_value or (words and not words[0].startswith("--")):
            options.setdefault(flag[2:], []).append(value if has_value else words.pop(0))
        else:
            options[flag[2:]] = True
    return options


def _load(paths: list[str | None]) -> list[Data]:
    """None stands between two runs."""
    runs: list[list[str]] = [[]]
    for path in paths:
        if path is None:
            runs.append([])
        else:
            runs[-1].append(path)
    try:
        return [tuple(np.load(path) for path in run) for run in runs]
    except (OSError, ValueError, EOFError) as error:
        raise UsageError(f"error: cannot read an input: {error}") from None


def _check(arguments: argparse.Namespace, options: dict[str, Any]) -> str:
    inputs, *options["then"] = _load(arguments.input)
    options["entry"] = arguments.entry
    if arguments.output:
        settings = case_options(options)
        make_case(arguments.model, arguments.output, inputs, atol=arguments.atol, **settings)
        report = verify(arguments.output, **options)
    else:
        report = check(arguments.model, inputs, atol=arguments.atol, **options)
    layers = report.get("layers_compared")
    compared = f"the outputs and {layers} results of layers" if layers else "the outputs"
    return f"ok: on {report['target']}, {compared} agree with the reference"


def main() -> int:
    warnings.formatwarning = lambda message, *_, **__: f"warning: {message}\n"
    arguments, rest = _parser().parse_known_args()
    try:
        print(_check(arguments, _library_options(rest)))
    except Error as error:
        print(error, file=sys.stderr)
        return error.status
    return 0


if __name__ == "__main__":
    sys.exit(main())
