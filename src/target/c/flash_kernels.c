/* The code of the tuned kernels, as `nm --size-sort` gives it after gcc 12. */
#include <string.h>

#include "base/integer.h"
#include "graph/sum.h"
#include "shapes/convolution_f32.h"
#include "target/c/flash_parts.h"

enum { SHAPE_BYTES = 144, PLAIN_SHAPE_BYTES = 224, MARGIN_PERCENT = 6 };
enum { GATE_BYTES = 5600 }; /* SiLU or GELU, in all the tiles of a layer */

/* A part of the shared kernels is linked if a layer's function or a symbol that it passes has one
 * of the words of `users` in its name. */
static const struct {
    const char *users;
    int64_t bytes[CORE_HELIUM + 1];
} parts[] = {
#define BY_CORE(portable, dsp, helium) \
    {                                  \
        0, portable, dsp, helium       \
    }
/* The methods of a kind that have tiles of several pixels. */
#define TILED(kind) kind "_pointwise " kind "_taps " kind "_words " kind "_bytes " kind "_any"
    {"convolution_ depthwise_ pool_ product_ tiled_ widened_", BY_CORE(104, 84, 114)},
    {"convolution_ depthwise_ pool_maximum add_quickly panel_quickly", BY_CORE(76, 214, 68)},
    {"_portable general_ pool_sum panel_generally", BY_CORE(1374, 984, 920)},
    {"convolution_", BY_CORE(1816, 680, 554)},
    {TILED("relu"), BY_CORE(0, 1468, 0)},
    {TILED("relu") " relu_vector", BY_CORE(0, 434, 0)},
    {"relu_unstaged", BY_CORE(0, 768, 0)},
    {TILED("signed"), BY_CORE(0, 1512, 0)},
    {TILED("signed") " signed_vector", BY_CORE(0, 444, 0)},
    {"signed_unstaged", BY_CORE(0, 788, 0)},
    {TILED("once"), BY_CORE(0, 1468, 674)},
    {TILED("once") " once_vector", BY_CORE(0, 434, 428)},
    {"once_unstaged", BY_CORE(0, 768, 0)},
    {TILED("float"), BY_CORE(0, 2072, 682)},
    {TILED("float") " float_vector", BY_CORE(0, 556, 432)},
    {"float_unstaged", BY_CORE(0, 1014, 0)},
    {TILED("general"), BY_CORE(0, 1468, 544)},
    {TILED("general") " general_vector general_unstaged", BY_CORE(0, 668, 598)},
    {"general_unstaged", BY_CORE(0, 794, 0)},
    {TILED("quick"), BY_CORE(0, 0, 682)},
    {"quick_", BY_CORE(0, 0, 432)},
    {TILED("halves"), BY_CORE(0, 1512, 674)},
    {TILED("halves") " halves_vector", BY_CORE(0, 444, 488)},
    {TILED("whole"), BY_CORE(0, 1472, 662)},
    {TILED("whole") " whole_vector", BY_CORE(0, 436, 484)},
    {"halves_unstaged", BY_CORE(0, 788, 0)},
    {"whole_unstaged", BY_CORE(0, 772, 0)},
    {"run_groups", BY_CORE(130, 118, 110)},
    {"run_phases", BY_CORE(502, 468, 462)},
    {"shorts_", BY_CORE(0, 1160, 0)},
    {"shorts_signed shorts_relu shorts_direct shorts_staged", BY_CORE(0, 100, 1190)},
    {"shorts_signed", BY_CORE(0, 2214, 0)},
    {"shorts_relu", BY_CORE(0, 2214, 0)},
    {"shorts_unbounded", BY_CORE(0, 2602, 1578)},
    {"_staged", BY_CORE(0, 0, 32)},
    {"_words _taps", BY_CORE(0, 830, 0)},
    {"_words", BY_CORE(0, 306, 0)},
    {"_taps _staged", BY_CORE(0, 354, 498)},
    {"_bytes _any _taps _staged", BY_CORE(0, 0, 558)},
    {"_bytes _any", BY_CORE(0, 634, 0)},
    {"_bytes _staged", BY_CORE(0, 1020, 384)},
    {"_any", BY_CORE(0, 342, 142)},
    {"depthwise_portable", BY_CORE(920, 876, 948)},
    {"depthwise_dsp depthwise_helium", BY_CORE(0, 638, 754)},
    {"relu_blocks relu_pairs", BY_CORE(0, 812, 0)},
    {"signed_blocks signed_pairs", BY_CORE(0, 844, 0)},
    {"general_blocks", BY_CORE(0, 768, 358)},
    {"relu_pairs", BY_CORE(0, 834, 0)},
    {"signed_pairs", BY_CORE(0, 850, 0)},
    {"once_blocks once_pairs", BY_CORE(0, 812, 0)},
    {"once_pairs", BY_CORE(0, 834, 0)},
    {"float_blocks float_pairs", BY_CORE(0, 1296, 0)},
    {"float_pairs", BY_CORE(0, 1074, 0)},
    {"narrow_once", BY_CORE(0, 0, 228)},
    {"wide_once", BY_CORE(0, 0, 332)},
    {"narrow_float", BY_CORE(0, 0, 236)},
    {"wide_float", BY_CORE(0, 0, 348)},
    {"narrow_blocks", BY_CORE(0, 0, 236)},
    {"wide_blocks", BY_CORE(0, 0, 348)},
    {"add_rows", BY_CORE(168, 126, 138)},
    {"add_quickly", BY_CORE(342, 186, 202)},
    {"add_generally", BY_CORE(528, 306, 320)},
    {"matmul_panels", BY_CORE(756, 850, 648)},
    {"panel_generally", BY_CORE(78, 62, 62)},
    {"panel_quickly", BY_CORE(0, 188, 138)},
    {"multiply_rows", BY_CORE(0, 720, 558)},
    {"resize_rows", BY_CORE(426, 352, 316)},
    {"square_rows", BY_CORE(0, 442, 244)},
    {"softmax_wide", BY_CORE(0, 428, 324)},
    {"gate_rows", BY_CORE(0, 932, 516)},
    {"tiled_", BY_CORE(0, 0, 326)},
    {"tiled_dense", BY_CORE(0, 0, 814)},
    {"tiled_lanes", BY_CORE(0, 0, 842)},
    {"tiled_maximum", BY_CORE(0, 0, 894)},
    {"pool_maximum", BY_CORE(584, 708, 572)},
    {"pool_sum", BY_CORE(754, 680, 696)},
    {"product_f32", BY_CORE(462, 390, 394)},
    {"widened_f32", BY_CORE(1290, 1202, 1240)},
    {"dots_", BY_CORE(516, 436, 422)},
    {"dots_uint8", BY_CORE(1476, 1876, 1592)},
    {"dots_uint4", BY_CORE(1572, 1938, 1620)},
    {"dots_float16", BY_CORE(1326, 1442, 1308)},
    {"dots_bfloat16", BY_CORE(1064, 1522, 1316)},
    {"sum_filters", BY_CORE(630, 536, 562)},
    {"sum_long_filters", BY_CORE(956 + 170, 868 + 170, 968 + 170)}, /* with memset */
    {"banded_f32", BY_CORE(330, 316, 300)},
    {"fourier_rows", BY_CORE(0, 56, 56)},
    {"fourier_forward", BY_CORE(0, 276, 356)},
    {"fourier_inverse", BY_CORE(0, 276, 356)},
    {"fourier_short_forward", BY_CORE(0, 0, 334)},
    {"fourier_short_inverse", BY_CORE(0, 0, 334)},
    {"fourier_pairs", BY_CORE(0, 0, 106)},
    {"fourier_unpack", BY_CORE(0, 246, 292)},
#undef TILED
#undef BY_CORE
};

