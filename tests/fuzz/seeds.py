"""Writes seeds of one operator or a few, in which a fuzzer's changes are least often wasted.

usage: seeds.py CORPUS_FOLDER"""

import re
import sys
from itertools import chain
from pathlib import Path

import numpy as np

import classical_models
import sequence_models
from litert_samples import GROUPS, MEDIAPIPE_SAMPLES
from onnx_models import floats, single
from random_graphs.onnx_graph import RareGraph, model_of, rare_case
from tflite_builder import Model, packed
from tflite_samples import SAMPLES
from tflite_spectra import FAMILIES, converted

MAX_BYTES = 32768

# The ONNX operators that no quick test of our own builds a model for, and their operands.
INPUTS = {
    "x": floats(1, 4, 4, 4),
    "m": floats(2, 4),
    "i": np.int64([[0, 1, 1, 0], [1, 0, 0, 1]]),
    "u": np.uint8([[1, 2, 3, 4]]),
    "grid": floats(1, 3, 3, 2),
    "theta": floats(1, 2, 3),
    "signal": floats(1, 16, 1),
    "boxes": floats(1, 16, 4),
    "scores": floats(1, 2, 16),
    "columns": floats(1, 4, 9),
    "shifts": floats(1, 2, 4, 4),
    "places": np.zeros((1, 4, 4, 4), np.int64),
    "label": np.int64([1, 3]),
    "tokens": floats(1, 2, 4),
    "codes": np.uint8([[[1, 2, 3, 4]]]),
    "ids": np.int32([[0, 1]]),
    "cache": floats(2, 1, 2, 3, 2),
    "blocks": np.zeros(144, np.uint8),
}
WEIGHTS = {
    "one": np.int64(1),
    "two": np.int64(2),
    "eight": np.int64(8),
    "half": np.float32(0.5),
    "zero": np.uint8(3),
    "pair": np.int64([2, 2]),
    "fours": np.int64([4, 4]),
    "shape": np.int64([1, 4, 4, 4]),
    "rows": np.int64([[1], [0]]),
    "start": np.int64([0]),
    "off_on": floats(2),
    "gain": floats(4),
    "angles": floats(1, 4, 2),
    "taps": floats(2, 4, 1, 1),
    "bytes": np.ones((4, 3), np.uint8),
    "square": floats(4, 4),
    "filters": floats(2, 1, 3),
    "experts": floats(4, 4, 4),
    "packed": np.ones((4, 4, 2), np.uint8),
    "steps": np.ones((4, 4), np.float32),
    "projection": floats(4, 12),
    "projection_codes": np.ones((4, 12), np.uint8),
    "bias": floats(12),
    "gain_codes": np.ones(3, np.uint8),
}
UNARY = """Acos Acosh ArgMin Asin Asinh Atan Atanh Ceil Celu Cos Cosh Elu Erf Floor GlobalMaxPool
    HardSwish IsInf IsNaN LpNormalization<p=1> MeanVarianceNormalization Mish Reciprocal ReduceL1
    ReduceLogSum ReduceLogSumExp ReduceMax ReduceMin ReduceProd ReduceSumSquare Round Selu Shrink
    Sign Sinh Softplus Swish ThresholdedRelu DepthToSpace<blocksize=2> SpaceToDepth<blocksize=2>"""
CALLS = """AffineGrid(theta,shape) BitShift<direction="LEFT">(u,u) BitwiseNot(i) BitwiseXor(i,i)
    BlackmanWindow(eight) HammingWindow(eight) HannWindow<periodic=0>(eight) CastLike(m,i)
    CenterCropPad<axes=[1,2]>(x,pair) Col2Im(columns,fours,pair) ConstantOfShape(shape)
    CumSum<reverse=1>(m,one) DFT<onesided=1>(signal,eight,one) DeformConv(x,taps,shifts)
    Expand(gain,shape) EyeLike<k=1>(m) GatherElements<axis=1>(m,i) GreaterOrEqual(m,gain)
    GridSample<mode="cubic",padding_mode="reflection">(x,grid) GridSample<align_corners=1>(x,grid)
    GroupNormalization<num_groups=2>(x,gain,gain) InstanceNormalization(x,gain,gain)
    MaxUnpool<kernel_shape=[2,2],strides=[2,2]>(x,places) MelWeightMatrix(two,eight,eight,half,half)
    Mod(i,two) NegativeLogLikelihoodLoss<ignore_index=1>(m,label,gain) OneHot(i,eight,off_on)
    PRelu(x,gain) Pow(m,half) RMSNormalization<axis=-1>(x,gain) Range(one,eight,two)
    ReverseSequence<batch_axis=0,time_axis=1>(m,label) RotaryEmbedding(x,angles,angles)
    STFT(signal,two,gain) ScatterElements<axis=1,reduction="add">(m,i,m) ScatterND(m,rows,m)
    SoftmaxCrossEntropyLoss(m,label) TensorScatter(x,x,start) Tile(m,pair) Trilu(m,one)
    DFT<onesided=1,inverse=1>(signal,eight,one) NonMaxSuppression(boxes,scores,eight,half,half)
    com.microsoft.DynamicQuantizeMatMul(m,bytes,half,zero)
    com.microsoft.MatMulIntegerToFloat(u,bytes,half,half,zero,zero)
    com.microsoft.QLinearMul(u,half,zero,u,half,zero,half,zero)
    com.microsoft.QLinearSoftmax<axis=1,opset=13>(u,half,zero,half,zero)"""

