/* 8-bit convolutions and matrix products with constant weights, whole or in parts. */
#include "shapes/riscv/blocks.h"
#include "target/c/cortex_m/parts.h"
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

static const Design *design_of(const Match *match)
{
    return riscv_has_vectors(match->options->target) ? &vector : &scalar;
}

static bool has_byte_terms(const Node *node)
{
    return dtype_is_8_bit(node->in[0]->type.dtype) && weight_terms(node, INT8_MIN) <= MAX_TERMS;
}

static bool accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    Product product;
    return window_product_of(node, &product) && product.filters.groups == 1 && has_byte_terms(node);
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

/* So many filters from `start` on, as [panel][depth][filter]. */
static void pack_filters_from(int8_t *packed, const Sums *sums, const Design *design, int64_t start,
                              int64_t count, int64_t depth)
{
    int64_t end = start + round_up(count, design->least_panel);
    for (int64_t first = start; first < end; first += design->panel)
        for (int64_t k = 0; k < depth; k++)
            for (int64_t filter = first; filter < smaller(first + design->panel, end); filter++)
                *packed++ = sums_weight(sums, filter, k);
}

/* Sets the method, for an image at its bounds. Returns the scratch that it needs. */
static int64_t layer_windows(LayerBuilder *layer, const WindowShape *shape, const Match *match,
                             const Image *image, int64_t depth)
{
    bool is_pointwise = match->anchor->in[0]->type.dtype == DTYPE_INT8 &&
                        weight_terms(match->anchor, INT8_MIN) == 1 && image_is_pointwise(image);
    SHAPE_SET(layer, shape, method.is_pointwise, is_pointwise);
    if (is_pointwise && image->channels == depth)
        return 0;
    return image_rows(image) * image->x.out < TILE_PIXELS ? depth : TILE_PIXELS * depth;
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
    const Design *design = design_of(match);
    const Node *input = match->anchor->in[0];
    Sums sums = sums_of(match, CORE_PORTABLE, 1, INT8_MIN);
    const Image *image = &sums.product.image;
    int64_t depth = round_up(sums.terms * image_taps(image) * image->channels, TILE_DEPTH);
    FilterLanes lanes = lanes_of(match, &sums, design);

    const WindowShape *shape = LAYER_CALL(layer, design->file, "convolution_riscv", WindowShape);
    Image actual = window_actual_image(match->cx, match->anchor);
    layer_window(layer, shape, &actual, input);
    SHAPE_SET(layer, shape, depth, depth);
    pack_filters_from(
        layer_constant(layer, "weights", USE_WEIGHTS, DTYPE_INT8, lanes.count * depth), &sums,
        design, 0, lanes.count, depth);
    SHAPE_SET(layer, shape, terms, sums.terms);
    layer_sums(layer, shape, match, &sums, CORE_PORTABLE, lanes);
    int64_t scratch = layer_windows(layer, shape, match, image, depth);
    layer_window_result(layer, image, scratch, SHAPE_INTEGER(shape, output_rows));
    estimate_cost(layer, &sums, design, depth, scratch > 0);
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

static bool accepts_parts(const PlanOptions *options, const Node *node)
{
    (void)options;
    return has_parts(node) && has_byte_terms(node);
}

static void pack_parts(int8_t *packed, const Parts *parts, const Sums *sums, const Design *design)
{
    for (int64_t part = 0; part < parts->phase_count * parts->groups; part++) {
        int64_t depth = parts->phases[part / parts->groups].depth;
        pack_filters_from(packed, sums, design, part * parts->lanes, parts->filters, depth);
        packed += parts->lanes * depth;
    }
}

static void build_parts(LayerBuilder *layer, const Match *match)
{
    const Design *design = design_of(match);
    Tile tile = {TILE_PIXELS,         PANEL_FILTERS,
                 TILE_DEPTH,          design->tiled_cost * TILE_PIXELS * PANEL_FILTERS * TILE_DEPTH,
                 design->result_cost, design->staging_cost};
    Parts parts = parts_of(match, &tile);
    Sums sums =
        sums_of_parts(match, CORE_PORTABLE, 1, parts.product, parts.channels, parts.filters);
    PartsCall call = layer_parts(layer, match, &parts, design->file, "convolution_riscv", 1);
    pack_parts(call.weights, &parts, &sums, design);
    Choice form =
        layer_sums(layer, call.window, match, &sums, CORE_PORTABLE, lanes_of(match, &sums, design));
    const LaneWords words = {.bias = 1, .scales = 2};
    layer_part_tables(layer, call, &parts, form, words, words);
    Image image = image_at_bounds(&parts.image);
    layer_parts_result(layer, call, &parts,
                       layer_windows(layer, call.window, match, &image, parts.depth));
}

const Kernel riscv_convolution_in_parts = {
    .name = "convolution_i8",
    .accepts = accepts_parts,
    .match = match_product_narrowing,
    .build = build_parts,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
