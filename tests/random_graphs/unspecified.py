"""All that the generator leaves out or allows for, and why the oracle does not settle it."""
# ruff: noqa: SIM905

import numpy as np
from onnx import helper

from random_graphs.case import require

# IEEE 754 or the ONNX standard fixes every bit of these. All other float results may round.
EXACT = """Abs Add ArgMax ArgMin Cast Ceil Clip Concat DepthToSpace DequantizeLinear Div Equal
    Expand Floor Gather GatherElements GatherND GlobalMaxPool Greater GreaterOrEqual Identity IsInf
    IsNaN Less LessOrEqual Max MaxPool Min Mod Mul Neg Pad Reciprocal ReduceMax ReduceMin Relu
    Reshape Round ScatterElements ScatterND Sign Slice SpaceToDepth Split Sqrt Sub Tile TopK
    Transpose Trilu Unsqueeze Where Compress ConstantOfShape If NonZero Range Shape Size Squeeze
    Unique""".split()
# The standard does not say where these put a NaN. ONNX Runtime's answer depends on where it lies.
ORDERING = "ArgMax ArgMin TopK MaxPool GlobalMaxPool ReduceMax ReduceMin".split()
SUMMING = """AveragePool BatchNormalization Conv ConvTranspose CumSum Einsum Gemm GlobalAveragePool
    GRU InstanceNormalization LayerNormalization LSTM MatMul Mean ReduceL2 ReduceMean ReduceProd
    ReduceSum Resize RNN Sum""".split()
WINDOWS = "Conv MaxPool AveragePool".split()
UNSAFE_IF_EMPTY = """ConvTranspose Einsum GlobalAveragePool GlobalMaxPool GRU InstanceNormalization
    LayerNormalization LSTM MatMulInteger Resize RNN Scan""".split()


def rounds(step):
    return step.operator not in EXACT


def picks_a_zero(step):
    """Whether the step chooses between 0 and -0, which compare equal."""
    return step.operator in (*ORDERING, "Max", "Min", "Relu", "Clip", "Sign")


def is_huge(data):
    return data.dtype.kind == "f" and (np.isfinite(data) & (abs(data) > 1e17)).any()


def leave_out(condition):
    require(not np.any(condition))


def check_onnx(step):
    x = step.operands[0].data
    if step.operator in (*ORDERING, "QuantizeLinear"):
        leave_out(np.isnan(x))
    if step.operator in SUMMING:
        # Whether a partial sum overflows depends on the order of the terms.
        leave_out(any(is_huge(operand.data) for operand in step.operands if operand))
    if step.operator == "ReduceProd":
        # Whether a partial product has become 0 when it meets an infinity depends on the order too.
        leave_out(np.isinf(x))
    if step.operator == "ReduceMean" and x.dtype.kind != "f":
        # ONNX Runtime adds integers as doubles, which drops the last digits of the largest.
        leave_out(abs(x.astype(np.float64)).sum() > 2.0**53)
    if step.operator == "InstanceNormalization":
        # ONNX Runtime scales before it subtracts the mean, and so loses digits in a flat channel.
        channels = x.reshape(*x.shape[:2], -1).astype(np.float64)
        leave_out(abs(channels.mean(-1)) > 50 * np.sqrt(channels.var(-1) + 1e-5))
    if step.operator == "Resize" and step.options["mode"] == "linear":
        # It is open whether a neighbour whose weight is zero is read.
        leave_out(~np.isfinite(x))
    if step.operator == "ReduceLogSumExp":
        # For integers ONNX Runtime truncates each term, and so can end a whole step too low.
        leave_out(x.dtype.kind != "f")
        # And it lets an infinity hide a NaN.
        leave_out(np.isnan(x).any() and np.isinf(x).any())
    if step.operator == "Clip" and None in step.operands:
        # ONNX Runtime makes an infinity finite even on the side that has no bound.
        leave_out(np.isinf(x))
    if step.operator in ("LSTM", "GRU", "RNN"):
        # ONNX Runtime clamps what goes into a gate, which turns a NaN into a number.
        leave_out(~np.isfinite(x))
    if step.operator == "Cast" and x.dtype.kind == "f":
        # C leaves it undefined for a float that the integer cannot hold.
        target = helper.tensor_dtype_to_np_dtype(step.options["to"])
        if target.kind in "iu":
            leave_out(~((x > np.iinfo(target).min - 1.0) & (x < np.iinfo(target).max)))
    if step.operator in ("Div", "Mod") and x.dtype.kind != "f":
        # The processor traps on these.
        divisor = step.operands[1].data
        leave_out((divisor == 0) | ((divisor == -1) & (x == np.iinfo(x.dtype).min)))


