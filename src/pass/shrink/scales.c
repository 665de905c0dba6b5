/* The usual scale puts a block's largest weight on the last step. A slightly different one often
 * fits the other weights much better, by luck or by giving up a little of the largest. So this
 * tries some, and takes the one with the least squared error. */
#include "pass/shrink/scales.h"

#include <math.h>
#include <string.h>

#include "base/wide.h"

/* Smaller blocks become zeros: their scales would be subnormal, which some processors flush. */
static const float least_weight = 0x1p-118F;

/* The block is divided by its largest weight, so that no sum can overflow or vanish. */
typedef struct {
    const Lanes *values, *weights;
    int64_t length;
    float reach;
    Lanes extreme;
    Lanes scale, error, refitted; /* the best so far; the scale that suits its steps best */
} Search;

static inline float as_bfloat16(float real)
{
    uint32_t bits;
    memcpy(&bits, &real, sizeof bits);
    bits = (bits + 0x8000) & 0xffff0000;
    memcpy(&real, &bits, sizeof real);
    return real;
}

/* `wanted` is relative to the largest weight. */
WIDE static void try_scale(Search *restrict s, Lanes wanted)
{
    Lanes scale, step, inverse, error = {0}, along = {0}, squares = {0};
    FOR_LANES (i) {
        scale.of[i] = as_bfloat16(wanted.of[i] * s->extreme.of[i]);
        step.of[i] = scale.of[i] / s->extreme.of[i];
        inverse.of[i] = 1 / step.of[i];
    }
    float reach = s->reach;
    for (int64_t k = 0; k < s->length; k++)
        FOR_LANES (i) {
            float value = s->values[k].of[i], weight = s->weights[k].of[i];
            float steps = nearest_step(value * inverse.of[i], reach);
            float change = value - steps * step.of[i];
            error.of[i] += weight * change * change;
            along.of[i] += weight * steps * value;
            squares.of[i] += weight * steps * steps;
        }
    FOR_LANES (i)
        if (error.of[i] < s->error.of[i]) {
            s->error.of[i] = error.of[i];
            s->scale.of[i] = scale.of[i];
            s->refitted.of[i] = squares.of[i] > 0 ? along.of[i] / squares.of[i] : step.of[i];
        }
}

/* Tries the scales that put the largest weight at `first` steps, and so on from there. */
static void try_range(Search *s, float first, float stride, int count)
{
    for (int n = 0; n < count; n++) {
        Lanes wanted;
        FOR_LANES (i)
            wanted.of[i] = 1 / (first + stride * (float)n);
        try_scale(s, wanted);
    }
}

WIDE static Lanes extremes_of(const Lanes *block, int64_t length)
{
    Lanes extreme = {0};
    for (int64_t k = 0; k < length; k++)
        FOR_LANES (i) {
            float value = block[k].of[i];
            extreme.of[i] = fabsf(value) > fabsf(extreme.of[i]) ? value : extreme.of[i];
        }
    return extreme;
}

WIDE static void normalize(const Search *s, const Lanes *restrict block, const float *importance,
                           Lanes *restrict values, Lanes *restrict weights)
{
    Lanes extreme = s->extreme;
    for (int64_t k = 0; k < s->length; k++) {
        float given = importance ? importance[k] : 1;
        FOR_LANES (i) {
            float value = block[k].of[i] / extreme.of[i];
            values[k].of[i] = value;
            weights[k].of[i] = given * (1 + value * value);
        }
    }
}

Lanes scales_search(const Lanes *block, int64_t length, float reach, const float *importance,
                    Lanes *room)
{
    Lanes extreme = extremes_of(block, length);
    Search s = {room, room + length, .length = length, .reach = reach};
    FOR_LANES (i) {
        s.extreme.of[i] = fabsf(extreme.of[i]) < least_weight ? 1 : extreme.of[i];
        s.error.of[i] = INFINITY;
    }
    normalize(&s, block, importance, room, room + length);
    if (reach > 8) {
        try_range(&s, -reach, 0.7F, 14);
    } else {
        try_range(&s, -reach - 1, 0.25F, 10);
        try_range(&s, reach - 1.5F, 0.25F, 4);
        try_scale(&s, s.refitted);
    }
    FOR_LANES (i)
        s.scale.of[i] = fabsf(extreme.of[i]) < least_weight ? 0 : s.scale.of[i];
    return s.scale;
}
