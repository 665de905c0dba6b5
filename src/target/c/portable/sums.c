#include "target/c/portable/sums.h"

#include <math.h>

#include "base/integer.h"
#include "graph/sum.h"

enum {
    MOST_PIXELS = 48,
    MOST_PIXELS_FOR_MADE_STRIPS = 96, /* which have their making to repay */
    LEAST_MADE_DEPTH = 8,
    MOST_MADE_DEPTH = 128,
    /* Scratch takes about one part in so many of the memory that a layer has anyway. */
    SCRATCH_SHARE = 16,
    SCRATCH_SHARE_IN_BUDGET = 256,
};

/* Instructions, roughly. */
enum { RESULT_COST = 6, CALL_COST = 200 };

void match_filter_parts(Match *match, Size rows)
{
    const Node *node = match->anchor;
    int threads = match->options->threads;
    if (threads > 1 && is_worth_threads(node->op->macs(node), node->type) &&
        size_range(match->cx, rows).low < threads &&
        type_span(node->type, node->type.rank - 1, node->type.rank) >= (int64_t)threads * EIGHT)
        match->column_parts = threads;
}

/* In rows of eight floats. */
static int64_t scratch_allowance(const Match *match)
{
    const Node *node = match->anchor;
    int64_t bytes = type_bytes(node->type) + type_bytes(node->in[0]->type);
    int64_t share = match->options->ram ? SCRATCH_SHARE_IN_BUDGET : SCRATCH_SHARE;
    return bytes / share / (EIGHT * (int64_t)sizeof(float));
}

/* Whole tiles, in batches of about one size. */
static int64_t choose_batch(SumsWork work, int64_t allowance)
{
    int64_t most = work.makes_strips ? MOST_PIXELS_FOR_MADE_STRIPS : MOST_PIXELS;
    most = clamped(allowance / TILE_PIXELS * TILE_PIXELS, TILE_PIXELS, most);
    int64_t pixels = larger(work.pixels, 1);
    return smaller(round_up(divide_up(pixels, divide_up(pixels, most)), TILE_PIXELS), pixels);
}

/* A made strip's depth divides the block of a long sum, so it changes no result. */
static int64_t choose_strip_depth(SumsWork work, int64_t allowance)
{
    int64_t depth = work.makes_strips ? MOST_MADE_DEPTH : TERMS_IN_BLOCK;
    while (work.makes_strips && depth > larger(allowance, LEAST_MADE_DEPTH))
        depth /= 2;
    return clamped(work.depth, 1, depth);
}

static void layer_after_sums(LayerBuilder *layer, const SumsShape *shape, const Match *match)
{
    Finish finish = *(const Finish *)match->details;
    bool has_low = finish.low != -INFINITY, has_high = finish.high != INFINITY;
    SHAPE_SET(layer, shape, has_low, has_low);
    SHAPE_SET(layer, shape, has_high, has_high);
    finish.low = has_low ? finish.low : 0;
    finish.high = has_high ? finish.high : 0;
    layer_finish_as(layer, SHAPE_PART(layer, shape, finish), match, &finish);
    if (finish.gate.kind != GATE_NONE)
        SHAPE_SET_SYMBOL(layer, shape, apply_gate,
                         finish.gate.kind == GATE_ERF ? "apply_erf_gate" : "apply_logistic_gate");
}

void layer_portable_sums(LayerBuilder *layer, const SumsShape *shape, const Match *match,
                         SumsWork work)
{
    bool is_long = work.depth > SHORT_PRODUCT;
    int64_t levels = is_long ? TOTAL_LEVELS : 1, allowance = scratch_allowance(match);
    int64_t batch = choose_batch(work, allowance / levels);
    int64_t depth = choose_strip_depth(work, allowance);
    layer_after_sums(layer, shape, match);
    SHAPE_SET(layer, shape, batch, batch);
    SHAPE_SET(layer, shape, strip_depth, depth);
    SHAPE_SET(layer, shape, is_long, is_long);
    if (match->column_parts) {
        SHAPE_SET_SYMBOL(layer, shape, part, "part");
        SHAPE_SET(layer, shape, parts, match->column_parts);
    }
    layer_scratch(layer, (batch * levels + (work.makes_strips ? depth : 0)) * EIGHT *
                             (int64_t)sizeof(float));
    layer_cost(layer, type_count(match->anchor->type) * (work.depth + RESULT_COST), CALL_COST);
}
