#include "target/c/kernels/gate.h"

#include <string.h>

#include "graph/leaf.h"
#include "op/map.h"

enum { TERMS = 4, MAX_PARTS = 16 };

typedef struct {
    double terms[TERMS]; /* by their power of x */
} Cubic;

/* What has been read of a candidate for `factor * x * gate`. */
typedef struct {
    const Node *x;
    const Node *parts[MAX_PARTS];
    int part_count;
    double factor;
    int powers_of_x;
    GateShape gate;
} Spelling;

/* Whether `node` does `op` to values of x's shape. It then counts as a part. */
static bool read_part(Spelling *spelling, const Node *node, ScalarOp op)
{
    if (node == spelling->x || !map_is(node, op) || node->scope != spelling->x->scope ||
        !type_equal(node->type, spelling->x->type) || spelling->part_count == MAX_PARTS)
        return false;
    spelling->parts[spelling->part_count++] = node;
    return true;
}

/* Only positive ones, so that no terms cancel, and moderate ones, so that none overflows. */
static bool read_constant(const Node *node, double *real)
{
    Value value;
    *real = constant_is_uniform(node, &value) ? value_real(value, node->type.dtype) : 0;
    return *real >= 0x1p-6 && *real <= 0x1p6;
}

static bool read_cubic(Spelling *spelling, const Node *node, Cubic *cubic)
{
    *cubic = (Cubic){{0, node == spelling->x}};
    if (node == spelling->x || read_constant(node, &cubic->terms[0]))
        return true;
    Cubic left, right;
    bool adds = read_part(spelling, node, SCALAR_ADD);
    if (!(adds || read_part(spelling, node, SCALAR_MULTIPLY)) ||
        !read_cubic(spelling, node->in[0], &left) || !read_cubic(spelling, node->in[1], &right))
        return false;
    double terms[2 * TERMS] = {0};
    for (int i = 0; i < TERMS; i++) {
        terms[i] += adds ? left.terms[i] + right.terms[i] : 0;
        for (int j = 0; j < TERMS && !adds; j++)
            terms[i + j] += left.terms[i] * right.terms[j];
    }
    memcpy(cubic->terms, terms, sizeof cubic->terms);
    return terms[TERMS] + terms[TERMS + 1] + terms[TERMS + 2] == 0;
}

static bool read_argument(Spelling *spelling, const Node *node, int kind, double scale)
{
    Cubic cubic;
    if (!read_cubic(spelling, node, &cubic) || cubic.terms[0] + cubic.terms[2] > 0 ||
        cubic.terms[1] < 0x1p-6 || cubic.terms[1] + cubic.terms[3] > 0x1p6)
        return false;
    spelling->gate =
        (GateShape){kind, (float)(scale * cubic.terms[1]), (float)(scale * cubic.terms[3])};
    return true;
}

/* The f of f + 1, or NULL. */
static const Node *read_raised(Spelling *spelling, const Node *node)
{
    return read_part(spelling, node, SCALAR_ADD) && constant_equals(node->in[1], 1) ? node->in[0]
                                                                                    : NULL;
}

static bool read_gate(Spelling *spelling, const Node *node)
{
    if (read_part(spelling, node, SCALAR_DIVIDE)) {
        const Node *decay = read_raised(spelling, node->in[1]);
        return constant_equals(node->in[0], 1) && decay && read_part(spelling, decay, SCALAR_EXP) &&
               read_part(spelling, decay->in[0], SCALAR_NEGATE) &&
               read_argument(spelling, decay->in[0]->in[0], GATE_LOGISTIC, 1);
    }
    /* These two rise to 2, and 1 + tanh(u) = 2 logistic(2 u). */
    const Node *curve = read_raised(spelling, node);
    spelling->factor *= 2;
    if (curve && read_part(spelling, curve, SCALAR_TANH))
        return read_argument(spelling, curve->in[0], GATE_LOGISTIC, 2);
    return curve && read_part(spelling, curve, SCALAR_ERF) &&
           read_argument(spelling, curve->in[0], GATE_ERF, 1);
}

static bool read_factors(Spelling *spelling, const Node *node)
{
    double constant;
    if (node == spelling->x)
        spelling->powers_of_x++;
    else if (read_constant(node, &constant))
        spelling->factor *= constant;
    else if (read_part(spelling, node, SCALAR_MULTIPLY))
        return read_factors(spelling, node->in[0]) && read_factors(spelling, node->in[1]);
    else
        return spelling->gate.kind == GATE_NONE && read_gate(spelling, node);
    return true;
}

/* A part that two others read has been met twice. */
static bool is_repeat(const Spelling *spelling, int part)
{
    for (int i = 0; i < part; i++)
        if (spelling->parts[i] == spelling->parts[part])
            return true;
    return false;
}

static bool is_read_only_inside(const Spelling *spelling, const Uses *uses, const Node *node)
{
    int count = 0;
    for (int i = 0; i < spelling->part_count; i++)
        for (int j = 0; j < spelling->parts[i]->input_count; j++)
            count += spelling->parts[i]->in[j] == node && !is_repeat(spelling, i);
    return count == uses[node->id].count;
}

/* The first part is then `result`. */
static bool read_whole(Spelling *spelling, const Uses *uses, const Node *result)
{
    bool fits = read_factors(spelling, result) && spelling->gate.kind != GATE_NONE &&
                spelling->powers_of_x == 1 && spelling->factor == 1 &&
                is_read_only_inside(spelling, uses, spelling->x);
    for (int i = 1; fits && i < spelling->part_count; i++)
        fits = is_read_only_inside(spelling, uses, spelling->parts[i]);
    return fits;
}

/* Whichever reader of x is followed, it leads to the result. */
GateShape match_gate(Match *match)
{
    const Node *result = match->result;
    for (int step = 0; step < MAX_PARTS && (result = match->uses[result->id].user); step++) {
        Spelling spelling = {.x = match->result, .factor = 1};
        if (!read_whole(&spelling, match->uses, result))
            continue;
        for (int i = spelling.part_count - 1; i >= 0; i--)
            if (!is_repeat(&spelling, i))
                match_take(match, spelling.parts[i]);
        return spelling.gate;
    }
    return (GateShape){.kind = GATE_NONE};
}

void layer_gate(LayerBuilder *layer, const GateShape *shape, GateShape gate)
{
    static const char *const names[] = {SHAPE_SYMBOL(GATE_LOGISTIC), SHAPE_SYMBOL(GATE_ERF)};
    if (gate.kind == GATE_NONE)
        return;
    SHAPE_SET_SYMBOL(layer, shape, kind, names[gate.kind]);
    SHAPE_SET(layer, shape, linear, gate.linear);
    SHAPE_SET(layer, shape, cubic, gate.cubic);
}
