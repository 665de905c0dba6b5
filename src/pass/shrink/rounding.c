#include "pass/shrink/rounding.h"

#include <math.h>

#include "base/integer.h"
#include "base/mapping.h"
#include "base/side_arena.h"
#include "base/wide.h"
#include "pass/shrink/scales.h"

static DType half_dtype(WeightForm form)
{
    return form == FORM_F16 ? DTYPE_FLOAT16 : DTYPE_BFLOAT16;
}

/* What a form can hold */

typedef struct {
    const Tensor *rows;
    bool is_finite;
    float largest;
    float least_filter; /* the least of the filters' largest sizes, but for filters of zeros */
} Magnitudes;

WIDE static Lanes largest_sizes(const Lanes *strip, int64_t depth, bool *is_finite)
{
    Lanes largest = {0}, poison = {0};
    for (int64_t k = 0; k < depth; k++)
        FOR_LANES (i) {
            float size = fabsf(strip[k].of[i]);
            largest.of[i] = size > largest.of[i] ? size : largest.of[i];
            poison.of[i] += size * 0;
        }
    FOR_LANES (i)
        *is_finite &= poison.of[i] == 0;
    return largest;
}

static void measure_sizes(Context *cx, void *data)
{
    Magnitudes *sizes = data;
    int64_t depth = rows_depth(sizes->rows);
    Lanes *strip = NEW_ARRAY(cx, Lanes, depth);
    for (int64_t first = 0; first < sizes->rows->type.dims[0]; first += STRIP_FILTERS) {
        strip_read(sizes->rows, first, strip);
        Lanes largest = largest_sizes(strip, depth, &sizes->is_finite);
        FOR_LANES (i) {
            sizes->largest = fmaxf(sizes->largest, largest.of[i]);
            if (largest.of[i] > 0)
                sizes->least_filter = fminf(sizes->least_filter, largest.of[i]);
        }
    }
}

const char *rounding_obstacle(Context *cx, const Tensor *rows, WeightForm form)
{
    /* Below this, a float16 has fewer bits than a bfloat16. */
    const float least_float16 = 0x1p-17F;
    Magnitudes sizes = {rows, true, .least_filter = INFINITY};
    context_run_apart(cx, measure_sizes, &sizes);
    mapping_make_room(cx, (size_t)type_bytes(rows->type));
    if (!sizes.is_finite)
        return "it holds an infinity or a NaN";
    /* A rounded weight may be somewhat larger, and a table's rows are cast back to its type. */
    bool is_half = form == FORM_F16 || form == FORM_BF16;
    DType limit = is_half ? half_dtype(form) : rows->type.dtype;
    if (isinf(value_of_real(limit, (is_half ? 1.0 : 2.0) * sizes.largest).real))
        return format(cx, "it holds %g, which would overflow %s", sizes.largest, dtype_name(limit));
    if (form == FORM_F16 && sizes.least_filter < least_float16)
        return format(cx, "a filter's weights are at most %g, too small for float16",
                      sizes.least_filter);
    return NULL;
}

/* Rounding */

typedef struct {
    Weight *weight;
    Guide guide;
    char *halves;
    BlockDraft draft;
} Rounding;

static void round_to_halves(Context *cx, void *data)
{
    const Rounding *r = data;
    BlockFormat format = r->weight->format;
    DType dtype = half_dtype(r->weight->form);
    Lanes *strip = NEW_ARRAY(cx, Lanes, format.depth);
    char *to = r->halves;
    for (int64_t filter = 0; filter < format.filters; filter++) {
        if (filter % STRIP_FILTERS == 0)
            strip_read(&r->weight->rows, filter, strip);
        for (int64_t k = 0; k < format.depth; k++, to += dtype_size(dtype)) {
            float real = strip[k].of[filter % STRIP_FILTERS];
            value_store(dtype, to, (Value){.real = real});
            change_add(&r->weight->of_weights, real, value_load(dtype, to).real);
        }
    }
}

WIDE static void take_nearest(const Lanes *restrict block, int64_t length, Lanes scale, float reach,
                              Lanes *restrict steps)
{
    FOR_LANES (i)
        scale.of[i] = scale.of[i] == 0 ? INFINITY : scale.of[i];
    for (int64_t k = 0; k < length; k++)
        FOR_LANES (i)
            steps[k].of[i] = nearest_step(block[k].of[i] / scale.of[i], reach);
}

/* One strip on its way to codes. */
typedef struct {
    Lanes *values, *steps; /* [depth] */
    Lanes *scales;         /* [blocks] */
    Lanes *errors;         /* [depth], in the guide's order */
    Lanes *room;
    uint8_t *codes;
} Strip;

/* Rounds one position, with its share of the errors from `k` + 1 up to `end`. Those from there on
 * have given it `taken`. */
