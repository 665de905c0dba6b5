/* 8-bit products with constant weights: tiled, and depthwise. */
#include "shapes/convolution_i8.h"
#include "base/integer.h"
#include "op/product.h"
#include "shapes/depthwise_i8.h"
#include "target/c/kernels/abreast.h"
#include "target/c/kernels/byte_steps.h"
#include "target/c/kernels/columns.h"
#include "target/c/kernels/kernels.h"
#include "target/c/kernels/panels.h"
#include "target/c/kernels/requantize.h"

static bool convolution_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    Product product;
    return product_of(node, &product) && dtype_is_8_bit(node->in[0]->type.dtype) &&
           weight_terms(node, INT8_MIN) <= MAX_TERMS;
}

static void convolution_match(Match *match)
{
    match_requantize(match);
    Requantization *after = match->details;
    after->scaling = match_scaling(match);
    match_columns(match, 1, true);
}

/* [panel][term][run of the window][depth / TILE_DEPTH][lane][TILE_DEPTH] */
static void pack_runs(LayerBuilder *layer, const Match *match, const Product *product,
                      const Tiling *tiling, int64_t terms)
{
    const Isa *isa = isa_of(match->options->target);
    const Filters *filters = &product->filters;
    const WindowAxis *x = &product->image.x.window;
    int64_t run = x->dilation == 1 && filters->groups == 1 ? x->size : 1, dot = isa_tile_depth(isa);
    int64_t across = x->size / run, runs = product->image.y.window.size * across;
    int64_t run_size = round_up(run * filters->depth, dot) * tiling->width;
    int8_t *packed =
        layer_weights(layer, match, DTYPE_INT8, tiling->blocks * terms * runs * run_size);
    for (int64_t block = 0; block < tiling->blocks; block++) {
        int64_t first = tiling_filter(tiling, block, 0), lanes = tiling_lanes(tiling, block);
        for (int64_t i = 0; i < terms * runs; i++, packed += run_size)
            for (int64_t k = 0; k < run * filters->depth; k++) {
                int8_t *to = packed + k / dot * dot * tiling->width + k % dot;
                int64_t row = i % runs / across, column = i % across + k / filters->depth,
                        channel = k % filters->depth;
                for (int64_t lane = 0; lane < lanes; lane++)
                    to[lane * dot] =
                        weight_term(filter_integer(filters, first + lane, row, column, channel),
                                    i / runs, INT8_MIN);
            }
    }
}

static void pass_weights(LayerBuilder *layer, const ConvolutionI8 *shape, const Match *match,
                         const Product *product, const Tiling *tiling, ByteSteps steps)
{
    int64_t terms = weight_terms(match->anchor, INT8_MIN);
    SHAPE_SET(layer, shape, terms, terms);
    SHAPE_SET(layer, shape, quads, steps.quads);
    SHAPE_SET(layer, shape, has_excess, steps.excess > 0);
    if (isa_of(match->options->target)->gains_by_pairs && !match->cx->replaces_weights)
        SHAPE_SET(layer, shape, pairs_fit, weight_terms(match->anchor, -INT8_MAX) == 1);
    Tiling panels = tiling_by_panel(tiling);
    if (steps.quads) {
        layer_byte_steps(layer, match, product, &panels, steps);
    } else {
        pack_runs(layer, match, product, &panels, terms);
        layer_operand(layer, "excess", NULL);
    }
}

/* Returns the scratch that the input is staged in. A matrix of what the tiles multiply, in whole
 * steps, needs none. */
