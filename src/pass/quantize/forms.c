/* Chooses which units become int8. A product always does. Anything else does only between int8
 * tensors, since rounding it between floats would lose precision and gain nothing. */
#include <math.h>

#include "op/branch.h"
#include "op/product.h"
#include "op/script.h"
#include "pass/quantize/quantizer.h"

enum {
    PROBES = 1024,
    STEEPEST = 12, /* steps of a table's result for one step of its operand */
};

static double probe(Interval domain, int at, int count)
{
    return domain.low + (domain.high - domain.low) * at / count;
}

/* Leaves out the ends where a function has stopped changing, as hard-swish has below -3. */
static Interval changing_part(const Unit *unit, Interval domain, Interval results)
{
    double tolerance = (results.high - results.low) / PROBES;
    double left = unit_function_at(unit, domain.low), right = unit_function_at(unit, domain.high);
    int first = 0, last = PROBES;
    while (first < last &&
           fabs(unit_function_at(unit, probe(domain, first + 1, PROBES)) - left) <= tolerance)
        first++;
    while (last > first &&
           fabs(unit_function_at(unit, probe(domain, last - 1, PROBES)) - right) <= tolerance)
        last--;
    return (Interval){fmin(probe(domain, first, PROBES), 0), fmax(probe(domain, last, PROBES), 0)};
}

/* Roots, logarithms and reciprocals change too fast near 0 for a table. */
static bool fits_table(const Quantizer *q, Unit *unit)
{
    Interval results = quantize_range_of(q, unit->last);
    unit->domain = changing_part(unit, quantize_range_of(q, unit->operands[0]), results);
    Quantization from = quantization_for(unit->domain);
    double most = STEEPEST * quantization_for(results).scale, before = 0;
    for (int64_t stored = INT8_MIN; stored <= INT8_MAX; stored++) {
        double value = unit_function_at(unit, from.scale * (double)(stored - from.zero_point));
        if (stored > INT8_MIN && !(fabs(value - before) <= most))
            return false;
        before = value;
    }
    return true;
}

static bool is_finite(const Quantizer *q, const Node *node)
{
    if (!constant_of(node))
        return !q->observed[node->id].not_finite;
    Interval range = quantize_range_of(q, node);
    return isfinite(range.low) && isfinite(range.high);
}

static bool is_all_finite(const Quantizer *q, const Unit *unit)
{
    for (int i = 0; i < unit->operand_count; i++)
        if (!is_finite(q, unit->operands[i]))
            return false;
    /* A clamp would hide an infinity that a division made. */
    int64_t channels = unit->factors && unit->last->type.rank ? unit_channels(unit) : 0;
    for (int64_t i = 0; i < channels; i++)
        if (!isfinite(unit->factors[i]) || !isfinite(unit->offsets[i]))
            return false;
    return is_finite(q, unit->last) &&
           (unit->kind != UNIT_PRODUCT || is_finite(q, unit->first->in[1]));
}

/* A mask puts some scores so far down that no step would be left for the others. */
static bool applies_mask(const Quantizer *q, const Unit *unit)
{
    const double masked = -1e4;
    int64_t channels = unit->factors && unit->last->type.rank ? unit_channels(unit) : 0;
    bool found = false;
    for (int64_t i = 0; i < channels; i++)
        found |= unit->offsets[i] <= masked;
    for (int i = 0; i < unit->operand_count; i++)
        found |=
            constant_of(unit->operands[i]) && quantize_range_of(q, unit->operands[i]).low <= masked;
    return found && quantize_range_of(q, unit->last).low <= masked / 2;
}

static bool is_seen(const Quantizer *q, const Node *node)
{
    return node->type.dtype != DTYPE_FLOAT32 || constant_of(node) || q->observed[node->id].is_seen;
}

static const char *own_obstacle(const Quantizer *q, const Unit *unit)
{
    const Node *node = unit->last;
    if (unit->kept)
        return "it is kept in float";
    if (node->op == &op_side || node->op == &op_branch_result)
        return "a branch gives floats";
    if (is_in_loop(node) || node->op->kind == KIND_CONTROL)
        return node->op == &op_script || node->op == &op_script_result ? "it is a loop script"
                                                                       : "it is in a loop";
    if (unit->kind == UNIT_OTHER && is_product(node))
        return "its second operand is not one constant matrix or filter";
    if (unit->kind == UNIT_OTHER)
        return "it has no int8 form";
    if (!is_seen(q, unit->kind == UNIT_SEARCH ? unit->operands[0] : node))
        return "no calibration sample reaches it";
    if (!is_all_finite(q, unit))
        return "its values are not all finite";
    return applies_mask(q, unit) ? "it applies a mask" : NULL;
}

static bool only_moves(const Unit *unit)
{
    return (unit->kind == UNIT_SELECTION || unit->kind == UNIT_CLAMP) && unit->operand_count == 1;
}

