/* Products of two int8 activations, as in attention. */
#include "shapes/cortex_m/matmul.h"
#include "op/integer_product.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/narrowing.h"
#include "target/c/cortex_m/window.h"
#include "target/c/kernels/matrices.h"

/* Fewer rows would not repay packing the right operand, and deeper sums could pass 30 bits. */
enum { LEAST_ROWS = 4, MOST_DEPTH = 1 << 14, PACKING_COST = 6 };
enum { MOST_STRIDED_AXES = 4 };

static const double product_costs[] = {[CORE_PORTABLE] = 5, [CORE_DSP] = 1.3, [CORE_HELIUM] = 0.5};

typedef struct {
    Operand left, right;
    int64_t right_zero;
    const Node *requantize;
} Details;

/* The bytes of the right operand, or NULL. An importer may have transposed it after it took off the
 * zero point, and strides can follow that where there are at most two batch axes. */
static const Node *right_bytes(const Node *matmul, int64_t *zero)
{
    Node *centred = matmul->in[1];
    const Node *stored = operand_through_views(NULL, centred).stored;
    while (matmul->type.rank <= MOST_STRIDED_AXES && centred != stored)
        centred = centred->in[0];
    return centred_bytes(centred, zero);
}

static bool accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    int64_t zero;
    if (!matrices_are_walkable(node) || node->in[0]->type.dtype != DTYPE_INT8)
        return false;
    const Node *right = right_bytes(node, &zero);
    return right && right->type.dtype == DTYPE_INT8 && type_dim(node->type, -2) >= LEAST_ROWS &&
           type_dim(node->type, -1) >= PANEL_COLUMNS &&
           type_dim(node->in[0]->type, -1) <= MOST_DEPTH;
}

static void match_matrices(Match *match)
{
    Details *details = NEW(match->cx, Details);
    match->details = details;
    details->left = match_matrix(match, 0, match->anchor->in[0]);
    const Node *node = match->anchor, *bytes = right_bytes(node, &details->right_zero);
    details->right = node->type.rank <= MOST_STRIDED_AXES
                         ? operand_through_views(match->cx, node->in[1])
                         : operand_stored(match->cx, bytes);
    details->right.stored = bytes;
    match_read(match, bytes);
    const Node *next = next_narrowing(match);
    if (next && has_one_scale(next)) {
        details->requantize = next;
        match_take(match, next);
    }
}

/* Passes the scales too. */
static void layer_narrowing_form(LayerBuilder *layer, const MatmulShape *shape, const Match *match)
{
    const Node *requantize = ((const Details *)match->details)->requantize;
    Rounding rounding = general_rounding(requantize);
    bool may_be_quick = core_of(match) != CORE_PORTABLE && rounding == ROUND_TWICE &&
                        requantize->type.dtype == DTYPE_INT8;
    int right = may_be_quick ? -channel_scale(requantize, 0).shift : 0;
    const char *const forms[] = {"narrow_panel_generally", "narrow_panel_quickly"};
    Choice form = layer_choice(layer, right > 0 && right <= MAX_DSP_SHIFT, 1 + may_be_quick);
    SHAPE_SET_SYMBOL(layer, shape, narrow, choice_symbol(layer, form, forms));
    layer_narrowing_to(layer, SHAPE_PART(layer, shape, to), rounding,
                       requantize ? narrowing_of(requantize) : NULL, match->result);
    int32_t *scales =
        layer_constant(layer, "scales", USE_SCALE, DTYPE_INT32, requantize ? 2 * PANEL_COLUMNS : 0);
    for (int64_t i = 0; requantize && i < PANEL_COLUMNS; i++)
        put_general_scale(scales + 2 * i, requantize, 0);
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Details *details = match->details;
    const Node *node = match->anchor;
    Core core = core_of(match);
    int64_t depth = type_dim(node->in[0]->type, -1), columns = type_dim(node->type, -1);
    int64_t rows = type_span(node->type, 0, node->type.rank - 1);
    const MatmulShape *shape =
        LAYER_CALL(layer, core_file(match->cx, "matmul", core), "matmul_panels", MatmulShape);
    layer_rows(layer, rows, rows);
    layer_matrix(layer, SHAPE_PART(layer, shape, left), match, 0, details->left);
    layer_matrix(layer, SHAPE_PART(layer, shape, right), match, 1, details->right);
    SHAPE_SET(layer, shape, inner_batch, matrices_inner_batch(node));
    SHAPE_SET(layer, shape, rows, type_dim(node->type, -2));
    SHAPE_SET(layer, shape, depth, depth);
    SHAPE_SET(layer, shape, columns, columns);
    SHAPE_SET_REPLACEABLE(layer, shape, left_zero, product_input_zero(node));
    SHAPE_SET_REPLACEABLE(layer, shape, right_zero, details->right_zero);
    layer_narrowing_form(layer, shape, match);
    layer_result(layer);
    layer_scratch(layer, PANEL_COLUMNS * (PANEL_ROWS * (int64_t)sizeof(int32_t) +
                                          round_up(depth, PANEL_STEP) * (int64_t)sizeof(int16_t)));
    layer_cost(layer, (int64_t)((double)node->op->macs(node) * product_costs[core]),
               depth * columns * PACKING_COST);
}

const Kernel cortex_matmul_i8 = {
    .name = "matmul_i8",
    .accepts = accepts,
    .match = match_matrices,
    .build = build,
    .takes_epilogue = true,
    .writes_strided = true,
};
