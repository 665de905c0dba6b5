/* 8-bit products with constant weights, on AMX. */
#include "base/integer.h"
#include "op/product.h"
#include "target/c/kernels/amx_cost.h"
#include "target/c/kernels/columns.h"
#include "target/c/kernels/kernels.h"
#include "target/c/kernels/panels.h"
#include "target/c/kernels/requantize.h"
#include "target/c/kernels/windows.h"

/* With few filters, the vectors would put several outputs abreast. */
static bool amx_accepts(const PlanOptions *options, const Node *node)
{
    Product product;
    return isa_of(options->target)->has_amx && windows_product_of(node, 1, &product) &&
           product.filters.count > AMX_ROWS / 2 && kernel_convolution_i8.accepts(options, node) &&
           amx_is_quicker(amx_work(&product, weight_terms(node, INT8_MIN), true),
                          product_pixels(&product));
}

static void amx_match(Match *match)
{
    match_requantize(match);
    match_window_columns(match, 1);
}

/* A matrix has the panels of convolution_i8, so that the two can share one of whole lines. */
static Tiling amx_tiling(const Match *match, const Product *product, Band *band)
{
    const Isa *isa = isa_of(match->options->target);
    Tiling usual = tiling_for_product(match, product, 1, 1, isa->dot_spare_registers, band);
    return (Tiling){.rows = AMX_BLOCK,
                    .vectors = 2,
                    .groups = 1,
                    .filters = product->filters.count,
                    .weights_stay = usual.weights_stay,
                    .width = AMX_BLOCK,
                    .blocks = divide_up(product->filters.count, AMX_BLOCK),
                    .panel = match->anchor->op == &op_matmul ? usual.panel : 1};
}

static int64_t words_of(const Product *product)
{
    return round_up(window_depth(product), LINE_BYTES) / 4;
}

static void amx_build(LayerBuilder *layer, const Match *match)
{
    const Node *input = match->anchor->in[0];
    Product product = product_actual(match->cx, match->anchor);
    Band band;
    Tiling tiling = amx_tiling(match, &product, &band);
    int64_t terms = weight_terms(match->anchor, INT8_MIN);
    Windows windows = {.input = DTYPE_UINT8,
                       .terms = 1,
                       .words = words_of(&product),
                       .room = windows_room(match, tiling.weights_stay ? 2 * FAR_CACHE_BYTES
                                                                       : FAR_CACHE_BYTES / 2),
                       .unit = AMX_BLOCK};
    windows_lengthen(&band, &product, &windows);

    const AmxI8 *shape = LAYER_CALL(layer, "kernels/amx_i8.h", "amx_i8", AmxI8);
    layer_image(layer, SHAPE_PART(layer, shape, image), &product.image);
    SHAPE_SET_SYMBOL(layer, shape, input.staged_as, "STAGED_UNSIGNED_BYTES");
    SHAPE_SET(layer, shape, input.is_signed, input->type.dtype == DTYPE_INT8);
    SHAPE_SET_REPLACEABLE(layer, shape, input.zero, product_input_zero(match->anchor));
    layer_tiling(layer, SHAPE_PART(layer, shape, tiling), &tiling);
    layer_columns(layer, SHAPE_PART(layer, shape, tiling), match, &tiling);
    int64_t scratch =
        layer_windows(layer, SHAPE_PART(layer, shape, windows), &product, &windows, band);
    SHAPE_SET(layer, shape, is_staged, image_is_padded(&product.image));
    SHAPE_SET(layer, shape, terms, terms);

    layer_operand(layer, "input", input);
    layer_words(layer, match, &product, &tiling, DTYPE_INT8, terms, windows.words);
    layer_requantize_arguments(layer, SHAPE_PART(layer, shape, requantize), match, &product,
                               &tiling, DTYPE_UINT8);
    layer_scratch(layer, scratch);
}

static Packing *amx_packing(const Match *match)
{
    if (match->anchor->in[1]->type.dtype != DTYPE_INT8)
        return NULL;
    Product product = product_actual(match->cx, match->anchor);
    Band band;
    Packing *packing =
        packing_in_panels(match, amx_tiling(match, &product, &band).panel * AMX_ROWS, 4);
    packing->type.dims[1] = words_of(&product);
    return packing;
}

const Kernel kernel_amx_i8 = {
    .name = "amx_i8",
    .accepts = amx_accepts,
    .match = amx_match,
    .build = amx_build,
    .packing = amx_packing,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