WIDE static void take_compensated(const Strip *strip, BlockFormat format, const Guide *guide,
                                  int64_t k, int64_t end, Lanes taken)
{
    for (int64_t j = k + 1; j < end; j++) {
        float share = guide->passing[k * format.depth + j];
        FOR_LANES (i)
            taken.of[i] += share * strip->errors[j].of[i];
    }
    int32_t at = guide->order[k];
    Lanes value = strip->values[at], scale = strip->scales[at / format.block], steps, error;
    FOR_LANES (i)
        taken.of[i] += value.of[i];
    take_nearest(&taken, 1, scale, (float)format.zero, &steps);
    FOR_LANES (i)
        error.of[i] = value.of[i] - steps.of[i] * scale.of[i];
    strip->steps[at] = steps;
    strip->errors[k] = error;
}

static void compensate(const Strip *strip, BlockFormat format, const Guide *guide)
{
    enum { AT_ONCE = 12 };
    int64_t depth = format.depth;
    for (int64_t end = depth; end > 0; end -= AT_ONCE) {
        int64_t first = larger(end - AT_ONCE, 0);
        Lanes taken[AT_ONCE];
        Matrix shares = {guide->passing + first * depth + end, end - first, depth - end, depth, 1};
        multiply_strip(shares, strip->errors + end, taken);
        for (int64_t k = end - 1; k >= first; k--)
            take_compensated(strip, format, guide, k, end, taken[k - first]);
    }
}

static void round_strip(const Strip *strip, BlockFormat format, const Guide *guide)
{
    float reach = (float)format.zero;
    for (int64_t at = 0, block = 0; at < format.depth; at += format.block, block++) {
        int64_t length = smaller(format.block, format.depth - at);
        const float *importance = guide->order ? guide->importance + at : NULL;
        strip->scales[block] =
            scales_search(strip->values + at, length, reach, importance, strip->room);
        take_nearest(strip->values + at, length, strip->scales[block], reach, strip->steps + at);
    }
    if (guide->order)
        compensate(strip, format, guide);
}

static void store_filter(const Rounding *r, const Strip *strip, int64_t filter)
{
    BlockFormat format = r->weight->format;
    int64_t lane = filter % STRIP_FILTERS, blocks = block_count(format);
    Change change = r->weight->of_weights;
    for (int64_t block = 0, k = 0; block < blocks; block++) {
        float scale = strip->scales[block].of[lane];
        r->draft.scales[filter * blocks + block] = scale;
        r->draft.zeros[filter * blocks + block] = (float)format.zero;
        for (int64_t end = smaller(k + format.block, format.depth); k < end; k++) {
            strip->codes[k] = (uint8_t)(strip->steps[k].of[lane] + (float)format.zero);
            change_add(&change, strip->values[k].of[lane], strip->steps[k].of[lane] * scale);
        }
    }
    r->weight->of_weights = change;
    block_draft_row(&r->draft, filter, strip->codes);
}

static void round_to_codes(Context *cx, void *data)
{
    const Rounding *r = data;
    BlockFormat format = r->weight->format;
    Strip strip = {NEW_ARRAY(cx, Lanes, format.depth),        NEW_ARRAY(cx, Lanes, format.depth),
                   NEW_ARRAY(cx, Lanes, block_count(format)), NEW_ARRAY(cx, Lanes, format.depth),
                   NEW_ARRAY(cx, Lanes, 2 * format.block),    NEW_ARRAY(cx, uint8_t, format.depth)};
    for (int64_t filter = 0; filter < format.filters; filter++) {
        if (filter % STRIP_FILTERS == 0) {
            strip_read(&r->weight->rows, filter, strip.values);
            round_strip(&strip, format, &r->guide);
        }
        store_filter(r, &strip, filter);
    }
}

void round_weight(Graph *g, Weight *weight, Guide guide)
{
    Rounding rounding = {weight, .guide = guide};
    if (weight->format.bits == HALF_BITS) {
        Type type = TYPE(half_dtype(weight->form), weight->format.filters, weight->format.depth);
        /* Panels are a copy, but rows of width 1 stay where they are. */
        Arena *arena = side_arena_new(g->cx);
        rounding.halves = side_allocate(g->cx, arena, (size_t)type_bytes(type));
        context_run_apart(g->cx, round_to_halves, &rounding);
        Tensor halves = tensor_view(type, rounding.halves);
        weight->matrix = block_matrix_of_halves(g, &halves, weight->width);
        if (weight->width > 1)
            arena_release(arena);
        return;
    }
    rounding.draft = block_draft(g->cx, weight->format, weight->width);
    context_run_apart(g->cx, round_to_codes, &rounding);
    weight->matrix = block_matrix_of_draft(g, &rounding.draft);
}
