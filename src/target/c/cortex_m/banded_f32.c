/* Float products with a constant matrix that is a filter bank: each filter is zero but for a short
 * band of neighbouring inputs. */
#include "shapes/cortex_m/banded_f32.h"
#include "graph/leaf.h"
#include "graph/sum.h"
#include "op/product.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/window.h"

/* Instructions, where a result includes the logarithm that usually follows it. */
enum { PRODUCT_COST = 6, INPUT_COST = 6, RESULT_COST = 110, CALL_COST = 30 };
/* The dense kernel takes 1 or 2 for a product, so the bands may hold only one weight in so many. */
enum { LEAST_SAVING = 6 };

typedef struct {
    int64_t start, width;
} Band;

static Band band_of(const Filters *filters, int64_t filter)
{
    int64_t start = 0, end = filters->depth;
    while (end > 0 && filter_real(filters, filter, 0, 0, end - 1) == 0)
        end--;
    while (start < end && filter_real(filters, filter, 0, 0, start) == 0)
        start++;
    return (Band){start, end - start};
}

/* The weights in all bands, or 0 if one is too long for a plain sum. */
static int64_t banded_weights(const Filters *filters)
{
    int64_t count = 0;
    for (int64_t i = 0; i < filters->count; i++) {
        int64_t width = band_of(filters, i).width;
        if (width > SHORT_PRODUCT)
            return 0;
        count += width;
    }
    return count;
}

/* Another training would have other bands. */
static bool accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    Product product;
    if (node->op != &op_matmul || node->type.dtype != DTYPE_FLOAT32 ||
        !window_product_of(node, &product) || product.filters.dtype != DTYPE_FLOAT32 ||
        constant_of(node->in[1])->is_replaceable)
        return false;
    int64_t count = banded_weights(&product.filters);
    return count && count * LEAST_SAVING <= product.filters.count * product.filters.depth;
}

static void match_input(Match *match)
{
    match_read(match, match->anchor->in[0]);
}

static void pack(LayerBuilder *layer, const Filters *filters, int64_t count)
{
    float *weights = layer_constant(layer, "weights", USE_WEIGHTS, DTYPE_FLOAT32, count);
    int32_t *bands = layer_constant(layer, "bands", USE_WEIGHTS, DTYPE_INT32, 2 * filters->count);
    for (int64_t i = 0; i < filters->count; i++) {
        Band band = band_of(filters, i);
        *bands++ = (int32_t)band.start;
        *bands++ = (int32_t)band.width;
        for (int64_t k = 0; k < band.width; k++)
            *weights++ = filter_real(filters, i, 0, 0, band.start + k);
    }
}

static void build(LayerBuilder *layer, const Match *match)
{
    Product product;
    window_product_of(match->anchor, &product);
    const Filters *filters = &product.filters;
    const BandedShape *shape =
        LAYER_CALL(layer, "cortex_m/banded_f32.h", "banded_f32", BandedShape);
    Image actual = window_actual_image(match->cx, match->anchor);
    layer_window_input(layer, &actual, match->anchor->in[0], SHAPE_INTEGER(shape, input_rows));
    SHAPE_SET(layer, shape, depth, filters->depth);
    SHAPE_SET(layer, shape, filters, filters->count);
    int64_t count = banded_weights(filters);
    pack(layer, filters, count);
    layer_ring_result(layer, SHAPE_INTEGER(shape, output_rows));
    int64_t each =
        count * PRODUCT_COST + filters->depth * INPUT_COST + filters->count * RESULT_COST;
    layer_cost(layer, image_rows(&product.image) * each, CALL_COST);
}

const Kernel cortex_banded_f32 = {
    .name = "banded_f32",
    .accepts = accepts,
    .match = match_input,
    .build = build,
    .takes_epilogue = true,
    .any_size = true,
};
