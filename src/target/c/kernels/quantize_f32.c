/* Dynamic quantisation. With a constant scale, generated loops fuse it with the work before. Here
 * the input is in memory anyway, since the scale was found from all of it. */
#include "shapes/quantize_f32.h"
#include "op/map.h"
#include "target/c/isa.h"
#include "target/c/kernels/kernels.h"

typedef struct {
    const Node *input, *scale, *zero;
} Operands;

static const Node *behind_repeats(const Node *node)
{
    while (node->op->view && type_count(node->in[0]->type) == 1)
        node = node->in[0];
    return node;
}

static bool is_found_scalar(const Node *node, DType dtype)
{
    return node->type.dtype == dtype && type_count(node->type) == 1 && !node->varies &&
           !constant_of(node);
}

/* uint8(round(input / scale) + float(zero)) */
static bool find_operands(const Node *node, Operands *found)
{
    if (!map_is(node, SCALAR_CAST) || node->type.dtype != DTYPE_UINT8 ||
        !map_is(node->in[0], SCALAR_ADD))
        return false;
    const Node *steps = node->in[0]->in[0], *zero = behind_repeats(node->in[0]->in[1]);
    if (!map_is(steps, SCALAR_ROUND_EVEN) || !map_is(steps->in[0], SCALAR_DIVIDE) ||
        !map_is(zero, SCALAR_CAST))
        return false;
    *found = (Operands){steps->in[0]->in[0], behind_repeats(steps->in[0]->in[1]),
                        behind_repeats(zero->in[0])};
    return is_found_scalar(found->scale, DTYPE_FLOAT32) &&
           is_found_scalar(found->zero, DTYPE_UINT8) &&
           type_same_shape(found->input->type, node->type);
}

static bool quantize_accepts(const PlanOptions *options, const Node *node)
{
    return find_operands(node, &(Operands){0}) && node->type.rank &&
           size_bound(type_dim(node->type, -1)) >= isa_of(options->target)->lanes;
}

static void quantize_match(Match *match)
{
    Operands *operands = match->details = NEW(match->cx, Operands);
    (void)find_operands(match->anchor, operands);
    match_read(match, operands->input);
    match_read(match, operands->scale);
    match_read(match, operands->zero);
}

static void quantize_build(LayerBuilder *layer, const Match *match)
{
    const Operands *operands = match->details;
    Type type = match->anchor->type;
    Size rows = type_extent(match->cx, type, 0, type.rank - 1);
    const QuantizeF32 *shape =
        LAYER_CALL(layer, "kernels/quantize_f32.h", "quantize_f32", QuantizeF32);
    SHAPE_SET(layer, shape, width, type_dim(type, -1));
    layer_rows(layer, rows, rows);
    layer_operand(layer, "input", operands->input);
    layer_operand(layer, "scale", operands->scale);
    layer_operand(layer, "zero", operands->zero);
    layer_result(layer);
}

const Kernel kernel_quantize_f32 = {
    .name = "quantize_f32",
    .accepts = quantize_accepts,
    .match = quantize_match,
    .build = quantize_build,
    .any_size = true,
};