/* The same for the target `c`, on a Cortex-M0 or on x86-64, whichever takes more. */
static const struct {
    const char *users;
    int64_t bytes;
} plain_parts[] = {
    {"convolution_portable depthwise_portable depthwise_wide pool_", 104 + 680 + 714 + 100},
    {"convolution_portable", 293 + 1039 + 153 + 878 + 229 + 144 + 106 + 307},
    {"run_groups", 200},
    {"run_phases", 720},
    {"depthwise_portable", 790 + 387 + 2 * 77},
    {"depthwise_wide", 837 + 255 + 363},
    {"add_rows", 208},
    {"add_quickly", 350},
    {"add_generally", 528},
    {"pool_maximum", 785 + 45},
    {"pool_sum", 995},
    {"convolve_ matrices_f32", 716},
    {"convolve_f32 matrices_f32", 774 + 304 + 178},
    {"convolve_", 429},
    {"convolve_f32", 1205 + 799 + 49},
    {"convolve_depthwise_f32", 745 + 558},
    {"matrices_f32", 1553},
    {"matrices_f32 fetch_unpacked", 182 + 151},
    {"fetch_codes fetch_halves", 514 + 87},
    {"fetch_codes", 432 + 271},
    {"apply_erf_gate", 561 + 80}, /* these have constants beside their code */
    {"apply_logistic_gate", 670 + 80},
    {"_rows_f32", 218 + 486},
    {"softmax_rows_f32", 1337 + 80},
    {"normalize_rows_f32", 215},
};

