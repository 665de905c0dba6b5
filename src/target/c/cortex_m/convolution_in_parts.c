/* 8-bit convolutions that are grouped or transposed, or that have a depth multiplier. */
#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/parts.h"

static bool accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    return has_parts(node) && dtype_is_8_bit(node->in[0]->type.dtype) &&
           weight_terms(node, INT8_MIN) <= MAX_TERMS;
}

static void pack_parts(int8_t *packed, const Parts *parts, const Sums *sums, Core core)
{
    int64_t lanes = parts->groups * parts->lanes;
    for (int64_t i = 0; i < parts->phase_count; i++) {
        int64_t depth = parts->phases[i].depth;
        pack_filters(packed, sums, core, (Range){i * lanes, (i + 1) * lanes - 1}, depth);
        packed += lanes * depth;
    }
}

static void build(LayerBuilder *layer, const Match *match)
{
    Context *cx = match->cx;
    Core core = core_of(match);
    const Tile *tile = tile_of(core);
    Parts parts = parts_of(match, tile);
    Sums sums = sums_for_tiles(
        sums_of_parts(match, core, tile->filters, parts.product, parts.channels, parts.filters),
        core);
    PartsCall call = layer_parts(layer, match, &parts, core_file(cx, "convolution", core),
                                 core_function(cx, "convolution", core), 1);
    pack_parts(call.weights, &parts, &sums, core);
    Choice form = layer_sums(layer, call.window, match, &sums, core, tile_lanes(match, &sums));
    layer_part_tables(layer, call, &parts, form, (LaneWords){1, 2},
                      core == CORE_HELIUM ? (LaneWords){3, 0} : (LaneWords){1, 3});
    Image image = image_at_bounds(&parts.image);
    layer_parts_result(layer, call, &parts,
                       layer_staging(layer, call.window, match, &sums, form, &image, parts.depth));
}

const Kernel cortex_convolution_in_parts = {
    .name = "convolution_i8",
    .accepts = accepts,
    .match = match_product_narrowing,
    .build = build,
    .takes_epilogue = true,
    .writes_strided = true,
    .any_size = true,
};