static int64_t pass_input(LayerBuilder *layer, const ConvolutionI8 *shape, const Match *match,
                          const Product *product, ByteSteps steps, Band band)
{
    const Isa *isa = isa_of(match->options->target);
    const Node *input = match->anchor->in[0];
    DType staged = steps.quads ? DTYPE_UINT8 : isa->dot_input;
    int step = steps.quads ? steps.quads * QUAD : isa_tile_depth(isa);
    bool is_ready = input->type.dtype == staged && image_axis_is_plain(&product->image.y) &&
                    image_axis_is_plain(&product->image.x) && product->filters.depth % step == 0;
    SHAPE_SET_SYMBOL(layer, shape, input.staged_as,
                     steps.quads ? "STAGED_UNSIGNED_BYTES" : "STAGED_DOT_INPUTS");
    SHAPE_SET(layer, shape, input.is_signed, input->type.dtype == DTYPE_INT8);
    SHAPE_SET_REPLACEABLE(layer, shape, input.zero, product_input_zero(match->anchor));
    SHAPE_SET(layer, shape, reads_in_place, is_ready);
    layer_operand(layer, "input", input);
    return is_ready ? 0 : (band.staged + step) * (int64_t)dtype_size(staged);
}

static const ConvolutionI8 *convolution_call(LayerBuilder *layer, const Tiling *tiling)
{
    return tiling_has_short(tiling)
               ? LAYER_CALL(layer, "kernels/any_rows_i8.h", "any_rows_i8", ConvolutionI8)
               : LAYER_CALL(layer, "kernels/convolution_i8.h", "convolution_i8", ConvolutionI8);
}

static void convolution_build(LayerBuilder *layer, const Match *match)
{
    const Isa *isa = isa_of(match->options->target);
    Product product = product_actual(match->cx, match->anchor);
    const Scaling *scaling = ((const Requantization *)match->details)->scaling;
    if (!scaling && layer_result_stride(layer) == product.filters.count)
        product = product_abreast(match->cx, isa, &product);
    const Image *image = &product.image;
    /* A gather could not find weights that were held back, and their number goes by the values. */
    bool may_hold_back = !match->packing && !match->cx->replaces_weights &&
                         weight_terms(match->anchor, INT8_MIN) == 1;
    ByteSteps steps = may_hold_back ? byte_steps_choose(isa, &product) : (ByteSteps){0};
    DType staged = steps.quads ? DTYPE_UINT8 : isa->dot_input;
    int spare = steps.quads ? BYTE_STEP_REGISTERS : isa->dot_spare_registers;
    Band band;
    Tiling tiling = tiling_for_product(match, &product, dtype_size(staged), 1, spare, &band);

    const ScaledI8 *scaled =
        scaling ? LAYER_CALL(layer, "kernels/scaled_i8.h", "scaled_i8", ScaledI8) : NULL;
    const ConvolutionI8 *shape =
        scaling ? SHAPE_PART(layer, scaled, product) : convolution_call(layer, &tiling);
    layer_image(layer, SHAPE_PART(layer, shape, image), image);
    SHAPE_SET(layer, shape, prefetches, tiling_prefetches(&tiling, image, band));
    layer_tiling(layer, SHAPE_PART(layer, shape, tiling), &tiling);
    layer_columns(layer, SHAPE_PART(layer, shape, tiling), match, &tiling);
    layer_rows(layer, image_all_rows(match->cx, image), band.rows);

    int64_t scratch = pass_input(layer, shape, match, &product, steps, band);
    pass_weights(layer, shape, match, &product, &tiling, steps);
    Tiling tables = tiling_for_tables(&tiling);
    if (scaling) {
        (void)layer_integer_bias(layer, match, &product, &tables, staged);
        layer_scaling(layer, scaled, match, scaling);
    } else {
        layer_requantize_arguments(layer, SHAPE_PART(layer, shape, requantize), match, &product,
                                   &tables, staged);
    }
    layer_scratch(layer, scratch);
}

static Packing *convolution_packing(const Match *match)
{
    const Isa *isa = isa_of(match->options->target);
    if (match->anchor->in[1]->type.dtype != DTYPE_INT8)
        return NULL;
    Product product = product_actual(match->cx, match->anchor);
    Band band;
    Tiling tiling = tiling_for_product(match, &product, dtype_size(isa->dot_input), 1,
                                       isa->dot_spare_registers, &band);
    return packing_in_panels(match, tiling_by_panel(&tiling).width, isa_tile_depth(isa));
}