# One on each line, for the newest opset.
NEWEST_CALLS = """Attention<left_window_size=1,right_window_size=1>(x,x,x)
    BitCast<to=6>(m)
    CausalConvWithState<activation="silu",dilation=2>(tokens,filters,off_on)
    CumProd<exclusive=1>(m,one)
    DequantizePacked<format="gguf:q4_0",shape=[4,64]>(blocks)
    DequantizePacked<format="gguf:q4_k",shape=[256]>(blocks)
    DequantizePacked<format="gguf:nvfp4",shape=[256],output_dtype=10>(blocks)
    Expm1(m)
    GeGLU(m,m)
    Gemm<transA=1>(x,square,gain)
    GroupedMatMul<transB=1>(m,experts,i,square)
    HammingWindow<alpha=0.6,beta=0.4>(eight)
    LinearAttention<q_num_heads=1,kv_num_heads=1,update_rule="gated">(tokens,tokens,tokens,"",tokens)
    Log1p(m)
    LogCumSumExp<axis=1>(m)
    Pack<radix=5,group_size=3,output_type=12>(u)
    ScatterElements<axis=1,reduction="mean">(m,i,m)
    SpaceToDepth<blocksize=2,mode="CRD">(x)
    SwiGLU<alpha=2.0>(m,m)
    TfIdfVectorizer<mode="TFIDF",min_gram_length=1,max_gram_length=2,max_skip_count=1,\
        pool_int64s=[0,1,0],ngram_counts=[0,1],ngram_indexes=[1,0],weights=[2.0,3.0]>(i)
    Unpack<bits=4>(u,eight)
    ai.onnx.preview.FlexAttention<score_mod=g(float[] a)=>(float[] b){b=Tanh(a)}>(x,x,x)
    com.microsoft.Attention<num_heads=2,unidirectional=1>(tokens,projection,bias,"",cache)
    com.microsoft.MoE<k=2,activation_type="silu">(m,m,experts,square,experts,square,experts)
    com.microsoft.QAttention<num_heads=2>(codes,projection_codes,bias,half,half,"",zero,zero,cache)
    com.microsoft.QEmbedLayerNormalization(ids,"",bytes,bytes,"",gain_codes,gain_codes,ids,\
        half,half,"",half,half,zero,zero,"",zero,zero)
    com.microsoft.QMoE<k=2,expert_weight_bits=4>(m,m,packed,steps,square,packed,steps)"""


def model_of_call(call, opset):
    operands = [name.strip() for name in call[call.rindex("(") + 1 : -1].split(",")]
    inputs = {name: INPUTS[name] for name in operands if name in INPUTS}
    weights = {name: WEIGHTS[name] for name in operands if name in WEIGHTS}
    domains = ["com.microsoft", "ai.onnx.preview"]
    return single(f"y = {call}", inputs, opset, domains, **weights).SerializeToString()


def onnx_seeds():
    for call in [f"{name}(x)" for name in UNARY.split()] + CALLS.split():
        yield model_of_call(call, 24)
    for call in NEWEST_CALLS.splitlines():
        yield model_of_call(call, 29)
    for seed in range(200):
        yield model_of(rare_case(seed), RareGraph.opset)
    yield from classical_models.fuzzing_seeds()
    # The fuzzer gives no bounds, so every size must be fixed.
    for text in sequence_models.MODELS.values():
        yield sequence_models.model_of(re.sub(r"\bn\b", "4", text)).SerializeToString()


def tflite_seeds():
    for function, dtype, _ in SAMPLES.values():
        model = Model()
        function(model.main, dtype)
        yield packed(model.table)
    for seed, function in enumerate(chain(*GROUPS.values(), MEDIAPIPE_SAMPLES)):
        model = Model(seed)
        function(model.main)
        yield packed(model.table)
    yield from map(converted, FAMILIES)


if __name__ == "__main__":
    for reader, seeds in (("onnx", onnx_seeds()), ("tflite", tflite_seeds())):
        for number, seed in enumerate(seeds):
            if len(seed) <= MAX_BYTES:
                Path(sys.argv[1], reader, f"operator_{number}").write_bytes(seed)