/* Also where the shape is a part of a larger one. */
static const Parameter *find_parameter(const KernelCall *call, const char *path)
{
    for (int i = 0; i < call->parameters.count; i++)
        if (strstr(call->parameters.items[i].name, path))
            return &call->parameters.items[i];
    return NULL;
}

static int64_t window_width(const KernelCall *call)
{
    const Parameter *taps = find_parameter(call, SHAPE_PATH(ConvolutionF32, image.x.taps));
    return taps ? taps->value.integer : 1;
}

/* Kernels that are inlined into each layer. Its shape decides their size, so these are half as much
 * again as the largest that has been seen. */
static int64_t inlined_bytes(const CodeTally *tally, const Layer *layer)
{
    const char *function = layer->call->function;
    int64_t results = type_count(layer->type);
    if (strcmp(function, "softmax_i8") == 0)
        return 800;
    if (tally->isa->core != CORE_NONE || !tally->isa->header)
        return 0;
    if (strcmp(function, "winograd_f32") == 0)
        return 16000;
    if (strcmp(function, "block_winograd_f32") == 0)
        return 24000;
    if (strstr(function, "block_") && !strstr(function, "_tiles"))
        return 12000;
    if (strcmp(function, "attention_f32") == 0)
        return 64000;
    if (strstr(function, "amx_") || strstr(function, "_bf16"))
        return strstr(function, "any_") ? 48000 : 16000;
    if (!layer->macs || results == type_dim(layer->type, -1))
        return strstr(function, "_f32") ? 2800 : 1800;
    /* A wide window has more kinds of tile at its edges, and a long sum has a second loop. */
    int64_t bytes = 3400 * larger(window_width(layer->call), 3);
    if (find_parameter(layer->call, SHAPE_PATH(ConvolutionF32, tiling.short_vectors)))
        bytes += bytes * SHORT_TILES / 2; /* the others have two kinds of tile */
    return layer->macs / results > SHORT_PRODUCT ? 2 * bytes : bytes;
}

static bool has_any_word(Context *cx, const char *name, const char *words)
{
    for (size_t length; *words; words += length + (words[length] == ' ')) {
        length = strcspn(words, " ");
        if (strstr(name, format(cx, "%.*s", (int)length, words)))
            return true;
    }
    return false;
}

static void tally_parts_of(CodeTally *tally, const char *name)
{
    if (!tally_is_first(tally, format(tally->cx, "kernel %s", name)))
        return;
    bool is_plain = !tally->isa->header;
    for (int i = 0; i < (is_plain ? COUNT(plain_parts) : COUNT(parts)); i++) {
        int64_t bytes = is_plain ? plain_parts[i].bytes : parts[i].bytes[tally->isa->core];
        if (has_any_word(tally->cx, name, is_plain ? plain_parts[i].users : parts[i].users) &&
            tally_is_first(tally, format(tally->cx, "part %d", i)))
            tally->bytes += bytes * (100 + MARGIN_PERCENT) / 100;
    }
}

void tally_kernel(CodeTally *tally, const Layer *layer)
{
    const KernelCall *call = layer->call;
    tally->bytes +=
        (tally->isa->header ? SHAPE_BYTES : PLAIN_SHAPE_BYTES) + inlined_bytes(tally, layer);
    tally_parts_of(tally, call->function);
    for (int i = 0; i < call->parameters.count; i++) {
        const Parameter *parameter = &call->parameters.items[i];
        if (!parameter->symbol)
            continue;
        tally_parts_of(tally, parameter->symbol);
        tally->bytes += tally->isa->header && strstr(parameter->symbol, "GATE_") ? GATE_BYTES : 0;
    }
    if (!tally->isa->header)
        tally_copying(tally);
    if (strcmp(call->function, "normalize_rows_f32") == 0)
        tally_square_root(tally);
    if (strstr(call->function, "_f32"))
        tally_arithmetic(tally, DTYPE_FLOAT32);
}
