/* Concatenation and padding. */
#include "op/join.h"

#include "import/tflite/fixed_math.h"
#include "import/tflite/lookup.h"
#include "import/tflite/rows.h"

/* The reference converts an 8-bit part of another scale in float32, which a table can hold. */
static Node *on_output_scale(const Step *step, int position)
{
    Graph *g = step->g;
    Node *x = step_input(step, position);
    if (!step_is_quantized(step, position) || dtype_size(x->type.dtype) != 1)
        return x;
    Affine from = step_input_affine(step, position), to = step_output_affine(step);
    /* Only unsigned parts may differ from the whole, so those are equal to it by chance. */
    bool may_differ = g->cx->replaces_weights && x->type.dtype == DTYPE_UINT8;
    if (from.scale == to.scale && from.zero == to.zero && !may_differ)
        return x;
    float ratio = from.scale * (1 / to.scale);
    Node *table = build_cast(g, build_lookup_domain(g, x->type.dtype), DTYPE_FLOAT32);
    table = build_with(g, SCALAR_MULTIPLY, table, ratio);
    table = build_with(g, SCALAR_ADD, table, (float)-from.zero * ratio);
    table = build_cast(g, build_unary(g, SCALAR_ROUND_AWAY, table), DTYPE_INT32);
    return build_lookup(g, x, build_narrow(g, table, step_narrowing(step, FUSED_NONE)));
}

static Node *convert_concatenation(Step *step)
{
    enum { AXIS, ACTIVATION };
    if (step_option_byte(step, ACTIVATION) != FUSED_NONE)
        step_refuse_option(step, "a fused activation");
    int axis = (int)step_option_int(step, AXIS), count = step->source->inputs.count;
    Node *rejoined = axis == 0 ? rows_rejoin(step) : NULL;
    if (rejoined)
        return rejoined;
    Node **parts = NEW_ARRAY(step->g->cx, Node *, count);
    for (int i = 0; i < count; i++) {
        parts[i] = on_output_scale(step, i);
        if (parts[i]->type.rank == 0)
            parts[i] = build_unsqueeze(step->g, parts[i], 0);
    }
    return build_concat(step->g, parts, count, axis);
}

static Node *convert_pack(Step *step)
{
    int axis = (int)step_option_int(step, 1), count = step->source->inputs.count;
    Node **parts = NEW_ARRAY(step->g->cx, Node *, count);
    for (int i = 0; i < count; i++)
        parts[i] = build_unsqueeze(step->g, on_output_scale(step, i), axis);
    return build_concat(step->g, parts, count, axis);
}

static Padding read_padding(const Step *step)
{
    int rank = step_input(step, 0)->type.rank;
    KnownIntegers amounts = step_exact_sizes(step, 1, 2 * rank, "the padding");
    Padding padding = {0};
    for (int i = 0; i < amounts.count; i++) {
        graph_require_at_most(step->g, 0, amounts.values[i], "the padding is negative");
        (i % 2 ? padding.after : padding.before)[i / 2] = amounts.values[i];
    }
    return padding;
}

static Node *convert_pad(Step *step)
{
    Padding padding = read_padding(step);
    Node *value = step_has_input(step, 2) ? step_input(step, 2) : step_input_zero(step, 0);
    return build_pad(step->g, step_input(step, 0), padding, value);
}

static Node *convert_mirror_pad(Step *step)
{
    Context *cx = step->g->cx;
    int mode = step_option_byte(step, 0);
    if (mode > 1)
        step_refuse_option(step, "a mode other than REFLECT or SYMMETRIC");
    Padding padding = read_padding(step);
    Node *x = step_input(step, 0);
    for (int axis = 0; axis < x->type.rank; axis++)
        graph_require_at_most(
            step->g, size_maximum(cx, padding.before[axis], padding.after[axis]),
            x->type.dims[axis],
            format(cx, "the padding of axis %d is more than there is to mirror", axis));
    return build_pad_border(step->g, x, padding, mode ? BORDER_SYMMETRIC : BORDER_REFLECT);
}

enum {
    OPTIONS_CONCATENATION = OPTIONS(10, 2),
    OPTIONS_PACK = OPTIONS(59, 2),
    OPTIONS_MIRROR_PAD = OPTIONS(77, 1),
};

const Builtin tflite_joins[] = {
    {"CONCATENATION", convert_concatenation, 0, OPTIONS_CONCATENATION, .any_size = true},
    {"PACK", convert_pack, 0, OPTIONS_PACK, .any_size = true},
    {"PAD", convert_pad, 0, NO_OPTIONS, .any_size = true},
    {"PADV2", convert_pad, 0, NO_OPTIONS, .any_size = true},
    {"MIRROR_PAD", convert_mirror_pad, 0, OPTIONS_MIRROR_PAD, .any_size = true},
    {0},
};