const Kernel kernel_convolution_i8 = {
    .name = "convolution_i8",
    .accepts = convolution_accepts,
    .match = convolution_match,
    .build = convolution_build,
    .packing = convolution_packing,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};

static bool depthwise_accepts(const PlanOptions *options, const Node *node)
{
    return convolution_accepts(options, node) && product_is_depthwise(node);
}

/* [term][panel][rows / WINDOW_DEPTH][column][channel][WINDOW_DEPTH] */
static void pack_columns(LayerBuilder *layer, const Isa *isa, const Product *product, int64_t terms)
{
    Tiling panels = tiling_for_depthwise_weights(isa, isa->integer_panel, product->filters.count);
    int64_t rows = product->image.y.window.size, columns = product->image.x.window.size;
    int64_t dot = isa->tiles_read_quads ? isa_tile_depth(isa) : isa->dot_depth;
    int64_t width = panels.width, panel_size = round_up(rows, dot) * columns * width;
    int8_t *packed = layer_constant(layer, "weights", USE_WEIGHTS, DTYPE_INT8,
                                    terms * panels.blocks * panel_size);
    for (int64_t i = 0; i < terms * product->filters.count; i++) {
        int64_t term = i / product->filters.count, channel = i % product->filters.count;
        int8_t *lane =
            packed + (term * panels.blocks + channel / width) * panel_size + channel % width * dot;
        for (int64_t y = 0; y < rows; y++)
            for (int64_t x = 0; x < columns; x++)
                lane[(y / dot * columns + x) * width * dot + y % dot] = weight_term(
                    filter_integer(&product->filters, channel, y, x, 0), term, INT8_MIN);
    }
}

static const DepthwiseI8 *depthwise_call(LayerBuilder *layer, const Isa *isa, const Image *image)
{
    if (image_axis_varies(&image->x)) {
        const AnyWidthI8 *shape =
            LAYER_CALL(layer, "kernels/any_width_i8.h", "any_width_i8", AnyWidthI8);
        layer_margins(layer, SHAPE_PART(layer, shape, margins), image);
        return SHAPE_PART(layer, shape, depthwise);
    }
    const DepthwiseI8 *shape =
        LAYER_CALL(layer, "kernels/depthwise_i8.h", "depthwise_i8", DepthwiseI8);
    layer_strips(layer, SHAPE_PART(layer, shape, strips), image, isa->registers / 2);
    return shape;
}

static void depthwise_build(LayerBuilder *layer, const Match *match)
{
    const Isa *isa = isa_of(match->options->target);
    const Node *input = match->anchor->in[0];
    Product product = depthwise_actual(match->cx, match->anchor);
    const Image *image = &product.image;
    Tiling tiling = tiling_by_vector(isa, image->channels);

    const DepthwiseI8 *shape = depthwise_call(layer, isa, image);
    layer_image(layer, SHAPE_PART(layer, shape, image), image);
    SHAPE_SET(layer, shape, is_signed, input->type.dtype == DTYPE_INT8);
    SHAPE_SET_REPLACEABLE(layer, shape, zero, product_input_zero(match->anchor));
    Size row_bytes = size_multiply(match->cx, image->x.out, image->channels);
    layer_rows(layer, image_all_rows(match->cx, image),
               size_divide_down(match->cx, FAR_CACHE_BYTES, row_bytes));

    layer_operand(layer, "input", input);
    int64_t terms = weight_terms(match->anchor, INT8_MIN);
    SHAPE_SET(layer, shape, terms, terms);
    SHAPE_SET(layer, shape, panel, depthwise_panel(isa, isa->integer_panel));
    pack_columns(layer, isa, &product, terms);
    layer_requantize_arguments(layer, SHAPE_PART(layer, shape, requantize), match, &product,
                               &tiling, isa->dot_input);
    layer_scratch(layer, size_bound(image->x.in) * image->channels);
}

const Kernel kernel_depthwise_i8 = {
    .name = "depthwise_i8",
    .accepts = depthwise_accepts,
    .match = match_requantize,
    .build = depthwise_build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
