#include "target/c/kernels/byte_steps.h"

#include "base/integer.h"
#include "shapes/convolution_i8.h"

enum {
    ROOM = INT16_MAX / UINT8_MAX, /* for the weights of one sign that share a 16-bit sum */
    MOST_LANES = 8,
    STEPS_FOR_EXCESS = 16, /* more excess would cost more time and memory than is gained */
    LEAST_DEPTH = 32,
};

/* A window is read in runs of taps that lie side by side. */
typedef struct {
    const Filters *filters;
    int lanes, quads;
    int64_t across, count, depth; /* runs in a row and in all, and the weights in each */
} Runs;

static Runs runs_of(const Isa *isa, const Product *product, int quads)
{
    const Filters *filters = &product->filters;
    const WindowAxis *x = &product->image.x.window;
    int64_t taps = x->dilation == 1 && filters->groups == 1 ? x->size : 1, across = x->size / taps;
    return (Runs){filters,
                  isa->lanes,
                  quads,
                  across,
                  product->image.y.window.size * across,
                  taps * filters->depth};
}

static int64_t padded_depth(const Runs *runs)
{
    return round_up(runs->depth, (int64_t)runs->quads * QUAD);
}

static void read_weights(const Runs *runs, int64_t filter, int64_t run, int64_t start, int8_t *to)
{
    int64_t depth = runs->filters->depth, y = run / runs->across;
    int64_t x = run % runs->across + start / depth, channel = start % depth;
    for (int i = 0; i < runs->quads * QUAD; i++, channel++) {
        x += channel == depth;
        channel = channel == depth ? 0 : channel;
        to[i] =
            (int8_t)(start + i < runs->depth ? filter_integer(runs->filters, filter, y, x, channel)
                                             : 0);
    }
}

/* Moves as much of `weights` as is safe to `taken`. Each half of a quad has a sum of its own. */
static void take_safe(int8_t *weights, int quads, int8_t *taken)
{
    Range rooms[2] = {{-ROOM, ROOM}, {-ROOM, ROOM}};
    for (int i = 0; i < quads * QUAD; i++) {
        Range *room = &rooms[i % QUAD / 2];
        taken[i] = (int8_t)clamped(weights[i], room->low, room->high);
        *(taken[i] < 0 ? &room->low : &room->high) -= taken[i];
        weights[i] = (int8_t)(weights[i] - taken[i]);
    }
}

/* Counts the words of a list of excess, and writes them unless `words` is NULL. */
typedef struct {
    int32_t *words;
    int64_t count;
} Excess;

typedef int8_t LaneWeights[MOST_LANES][MAX_QUADS * QUAD];

static bool has_weights(LaneWeights left, int depth)
{
    static const int8_t zeros[QUAD];
    for (int lane = 0; lane < MOST_LANES; lane++)
        if (memcmp(left[lane] + depth, zeros, QUAD) != 0)
            return true;
    return false;
}

static void list_steps(const Runs *runs, LaneWeights left, int64_t run, int64_t start, Excess *list)
{
    for (int depth = 0; depth < runs->quads * QUAD; depth += QUAD)
        while (has_weights(left, depth)) {
            int32_t step[EXCESS_WEIGHTS + MOST_LANES];
            step[EXCESS_RUN] = (int32_t)run;
            step[EXCESS_DEPTH] = (int32_t)(start + depth);
            for (int lane = 0; lane < runs->lanes; lane++)
                take_safe(left[lane] + depth, 1, (int8_t *)&step[EXCESS_WEIGHTS + lane]);
            if (list->words)
                memcpy(list->words + list->count, step,
                       (EXCESS_WEIGHTS + runs->lanes) * sizeof *step);
            list->count += EXCESS_WEIGHTS + runs->lanes;
        }
}

static int64_t vector_count(const Runs *runs)
{
    const Filters *filters = runs->filters;
    return filters->groups * divide_up(filters->count / filters->groups, runs->lanes);
}

