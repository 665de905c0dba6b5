/* 8-bit convolutions and matrix products with constant weights. */
#include "shapes/riscv/blocks.h"
#include "target/c/cortex_m/narrowing.h"
#include "target/c/cortex_m/window.h"
#include "target/c/riscv/kernels.h"

/* The costs are instructions, as measured. */
typedef struct {
    const char *file;
    int64_t panel, least_panel; /* in filters; only the last panel may be narrower */
    double tiled_cost, lone_cost, result_cost, staging_cost;
} Design;

static const Design scalar = {
    "riscv/convolution_scalar.h", PANEL_FILTERS, PANEL_FILTERS, 2.6, 3.5, 24, 2};
static const Design vector = {"riscv/convolution_vector.h", BLOCK_LANES, 1, 0.2, 0.37, 2.5, 1};

enum { CALL_COST = 150 };

static bool accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    Product product;
    return window_product_of(node, &product) && product.filters.groups == 1 &&
           dtype_is_8_bit(node->in[0]->type.dtype) && weight_terms(node, INT8_MIN) <= MAX_TERMS;
}

static FilterLanes lanes_of(const Match *match, const Sums *sums, const Design *design)
{
    int64_t count = round_up(sums->product.filters.count, design->least_panel);
    int64_t *filters = NEW_ARRAY(match->cx, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        filters[i] = i < sums->product.filters.count ? i : -1;
    int64_t signed_zero = sums->zero - dtype_range(match->anchor->in[0]->type.dtype).low + INT8_MIN;
    return (FilterLanes){.count = count,
                         .filters = filters,
                         .bias_filters = filters,
                         .zero = signed_zero,
                         .bias_factor = 1};
}

/* As [panel][depth][filter]. */
static void pack_weights(int8_t *packed, const Sums *sums, int64_t lanes, int64_t panel,
                         int64_t depth)
{
    for (int64_t first = 0; first < lanes; first += panel)
        for (int64_t k = 0; k < depth; k++)
            for (int64_t filter = first; filter < smaller(first + panel, lanes); filter++)
                *packed++ = sums_weight(sums, filter, k);
}

static void estimate_cost(LayerBuilder *layer, const Sums *sums, const Design *design,
                          int64_t depth, bool is_staged)
{
    const Image *image = &sums->product.image;
    int64_t pixels = image_rows(image) * image->x.out;
    double filters = (double)round_up(sums->product.filters.count, design->panel);
    double products = filters * (double)depth;
    double pixel = products * (pixels < TILE_PIXELS ? design->lone_cost : design->tiled_cost) +
                   filters * design->result_cost +
                   (is_staged ? (double)depth * design->staging_cost : 0);
    /* The pixels that fill no tile go one by one. */
    double ragged =
        (double)(image->x.out % TILE_PIXELS) * products * (design->lone_cost - design->tiled_cost);
    layer_cost(layer, (int64_t)(pixel * (double)pixels) + CALL_COST, (int64_t)ragged + CALL_COST);
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Design *design = riscv_has_vectors(match->options->target) ? &vector : &scalar;
    const Node *input = match->anchor->in[0];
    Sums sums = sums_of(match, CORE_PORTABLE, 1, INT8_MIN);
    const Image *image = &sums.product.image;
    int64_t depth = round_up(sums.terms * image_taps(image) * image->channels, TILE_DEPTH);
    FilterLanes lanes = lanes_of(match, &sums, design);

    const WindowShape *shape = LAYER_CALL(layer, design->file, "convolution_riscv", WindowShape);
    Image actual = window_actual_image(match->cx, match->anchor);
    layer_window(layer, shape, &actual, input);
    SHAPE_SET(layer, shape, depth, depth);
    pack_weights(layer_constant(layer, "weights", USE_WEIGHTS, DTYPE_INT8, lanes.count * depth),
                 &sums, lanes.count, design->panel, depth);
    SHAPE_SET(layer, shape, terms, sums.terms);
    layer_sums(layer, shape, match, &sums, CORE_PORTABLE, lanes);

    bool is_pointwise =
        input->type.dtype == DTYPE_INT8 && sums.terms == 1 && image_is_pointwise(image);
    bool is_staged = !is_pointwise || image->channels < depth;
    int64_t staged_pixels = image_rows(image) * image->x.out < TILE_PIXELS ? 1 : TILE_PIXELS;
    SHAPE_SET(layer, shape, method.is_pointwise, is_pointwise);
    layer_window_result(layer, image, is_staged ? staged_pixels * depth : 0,
                        SHAPE_INTEGER(shape, output_rows));
    estimate_cost(layer, &sums, design, depth, is_staged);
}

const Kernel riscv_convolution_i8 = {
    .name = "convolution_i8",
    .accepts = accepts,
    .match = match_product_narrowing,
    .build = build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
