/* Float products with constant weights, done in bfloat16 terms: on AMX, and with AVX512-BF16. */
#include <math.h>

#include "base/integer.h"
#include "op/product.h"
#include "target/c/kernels/amx_cost.h"
#include "target/c/kernels/columns.h"
#include "target/c/kernels/convolution_f32.h"
#include "target/c/kernels/finish.h"
#include "target/c/kernels/kernels.h"
#include "target/c/kernels/windows.h"

enum {
    /* Half of a Xeon's second cache. Each roomful of windows reads or splits the weights anew. */
    AMX_ROOM = 4 * FAR_CACHE_BYTES,
    MANY_PIXELS = 1024,
    SMALL_IMAGE = 12,
    /* With less, converting the inputs takes what the products save. */
    LEAST_DEPTH = 16,
    LEAST_FILTERS = 16,
};

static int64_t terms_for(const PlanOptions *options)
{
    return options->precision == PRECISION_BF16 ? 1 : options->precision == PRECISION_TF32 ? 2 : 3;
}

static bool float_product_of(const PlanOptions *options, const Node *node, Product *product)
{
    return node->type.dtype == DTYPE_FLOAT32 &&
           windows_product_of(node, terms_for(options), product);
}

/* The least that is not 0, and the most, for which a NaN counts as infinity. */
typedef struct {
    float least, most;
} WeightSizes;

static WeightSizes with_weight(WeightSizes sizes, float weight)
{
    float size = isnan(weight) ? INFINITY : fabsf(weight);
    return (WeightSizes){size > 0 && size < sizes.least ? size : sizes.least,
                         size > sizes.most ? size : sizes.most};
}

/* runtime/kernels/finish_bf16.h relies on these bounds. With --precision, a weight that is tiny
 * beside the others may count as 0. */
static bool has_moderate_weights(const Match *match, const Product *product)
{
    const Tensor *scale = ((const Finish *)match->details)->scale;
    const Filters *filters = &product->filters;
    WeightSizes sizes = {INFINITY, 0};
    for (int64_t filter = 0; filter < filters->count; filter++) {
        float factor = (float)channel_value(scale, filter, 1);
        for (int64_t y = 0; y < product->image.y.window.size; y++)
            for (int64_t x = 0; x < product->image.x.window.size; x++)
                for (int64_t channel = 0; channel < filters->depth; channel++)
                    sizes =
                        with_weight(sizes, factor * filter_real(filters, filter, y, x, channel));
    }
    return sizes.most <= 0x1p40F &&
           (match->options->precision ? sizes.most : sizes.least) >= 0x1p-40F;
}

/* The weights are known only once their scale is. */
static void product_match(Match *match)
{
    Product product = product_actual(match->cx, match->anchor);
    match_product_finish(match);
    if (!has_moderate_weights(match, &product))
        match->kernel = &kernel_convolution_f32;
    bool keeps_float32 =
        match->kernel == &kernel_convolution_f32 || match->kernel == &kernel_amx_f32;
    match_window_columns(match, keeps_float32 ? sizeof(float) : sizeof(uint16_t));
}

static void product_build(LayerBuilder *layer, const Match *match, const ProductBf16 *shape,
                          const Product *product, const Tiling *tiling, const Windows *windows,
                          Band band)
{
    windows_lengthen(&band, product, windows);
    const ConvolutionF32 *convolution = SHAPE_PART(layer, shape, product);
    layer_convolution(layer, convolution, match, &product->image, tiling, band);
    layer_columns(layer, SHAPE_PART(layer, convolution, tiling), match, tiling);
    int64_t scratch =
        layer_windows(layer, SHAPE_PART(layer, shape, windows), product, windows, band);
    layer_operand(layer, "input", match->anchor->in[0]);
    layer_words(layer, match, product, tiling, windows->terms > 1 ? DTYPE_FLOAT32 : DTYPE_BFLOAT16,
                1, windows->words);
    Tiling tables = tiling_for_tables(tiling);
    layer_finish_arguments(layer, match, &tables);
    layer_scratch(layer, scratch);
}

/* The time of the best float32 kernel, over that of a direct convolution. In a small image,
 * Winograd's method has small patches, and waits for its larger weights. */
static double float32_share(const PlanOptions *options, const Node *node, const Product *product)
{
    if (!kernel_winograd_f32.accepts(options, node))
        return 1;
    return smaller(product->image.y.out, product->image.x.out) < SMALL_IMAGE ? 0.7 : 0.35;
}

static AmxWork work_of(const PlanOptions *options, const Node *node, const Product *product)
{
    AmxWork work = amx_work(product, terms_for(options), false);
    work.vector_share = float32_share(options, node, product);
    return work;
}

static bool amx_accepts(const PlanOptions *options, const Node *node)
{
    Product product;
    return isa_of(options->target)->has_amx && float_product_of(options, node, &product) &&
           amx_is_quicker(work_of(options, node, &product), product_pixels(&product));
}

