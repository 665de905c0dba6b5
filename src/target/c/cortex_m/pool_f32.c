/* Float maximum pools on Helium. */
#include "op/pool.h"
#include "shapes/cortex_m/product_f32.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/window.h"
#include "target/c/kernels/finish.h"
#include "target/c/kernels/pool.h"

enum { RESULT_COST = 3, CALL_COST = 50 };

static bool accepts(const PlanOptions *options, const Node *node)
{
    if (core_for(options) != CORE_HELIUM || node->op != &op_pool || node->type.rank > 4 ||
        node->type.dtype != DTYPE_FLOAT32 || pool_of(node)->kind != POOL_MAXIMUM)
        return false;
    Size channels = type_dim(node->type, -1);
    Image image = pool_actual_image(NULL, node);
    return type_count(node->in[0]->type) && !size_varies(channels) &&
           channels % FLOAT_FILTERS == 0 && !image_is_spread(&image);
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Finish *finish = match->details;
    const FloatShape *shape =
        LAYER_CALL(layer, "cortex_m/float_tiles.h", "tiled_maximum_f32", FloatShape);
    Image image = pool_actual_image(match->cx, match->anchor);
    layer_image(layer, SHAPE_PART(layer, shape, image), &image);
    layer_window_input(layer, &image, match->anchor->in[0], SHAPE_INTEGER(shape, input_rows));
    SHAPE_SET(layer, shape, filters, image.channels);
    SHAPE_SET(layer, shape, is_depthwise, 1);
    SHAPE_SET(layer, shape, stride, layer_result_stride(layer));
    SHAPE_SET_UNLESS_ROUND(layer, shape, low, finish->low);
    SHAPE_SET_UNLESS_ROUND(layer, shape, high, finish->high);
    layer_operand(layer, "weights", NULL);
    layer_operand(layer, "bias", NULL);
    layer_operand(layer, "residual", NULL);
    layer_window_result(layer, &image, 0, SHAPE_INTEGER(shape, output_rows));
    layer_cost(layer, type_count(match->anchor->type) * (image_taps(&image) + RESULT_COST),
               CALL_COST);
}

const Kernel cortex_pool_f32 = {
    .name = "pool_f32",
    .accepts = accepts,
    .match = match_clamp_finish,
    .build = build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
