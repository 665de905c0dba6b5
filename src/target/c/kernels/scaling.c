#include "target/c/kernels/scaling.h"

#include <math.h>

#include "op/map.h"

/* The operand that `next` combines `value` with by `op`, if all pixels share it; or NULL. */
static const Node *shared_operand(const Node *value, const Node *next, ScalarOp op)
{
    if (!next || !map_is(next, op) || (op == SCALAR_SUBTRACT && next->in[0] != value))
        return NULL;
    const Node *other = next->in[next->in[0] == value];
    bool is_by_channel = type_span(other->type, 0, other->type.rank - 1) == 1 && other->type.rank &&
                         type_dim(other->type, -1) == type_dim(value->type, -1);
    return other != value && (is_by_channel || type_count(other->type) == 1) ? other : NULL;
}

/* What would come next if the match had come as far as `node`. */
static const Node *next_after(const Match *match, const Node *node)
{
    Match further = *match;
    further.result = node;
    return match_next(&further);
}

static const Node *take_shared(Match *match, ScalarOp op)
{
    const Node *next = match_next(match), *operand = shared_operand(match->result, next, op);
    if (operand) {
        match_take(match, next);
        match_read(match, operand);
    }
    return operand;
}

static bool scaling_comes_next(const Match *match)
{
    const Node *cast = match_next(match);
    if (shared_operand(match->result, cast, SCALAR_SUBTRACT))
        cast = next_after(match, cast);
    return cast && map_is(cast, SCALAR_CAST) && cast->type.dtype == DTYPE_FLOAT32 &&
           shared_operand(cast, next_after(match, cast), SCALAR_MULTIPLY);
}

const Scaling *match_scaling(Match *match)
{
    if (match->result->type.dtype != DTYPE_INT32 || !scaling_comes_next(match))
        return NULL;
    Scaling *scaling = NEW(match->cx, Scaling);
    scaling->offsets = take_shared(match, SCALAR_SUBTRACT);
    match_take(match, match_next(match));
    scaling->factors = take_shared(match, SCALAR_MULTIPLY);
    scaling->addends = take_shared(match, SCALAR_ADD);
    scaling->finish = (Finish){.low = -INFINITY, .high = INFINITY};
    match_after_bias(match, &scaling->finish);
    return scaling;
}

static const char *kind_of(const Node *values)
{
    static const char *const names[] = {SHAPE_SYMBOL(VALUES_NONE), SHAPE_SYMBOL(VALUES_ONE),
                                        SHAPE_SYMBOL(VALUES_BY_CHANNEL)};
    if (!values)
        return names[VALUES_NONE];
    return names[type_count(values->type) == 1 ? VALUES_ONE : VALUES_BY_CHANNEL];
}

void layer_scaling(LayerBuilder *layer, const ScaledI8 *shape, const Match *match,
                   const Scaling *scaling)
{
    SHAPE_SET_SYMBOL(layer, shape, offsets, kind_of(scaling->offsets));
    SHAPE_SET_SYMBOL(layer, shape, factors, kind_of(scaling->factors));
    SHAPE_SET_SYMBOL(layer, shape, addends, kind_of(scaling->addends));
    layer_finish_as(layer, SHAPE_PART(layer, shape, finish), match, &scaling->finish);
    layer_operand(layer, "offsets", scaling->offsets);
    layer_operand(layer, "factors", scaling->factors);
    layer_operand(layer, "addends", scaling->addends);
    layer_overwritable_operand(layer, "residual", scaling->finish.residual);
    layer_result(layer);
}