const char *operator_key(Context *cx, const Node *node)
{
    const Origin *origin = node->origin;
    return origin && origin->operator_name ? format(cx, "%d %s", origin->sequence, origin->name)
                                           : NULL;
}

/* From the outputs back: whether any reader would take each tensor as int8. `spoiled` gathers the
 * source operators that must stay float in part. */
static void find_obstacles(Quantizer *q, Table *spoiled)
{
    bool *wanted = NEW_ARRAY(q->cx, bool, q->source->nodes.count);
    for (int i = 0; i < q->source->outputs.count; i++)
        wanted[q->source->outputs.items[i].node->id] = true;
    for (int id = q->source->nodes.count - 1; id >= 0; id--) {
        Unit *unit = &q->units[id];
        if (!q->live[id] || unit->kind == UNIT_INSIDE || !unit->last->input_count)
            continue;
        bool is_real = unit->last->type.dtype == DTYPE_FLOAT32;
        bool wants =
            unit->kind == UNIT_PRODUCT || unit->kind == UNIT_SEARCH || (wanted[id] && is_real);
        unit->obstacle = own_obstacle(q, unit);
        if (!unit->obstacle && unit->kind == UNIT_FUNCTION && wants && !fits_table(q, unit))
            unit->obstacle = "it is too steep for a table";
        const char *key = operator_key(q->cx, unit->first);
        if (unit->obstacle && is_real && key)
            table_put_named(q->cx, spoiled, key, (void *)unit->obstacle);
        if (!unit->obstacle && key && unit->kind != UNIT_PRODUCT && !only_moves(unit))
            unit->obstacle = table_get_named(spoiled, key);
        if (!unit->obstacle && !wants && !only_moves(unit))
            unit->obstacle = "only float operators read it";
        /* Keeping one layer in float does not take those before it along. */
        for (int i = 0; i < unit->operand_count; i++)
            wanted[unit->operands[i]->id] |= unit->kept || (wants && !unit->obstacle);
    }
}

static Form operand_form(const Quantizer *q, const Unit *unit)
{
    Form form = FORM_EITHER;
    for (int i = 0; i < unit->operand_count; i++) {
        Form own = q->units[unit->operands[i]->id].form;
        if (own == FORM_BYTES)
            return own;
        form = own == FORM_FLOAT ? own : form;
    }
    return form;
}

static Form unit_form(const Quantizer *q, Unit *unit)
{
    Form operands = operand_form(q, unit);
    if (unit->kind == UNIT_PRODUCT || operands == FORM_BYTES)
        return FORM_BYTES;
    if (operands == FORM_EITHER && unit->kind == UNIT_SELECTION)
        return FORM_EITHER;
    /* An input is best normalised before it is rounded, in the loop that converts it anyway. */
    bool prepares = unit->kind == UNIT_AFFINE || unit->kind == UNIT_FUNCTION ||
                    unit->kind == UNIT_CLAMP || unit->kind == UNIT_SEARCH;
    if (operands == FORM_EITHER && !prepares)
        return FORM_BYTES;
    unit->obstacle = "its input is float";
    return FORM_FLOAT;
}

static Form leaf_form(const Quantizer *q, const Node *node)
{
    if (node->type.dtype != DTYPE_FLOAT32 || is_in_loop(node))
        return FORM_FLOAT;
    if (node->op == &op_input)
        return q->integer_edges ? FORM_BYTES : FORM_EITHER;
    return constant_of(node) ? FORM_EITHER : FORM_FLOAT;
}

/* Keras gives an embedding its indices as floats, and rounding those would pick other rows. */
static void refuse_rounded_indices(const Quantizer *q, const Node *node)
{
    if (!map_is(node, SCALAR_CAST) || dtype_is_float(node->type.dtype) ||
        node->type.dtype == DTYPE_BOOL)
        return;
    const Node *source = node->in[0];
    while (source->op->view)
        source = source->in[0];
    if (source->op == &op_input && source->type.dtype == DTYPE_FLOAT32)
        fail_at(q->cx, source->origin,
                "it holds whole numbers, which --io int8 would round\n"
                "  help: leave --io int8 out, or export this input as an integer");
}

void quantize_choose_forms(Quantizer *q)
{
    for (int id = 0; q->integer_edges && id < q->source->nodes.count; id++)
        if (q->live[id])
            refuse_rounded_indices(q, q->source->nodes.items[id]);
    /* The second time, the other parts of those operators stay float too. */
    Table spoiled = {0};
    find_obstacles(q, &spoiled);
    find_obstacles(q, &spoiled);
    for (int id = 0; id < q->source->nodes.count; id++) {
        Unit *unit = &q->units[id];
        if (!q->live[id] || unit->kind == UNIT_INSIDE || unit->obstacle)
            continue;
        unit->form = unit->last->input_count ? unit_form(q, unit) : leaf_form(q, unit->last);
    }
}
