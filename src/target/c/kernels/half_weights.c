#include "target/c/kernels/half_weights.h"

#include <assert.h>

#include "op/block_product.h"
#include "target/c/kernels/block_product.h"
#include "target/c/kernels/finish.h"

static Product half_product_between(Context *cx, const Node *node, Type input, Type output)
{
    Image image = image_of_matrix(cx, input);
    if (node->op == &op_block_convolution) {
        Image windows = image_of_window(block_convolution_window(node), input, output);
        if (!image_axis_is_plain(&windows.y) || !image_axis_is_plain(&windows.x))
            image = windows;
    }
    return (Product){image, {.count = type_dim(output, -1), .depth = image.channels, .groups = 1}};
}

Product half_product_actual(Context *cx, const Node *node)
{
    return half_product_between(cx, node, node->in[0]->type, node->type);
}

bool half_product_of(const Node *node, Product *product)
{
    if ((node->op != &op_block_product && node->op != &op_block_convolution) ||
        block_matrix_of(node).format.bits != HALF_BITS || type_count(node->in[0]->type) == 0 ||
        type_count(node->type) == 0)
        return false;
    *product = half_product_between(NULL, node, type_at_bounds(node->in[0]->type),
                                    type_at_bounds(node->type));
    product->image = image_at_bounds(&product->image);
    return image_can_be_staged(&product->image);
}

float half_weight(const Tensor *codes, int64_t filter, int64_t step)
{
    int64_t row = filter / PANEL_FILTERS * codes->type.dims[1] + step;
    return (float)tensor_real(codes, row * PANEL_FILTERS + filter % PANEL_FILTERS);
}

/* No float16 overflows when it is multiplied by a moderate scale. A bfloat16 might. */
void half_match(Match *match)
{
    const Node *codes = block_matrix_of(match->anchor).codes;
    if (codes->type.dtype == DTYPE_FLOAT16)
        block_match_finish(match);
    else
        match_product_finish(match);
    match_read(match, codes);
}

void layer_half_weights(LayerBuilder *layer, const Match *match, const Tiling *tiling)
{
    const Finish *finish = match->details;
    BlockMatrix weights = block_matrix_of(match->anchor);
    assert(block_matrix_width(&weights) == PANEL_FILTERS && !weights.scales);
    layer_operand(layer, "codes", weights.codes);
    int64_t count = finish->scale ? tiling->blocks * tiling->width : 0;
    float *factors = layer_constant(layer, "factors", USE_SCALE, DTYPE_FLOAT32, count);
    if (count)
        memcpy(factors, finish_lane_scales(match, tiling), (size_t)count * sizeof *factors);
}
