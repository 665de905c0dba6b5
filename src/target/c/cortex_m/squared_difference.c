/* The squared distances of int8 rows from their centres, as in a layer norm. The anchor is the last
 * requantisation, and the kernel reads the rows' bytes and the rescaled centres. */
#include "shapes/cortex_m/squared_difference.h"
#include "graph/leaf.h"
#include "op/map.h"
#include "target/c/cortex_m/centred.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/narrowing.h"
#include "target/c/cortex_m/window.h"

enum { LEAST_WIDTH = 8, ROW_COST = 35, CALL_COST = 20 };

/* rescale((bytes - zero) << DISTANCE_HEADROOM) */
typedef struct {
    const Node *bytes;
    int64_t zero;
    FixedScale scale;
} Term;

typedef struct {
    Term rows;
    const Node *centres;
} Distances;

static bool is_one_rescale(const Node *node)
{
    if (node->op != &op_requantize || requantize_is_float(node) || !has_one_scale(node))
        return false;
    FixedScale scale = channel_scale(node, 0);
    return scale.multiplier >= 0 && scale.shift <= 0 && scale.shift >= -31;
}

/* A scale of a half at most keeps the difference of two terms within 15 bits. */
static bool term_of(const Node *node, Term *term)
{
    node = under_reshapes(node);
    if (!is_one_rescale(node) || narrowing_of(node)->zero != 0 ||
        narrowing_of(node)->low != INT32_MIN || narrowing_of(node)->high != INT32_MAX)
        return false;
    const Node *raised = under_reshapes(node->in[0]);
    if (!map_is(raised, SCALAR_MULTIPLY) || !constant_equals(raised->in[1], 1 << DISTANCE_HEADROOM))
        return false;
    term->scale = channel_scale(node, 0);
    term->bytes = bytes_under(raised->in[0], &term->zero);
    return term->bytes && fixed_real(term->scale) <= 0.5 &&
           type_count(term->bytes->type) == type_count(node->type);
}

static bool distances_of(const Node *node, Distances *found)
{
    Type result = node->type;
    if (!is_one_rescale(node) || result.dtype != DTYPE_INT8 || !result.rank ||
        !type_count(result) || !map_is(node->in[0], SCALAR_MULTIPLY) ||
        node->in[0]->in[0] != node->in[0]->in[1])
        return false;
    const Node *difference = node->in[0]->in[0];
    if (!map_is(difference, SCALAR_SUBTRACT))
        return false;
    Term centre;
    found->centres = difference->in[1];
    return type_same_shape(difference->in[0]->type, result) &&
           type_same_shape(found->centres->type, type_with_dim(result, -1, 1)) &&
           term_of(difference->in[0], &found->rows) && term_of(found->centres, &centre);
}

static bool accepts(const PlanOptions *options, const Node *node)
{
    Distances distances;
    return core_for(options) != CORE_PORTABLE && distances_of(node, &distances) &&
           type_dim(node->type, -1) >= LEAST_WIDTH;
}

static void match_distances(Match *match)
{
    Distances *distances = NEW(match->cx, Distances);
    match->details = distances;
    distances_of(match->anchor, distances);
    match_read(match, distances->rows.bytes);
    match_read(match, distances->centres);
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Distances *distances = match->details;
    const Node *node = match->anchor;
    int64_t rows = type_count(distances->centres->type);
    const DistanceShape *shape =
        LAYER_CALL(layer, "cortex_m/squared_difference.h", "square_rows", DistanceShape);
    SHAPE_SET(layer, shape, width, type_dim(node->type, -1));
    SHAPE_SET_REPLACEABLE(layer, shape, zero, distances->rows.zero);
    SHAPE_SET_REPLACEABLE(layer, shape, multiplier, distances->rows.scale.multiplier);
    SHAPE_SET_REPLACEABLE(layer, shape, shift, distances->rows.scale.shift);
    SHAPE_SET_REPLACEABLE(layer, shape, square_multiplier, channel_scale(node, 0).multiplier);
    SHAPE_SET_REPLACEABLE(layer, shape, square_shift, channel_scale(node, 0).shift);
    layer_narrowing_to(layer, SHAPE_PART(layer, shape, to), ROUND_TWICE, narrowing_of(node), node);
    layer_rows(layer, rows, rows);
    layer_overwritable_operand(layer, "input", distances->rows.bytes);
    layer_operand(layer, "centres", distances->centres);
    layer_result(layer);
    int64_t each = core_of(match) == CORE_HELIUM ? 4 : 10;
    layer_cost(layer, type_count(node->type) * each + rows * ROW_COST, CALL_COST);
}

const Kernel cortex_squared_difference_i8 = {
    .name = "squared_difference_i8",
    .accepts = accepts,
    .match = match_distances,
    .build = build,
};