def check_onnx_sizes(step):
    """For runs at sizes that the moves did not choose."""
    shapes = [x.shape for x in step.operands if x]
    if step.operator in WINDOWS:
        # Where the image is smaller than the window, ONNX Runtime rounds a negative size up.
        leave_out(is_smaller_than_window(step))
    if step.operator == "Reshape" and not step.options.get("allowzero"):
        # Ingot stops where a size that varies is 0, and so stands for another size.
        wanted = zip(step.operands[1].data, shapes[0], strict=False)
        leave_out([size == 0 and own != 0 for size, own in wanted])
    if step.operator == "Reshape" and step.options.get("allowzero"):
        # The standard forbids a -1 beside a 0, since any size would do.
        leave_out({-1, 0} <= set(step.operands[1].data.tolist()))
    if step.operator == "Concat":
        # ONNX Runtime lets an empty part have any shape, which the standard does not.
        leave_out(len({tuple(np.delete(shape, step.options["axis"])) for shape in shapes}) > 1)
    if any(0 in shape for shape in shapes):
        # ONNX Runtime crashes on empty tensors here, or leaves the result unwritten.
        leave_out(step.operator in UNSAFE_IF_EMPTY)


def is_smaller_than_window(step):
    options, sizes = step.options, np.array(step.operands[0].shape[2:])
    taps = np.array(options.get("kernel_shape") or step.operands[1].shape[2:])
    padded = sizes + np.reshape(options.get("pads", [0, 0] * len(sizes)), (2, -1)).sum(0)
    return (padded <= (taps - 1) * options.get("dilations", 1)) | (sizes == 0)


def departs_from_the_standard(step):
    """Where ONNX Runtime differs from the reference evaluator of `onnx` 1.24, which we match."""
    x, y, options = step.operands[0], step.results[0], step.options
    if step.operator == "Attention":
        # It lets a lone query see all of the new keys.
        return options["is_causal"] and step.operands[4] is not None and x.shape[2] == 1
    if step.operator == "Col2Im":
        return len(y.shape) == 3 and options["dilations"] != [1]
    if step.operator == "DFT":
        # Its method for other lengths than powers of two rounds by more than the tolerance.
        length = step.operands[1].data if step.operands[1] else x.shape[step.operands[2].data]
        return length & (length - 1) != 0
    if step.operator == "Resize" and "antialias" in options:
        # It copies an axis that keeps its size, whatever the scale or the region.
        copies = x.shape[2] == y.shape[2] or x.shape[3] == y.shape[3]
        # This mapping puts a middle pixel exactly on a whole or half place, where rounding decides.
        is_symmetric = options["coordinate_transformation_mode"] == "half_pixel_symmetric"
        return copies or (is_symmetric and options["mode"] == "nearest")
    return False


def check_onnx_result(step):
    y = step.results[0].data
    leave_out(departs_from_the_standard(step))
    if step.operator == "ReduceSum" and y.dtype.kind != "f":
        # The standard says nothing of overflow. ONNX Runtime saturates, where NumPy wraps.
        leave_out((y == np.iinfo(y.dtype).min) | (y == np.iinfo(y.dtype).max))
    if step.operator in ("MaxPool", "GlobalMaxPool") and y.dtype.kind == "f":
        # For a window of nothing but padding and -inf, ONNX Runtime gives the least finite float.
        leave_out(y == np.finfo(y.dtype).min)


def check_tflite(step):
    if step.operator == "SELECT_V2":
        # For single elements the reference infers no shape.
        leave_out(all(x.data.size == 1 for x in step.operands))
    if step.operator == "EXP" and step.operands[0].kind.dtype == "int16":
        # Where a float32 overflows, the reference's table holds a NaN cast to an integer.
        x, y = step.operands[0].kind, step.results[0].kind
        leave_out(x.scale * 2**15 - np.log(y.scale) > 88)
    if step.operator in ("RELU6", "RELU_N1_TO_1", "RELU_0_TO_1") and step.results[0].kind.scale:
        # The reference casts each bound to an int32, which C leaves undefined if it does not fit.
        leave_out((6 if step.operator == "RELU6" else 1) / step.results[0].kind.scale >= 2.0**31)
    if step.operator == "ADD" and step.operands[0].kind.dtype == "int16":
        # The reference's kernel for scales that are powers of two aborts if it has to broadcast.
        scales = [x.kind.scale for x in (*step.operands, *step.results)]
        first, second = (x.data.size for x in step.operands)
        leave_out(first != second and (np.log2(scales) % 1 == 0).all())
    if (
        step.operator in ("LESS", "GREATER_EQUAL", "EQUAL")
        and step.operands[0].kind.dtype == "int16"
    ):
        # The reference compares the stored values, whatever their scales.
        leave_out(step.operands[0].kind != step.operands[1].kind)
    if step.operands[0].kind.scale:
        leave_out(aborts(step))


def aborts(step):
    """Whether the scales make a multiplier for which the reference ends the process."""
    x, y = step.operands[0].kind, step.results[0].kind
    if step.operator in ("SOFTMAX", "LOG_SOFTMAX"):
        return x.scale * step.options.get("beta", 1) <= 2.0**-26
    if step.operator not in ("ADD", "SUB", "SQUARED_DIFFERENCE", "LESS", "GREATER_EQUAL", "EQUAL"):
        return False
    larger = max(x.scale, step.operands[1].kind.scale)
    if y.dtype == "bool":
        return larger >= 1
    if step.operator == "SQUARED_DIFFERENCE":
        return (2 * larger) ** 2 >= y.scale * 2**14
    return 2 * larger >= y.scale * 2 ** (15 if x.dtype == "int16" else 20)
