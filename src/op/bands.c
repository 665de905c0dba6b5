#include "op/bands.h"

#include "base/integer.h"
#include "graph/leaf.h"
#include "graph/lower.h"
#include "op/map.h"

/* The weights of all bands follow one another. The table has a row for each band. */
enum { DATA, WEIGHTS, TABLE };
enum { START, OFFSET, WIDTH, COLUMNS };

static Expr *table_entry(Lowering *lw, const Node *node, Expr *band, int column, const char *name)
{
    Index at = {2, {band, index_literal(lw->cx, column)}};
    return lower_let(lw, name, lower_read(lw, node->in[TABLE], at));
}

/* The table's own entries keep every index in range, but a script's reader cannot know that. So
 * the loop ends where either vector would. */
static Expr *band_sums_element(Lowering *lw, const Node *node, Index at)
{
    Context *cx = lw->cx;
    Expr *firsts[2], *width = table_entry(lw, node, at.at[0], WIDTH, "width");
    for (int input = DATA; input <= WEIGHTS; input++) {
        int64_t length = node->in[input]->type.dims[0];
        Expr *first = input == DATA ? table_entry(lw, node, at.at[0], START, "start")
                                    : table_entry(lw, node, at.at[0], OFFSET, "offset");
        firsts[input] = lower_let(lw, "first", expr_clamp(cx, first, 0, length));
        width = expr_binary(cx, SCALAR_MINIMUM, width, index_affine(cx, firsts[input], -1, length));
    }
    Expr *total = lower_variable(lw, "total", expr_integer(cx, DTYPE_UINT64, 0)), *factors[2];
    int level = lower_level(lw);
    Expr *tap = lower_for_range(lw, "tap", index_literal(cx, 0), lower_let(lw, "taps", width));
    for (int input = DATA; input <= WEIGHTS; input++) {
        Index place = {1, {index_scale_add(cx, firsts[input], 1, tap)}};
        factors[input] = expr_cast(cx, lower_read(lw, node->in[input], place), DTYPE_UINT64);
    }
    lower_accumulate(lw, level, SCALAR_ADD, total,
                     expr_binary(cx, SCALAR_MULTIPLY, factors[DATA], factors[WEIGHTS]));
    lower_close_to(lw, level);
    return total;
}

static int64_t band_sums_macs(const Node *node)
{
    return type_count(node->in[WEIGHTS]->type);
}

const Operator op_band_sums = {
    .name = "band_sums",
    .kind = KIND_ANCHOR,
    .infer = infer_given,
    .element = band_sums_element,
    .access = access_repeated,
    .macs = band_sums_macs,
};

static Band without_outer_zeros(Band band)
{
    while (band.width && !band.weights[band.width - 1])
        band.width--;
    while (band.width && !band.weights[0])
        band = (Band){band.start + 1, band.width - 1, band.weights + 1};
    return band;
}

Node *build_band_sums(Graph *g, Node *x, const Band *bands, int64_t count)
{
    Type type = TYPE(DTYPE_UINT64, count);
    int32_t *table = NEW_ARRAY(g->cx, int32_t, COLUMNS * count);
    LIST(int32_t) weights = {0};
    bool fit_16_bits = true; /* and have no sign, which makes each product one instruction */
    for (int64_t i = 0; i < count; i++) {
        Band band = without_outer_zeros(bands[i]);
        table[i * COLUMNS + START] = (int32_t)band.start;
        table[i * COLUMNS + OFFSET] = weights.count;
        table[i * COLUMNS + WIDTH] = (int32_t)band.width;
        for (int64_t j = 0; j < band.width; j++) {
            list_push(g->cx, &weights, band.weights[j]);
            fit_16_bits &= band.weights[j] == clamped(band.weights[j], 0, UINT16_MAX);
        }
    }
    if (!weights.count)
        return build_filled(g, type, (Value){.integer = 0});
    Node *packed = build_array(g, TYPE(DTYPE_INT32, weights.count), weights.items);
    packed = build_cast(g, packed, fit_16_bits ? DTYPE_UINT16 : DTYPE_INT32);
    Node *in[] = {x, packed, build_array(g, TYPE(DTYPE_INT32, count, COLUMNS), table)};
    return graph_add(g, (Node){.op = &op_band_sums, .type = type, .input_count = 3, .in = in});
}
