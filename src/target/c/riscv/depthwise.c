/* int8 depthwise convolutions, a block of channels at a time. */
#include "shapes/riscv/blocks.h"
#include "target/c/cortex_m/narrowing.h"
#include "target/c/cortex_m/window.h"
#include "target/c/riscv/kernels.h"

/* The costs are instructions, as measured. */
typedef struct {
    const char *file;
    int64_t block, least_block; /* in channels */
    double tap_cost, result_cost;
} Design;

static const Design scalar = {"riscv/depthwise_scalar.h", SCALAR_CHANNELS, SCALAR_CHANNELS, 5.8,
                              26};
static const Design vector = {"riscv/depthwise_vector.h", BLOCK_LANES, 1, 0.8, 4};

enum { TAP_BYTES = 8, ROW_COST = 400, CALL_COST = 100 };

static const Design *design_for(const PlanOptions *options)
{
    return riscv_has_vectors(options->target) ? &vector : &scalar;
}

static bool accepts(const PlanOptions *options, const Node *node)
{
    Product product;
    return window_product_of(node, &product) && filters_are_depthwise(&product.filters) &&
           product.filters.count >= design_for(options)->least_block &&
           node->in[0]->type.dtype == DTYPE_INT8 && weight_terms(node, INT8_MIN) <= MAX_TERMS;
}

/* The last block moves back to end with the channels. The kernel subtracts the zero point. */
static FilterLanes lanes_of(Context *cx, int64_t channels, int64_t block)
{
    int64_t count = round_up(channels, block);
    int64_t *filters = NEW_ARRAY(cx, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        filters[i] = smaller(i - i % block, channels - block) + i % block;
    return (FilterLanes){
        .count = count, .filters = filters, .bias_filters = filters, .bias_factor = 1};
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Design *design = design_for(match->options);
    Sums sums = sums_of(match, CORE_PORTABLE, 1, INT8_MIN);
    const Image *image = &sums.product.image;
    int64_t channels = sums.product.filters.count, block = smaller(design->block, channels);
    int64_t depth = sums.terms * image_taps(image);
    FilterLanes lanes = lanes_of(match->cx, channels, block);

    const WindowShape *shape = LAYER_CALL(layer, design->file, "depthwise_riscv", WindowShape);
    Image actual = window_actual_image(match->cx, match->anchor);
    layer_window(layer, shape, &actual, match->anchor->in[0]);
    SHAPE_SET(layer, shape, terms, sums.terms);
    SHAPE_SET(layer, shape, depth, depth);
    int8_t *packed = layer_constant(layer, "weights", USE_WEIGHTS, DTYPE_INT8, lanes.count * depth);
    for (int64_t i = 0; i < lanes.count; i++)
        for (int64_t k = 0; k < depth; k++)
            packed[(i / block * depth + k) * block + i % block] =
                sums_weight(&sums, lanes.filters[i], k);
    layer_sums(layer, shape, match, &sums, CORE_PORTABLE, lanes);
    layer_window_result(layer, image, depth * TAP_BYTES, SHAPE_INTEGER(shape, output_rows));

    double each = (double)depth * design->tap_cost + design->result_cost;
    int64_t results = type_count(match->anchor->type);
    layer_cost(layer, (int64_t)(each * (double)results) + image_rows(image) * ROW_COST, CALL_COST);
}

const Kernel riscv_depthwise_i8 = {
    .name = "depthwise_i8",
    .accepts = accepts,
    .match = match_product_narrowing,
    .build = build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