static bool amx_split_accepts(const PlanOptions *options, const Node *node)
{
    return terms_for(options) > 1 && amx_accepts(options, node);
}

/* From which the tiles are always the quicker. */
static int64_t least_pixels(const Match *match, const Product *product)
{
    AmxWork work = amx_work(product, terms_for(match->options), false);
    int64_t pixels = smaller(product_pixels(product), MANY_PIXELS);
    while (pixels > 1 && amx_is_quicker(work, pixels - 1))
        pixels--;
    return pixels;
}

/* The tiling is convolution_f32's, so that the two can share their weights. */
static void amx_split_build(LayerBuilder *layer, const Match *match)
{
    Product product = product_actual(match->cx, match->anchor);
    Band band;
    Tiling tiling = tiling_for_product(match, &product, sizeof(float), sizeof(float), 0, &band);
    int64_t terms = terms_for(match->options), depth = window_depth(&product);
    Windows windows = {.input = DTYPE_FLOAT32,
                       .terms = terms,
                       .words = depth,
                       .room = windows_room(match, AMX_ROOM),
                       .unit = AMX_BLOCK,
                       .extra = terms * round_up(2 * depth, LINE_BYTES) * AMX_BLOCK};
    bool varies = size_varies(product.image.y.out) || size_varies(product.image.x.out);
    const ProductBf16 *shape =
        LAYER_CALL(layer, "kernels/amx_f32.h", varies ? "any_amx_f32" : "amx_f32", ProductBf16);
    SHAPE_SET(layer, shape, least_pixels, varies ? least_pixels(match, &product) : 0);
    product_build(layer, match, shape, &product, &tiling, &windows, band);
}

static Packing *amx_split_packing(const Match *match)
{
    return kernel_convolution_f32.packing(match);
}

const Kernel kernel_amx_f32 = {
    .name = "amx_f32",
    .accepts = amx_split_accepts,
    .match = product_match,
    .build = amx_split_build,
    .packing = amx_split_packing,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};

static bool amx_bf16_accepts(const PlanOptions *options, const Node *node)
{
    return terms_for(options) == 1 && amx_accepts(options, node);
}

/* In panels of one vector, each tile of weights is one run of memory. */
static void amx_bf16_build(LayerBuilder *layer, const Match *match)
{
    Product product = product_actual(match->cx, match->anchor);
    Band band;
    bool weights_stay =
        tiling_for_product(match, &product, sizeof(float), 2, 0, &band).weights_stay;
    Tiling tiling = tiling_by_vector(isa_of(match->options->target), product.filters.count);
    tiling.weights_stay = weights_stay;
    Windows windows = {.input = DTYPE_FLOAT32,
                       .terms = 1,
                       .words = round_up(2 * window_depth(&product), LINE_BYTES) / 4,
                       .room = windows_room(match, weights_stay ? AMX_ROOM : FAR_CACHE_BYTES / 2),
                       .unit = AMX_BLOCK};
    const ProductBf16 *shape = LAYER_CALL(layer, "kernels/amx_f32.h", "amx_f32", ProductBf16);
    product_build(layer, match, shape, &product, &tiling, &windows, band);
}

const Kernel kernel_amx_bf16 = {
    .name = "amx_bf16",
    .accepts = amx_bf16_accepts,
    .match = product_match,
    .build = amx_bf16_build,
    .packs_halves = true,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};

/* At best, it takes half the time of a direct convolution in float32. */
static bool vectors_accepts(const PlanOptions *options, const Node *node)
{
    Product product;
    return isa_of(options->target)->has_bf16_dot && float_product_of(options, node, &product) &&
           window_depth(&product) >= LEAST_DEPTH && product.filters.count >= LEAST_FILTERS &&
           float32_share(options, node, &product) > 0.5;
}

static void vectors_build(LayerBuilder *layer, const Match *match)
{
    Product product = product_actual(match->cx, match->anchor);
    Band band;
    Tiling tiling = tiling_for_product(
        match, &product, image_is_padded(&product.image) ? sizeof(float) : 2, 2, 0, &band);
    Windows windows = {
        .input = DTYPE_FLOAT32,
        .terms = 1,
        .words = divide_up(window_depth(&product), 2),
        .room = windows_room(match, tiling.weights_stay ? 2 * FAR_CACHE_BYTES : NEAR_CACHE_BYTES),
        .unit = tiling.rows};
    const ProductBf16 *shape =
        LAYER_CALL(layer, "kernels/convolution_bf16.h", "convolution_bf16", ProductBf16);
    product_build(layer, match, shape, &product, &tiling, &windows, band);
}

const Kernel kernel_convolution_bf16 = {
    .name = "convolution_bf16",
    .accepts = vectors_accepts,
    .match = product_match,
    .build = vectors_build,
    .packs_halves = true,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