static void list_vector(const Runs *runs, int64_t vector, Excess *list)
{
    int64_t each = runs->filters->count / runs->filters->groups;
    int64_t in_group = divide_up(each, runs->lanes), before = vector % in_group * runs->lanes;
    int64_t first = vector / in_group * each + before, lanes = smaller(each - before, runs->lanes);
    for (int64_t run = 0; run < runs->count; run++)
        for (int64_t start = 0; start < runs->depth; start += (int64_t)runs->quads * QUAD) {
            LaneWeights left = {{0}};
            int8_t taken[MAX_QUADS * QUAD];
            for (int64_t lane = 0; lane < lanes; lane++) {
                read_weights(runs, first + lane, run, start, left[lane]);
                take_safe(left[lane], runs->quads, taken);
            }
            list_steps(runs, left, run, start, list);
        }
}

ByteSteps byte_steps_choose(const Isa *isa, const Product *product)
{
    for (int quads = MAX_QUADS; quads && isa->gains_by_bytes; quads--) {
        Runs runs = runs_of(isa, product, quads);
        int64_t steps = vector_count(&runs) * runs.count * padded_depth(&runs) / QUAD;
        int64_t most = smaller(steps / STEPS_FOR_EXCESS * (EXCESS_WEIGHTS + isa->lanes), 1 << 30);
        if (runs.count * runs.depth < LEAST_DEPTH || padded_depth(&runs) > runs.depth * 9 / 8)
            continue;
        /* Weights that other instruction sets read too can be neither held back nor padded. */
        if (isa->integer_panel)
            most = padded_depth(&runs) == round_up(runs.depth, QUAD) ? 0 : -1;
        Excess list = {0};
        for (int64_t vector = 0; vector < vector_count(&runs) && list.count <= most; vector++)
            list_vector(&runs, vector, &list);
        if (list.count <= most)
            return (ByteSteps){quads, list.count / (EXCESS_WEIGHTS + isa->lanes)};
    }
    return (ByteSteps){0};
}

/* [panel][run][depth / QUAD][lane][QUAD] */
static void pack_safe(const Runs *runs, const Tiling *panels, int8_t *packed)
{
    for (int64_t i = 0; i < panels->blocks * runs->count; i++) {
        int64_t block = i / runs->count, first = tiling_filter(panels, block, 0);
        for (int64_t start = 0; start < runs->depth; start += (int64_t)runs->quads * QUAD) {
            for (int64_t lane = 0, lanes = tiling_lanes(panels, block); lane < lanes; lane++) {
                int8_t weights[MAX_QUADS * QUAD], taken[MAX_QUADS][QUAD];
                read_weights(runs, first + lane, i % runs->count, start, weights);
                take_safe(weights, runs->quads, (int8_t *)taken);
                for (int quad = 0; quad < runs->quads; quad++)
                    memcpy(packed + (quad * panels->width + lane) * QUAD, taken[quad], QUAD);
            }
            packed += runs->quads * panels->width * QUAD;
        }
    }
}

void layer_byte_steps(LayerBuilder *layer, const Match *match, const Product *product,
                      const Tiling *panels, ByteSteps steps)
{
    Runs runs = runs_of(isa_of(match->options->target), product, steps.quads);
    pack_safe(&runs, panels,
              layer_weights(layer, match, DTYPE_INT8,
                            panels->blocks * runs.count * padded_depth(&runs) * panels->width));
    int64_t vectors = steps.excess ? vector_count(&runs) : -1;
    Excess list = {layer_constant(layer, "excess", USE_WEIGHTS, DTYPE_INT32,
                                  vectors + 1 + steps.excess * (EXCESS_WEIGHTS + runs.lanes)),
                   vectors + 1};
    for (int64_t vector = 0; vector <= vectors; vector++) {
        list.words[vector] = (int32_t)list.count;
        if (vector < vectors)
            list_vector(&runs, vector, &list);
    }
}
