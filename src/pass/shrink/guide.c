#include "pass/shrink/guide.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/integer.h"

/* This many rows stay in the cache while each strip of them goes past all others. */
enum { ROWS_AT_ONCE = 128 };

static void add_rows(Moments *moments, const float *inputs, int64_t rows, Lanes *strips,
                     Lanes *sums)
{
    int64_t depth = moments->depth, count = divide_up(depth, STRIP_FILTERS);
    for (int64_t row = 0; row < rows; row++)
        for (int64_t at = 0; at < depth; at += STRIP_FILTERS)
            memcpy(&strips[at / STRIP_FILTERS * rows + row], inputs + row * depth + at,
                   (size_t)smaller(STRIP_FILTERS, depth - at) * sizeof(float));
    for (int64_t s = 0; s < count; s++) {
        int64_t first = s * STRIP_FILTERS, width = smaller(STRIP_FILTERS, depth - first);
        multiply_strip((Matrix){inputs + first, depth - first, rows, 1, depth}, strips + s * rows,
                       sums);
        for (int64_t k = first; k < depth; k++)
            for (int64_t i = 0; i < width; i++)
                moments->sums[k * depth + first + i] += sums[k - first].of[i];
    }
}

void moments_add(Context *scratch, Moments *moments, Matrix inputs)
{
    int64_t depth = moments->depth;
    Lanes *strips = NEW_ARRAY(scratch, Lanes,
                              divide_up(depth, STRIP_FILTERS) * smaller(ROWS_AT_ONCE, inputs.rows));
    Lanes *sums = NEW_ARRAY(scratch, Lanes, depth);
    for (int64_t row = 0; row < inputs.rows; row += ROWS_AT_ONCE)
        add_rows(moments, inputs.first + row * depth, smaller(ROWS_AT_ONCE, inputs.rows - row),
                 strips, sums);
    moments->rows += inputs.rows;
}

typedef struct {
    float power;
    int32_t position;
} Input;

static int compare_inputs(const void *left, const void *right)
{
    const Input *a = left, *b = right;
    return a->power != b->power ? (a->power > b->power) - (a->power < b->power)
                                : a->position - b->position;
}

/* The weakest first; or NULL if one is not finite, or all are zero. */
static const Input *sorted_inputs(Context *cx, const Moments *moments)
{
    Input *inputs = NEW_ARRAY(cx, Input, moments->depth);
    for (int32_t k = 0; k < moments->depth; k++) {
        inputs[k] = (Input){moments->sums[k * moments->depth + k], k};
        if (!isfinite(inputs[k].power))
            return NULL;
    }
    qsort(inputs, (size_t)moments->depth, sizeof *inputs, compare_inputs);
    return inputs[moments->depth - 1].power > 0 ? inputs : NULL;
}

/* The samples show neither every correlation rightly, nor every input that will ever be used. So
 * each input counts as having some noise of its own, and more if the samples are few. The strongest
 * inputs, which can be thousands of times the others, do not decide how much. */
static float *damped_in_order(Context *cx, const Moments *moments, const Input *inputs)
{
    int64_t depth = moments->depth, typical = depth * 3 / 4;
    while (inputs[typical].power == 0)
        typical++;
    double scarcity = (double)depth / (double)moments->rows, unit = inputs[typical].power;
    double own = 0.01 + 0.2 * scarcity;
    double common = 0.02 + 0.3 * scarcity;
    float *sorted = NEW_ARRAY(cx, float, depth *depth);
    for (int64_t j = 0; j < depth; j++) {
        for (int64_t k = 0; k < j; k++) {
            int64_t a = inputs[j].position, b = inputs[k].position;
            sorted[j * depth + k] =
                (float)(moments->sums[larger(a, b) * depth + smaller(a, b)] / unit);
        }
        sorted[j * depth + j] = (float)(inputs[j].power / unit * (1 + own) + common);
    }
    return sorted;
}

/* Finishes the columns of one strip, given what all earlier columns take off them. */
static void factor_strip(float *m, int64_t depth, int64_t first, const Lanes *taken)
{
    for (int64_t j = first; j < depth; j++) {
        float *row = m + j * depth, scaled[STRIP_FILTERS];
        for (int64_t k = first; k < smaller(first + STRIP_FILTERS, j + 1); k++) {
            const float *other = m + k * depth;
            float left = row[k] - taken[j - first].of[k - first];
            for (int64_t i = first; i < k; i++)
                left -= scaled[i - first] * other[i];
            scaled[k - first] = left;
            row[k] = k == j ? left : left / other[k];
        }
    }
}

/* Leaves L below the diagonal, and D on it. */
static void factor(Context *cx, float *m, int64_t depth)
{
    Lanes *strip = NEW_ARRAY(cx, Lanes, depth), *taken = NEW_ARRAY(cx, Lanes, depth);
    for (int64_t first = 0; first < depth; first += STRIP_FILTERS) {
        for (int64_t lane = 0; lane < smaller(STRIP_FILTERS, depth - first); lane++)
            for (int64_t i = 0; i < first; i++)
                strip[i].of[lane] = m[(first + lane) * depth + i] * m[i * depth + i];
        multiply_strip((Matrix){m + first * depth, depth - first, first, depth, 1}, strip, taken);
        factor_strip(m, depth, first, taken);
    }
}

bool guide_make(Context *scratch, Moments *moments, int32_t *order, float *importance)
{
    const Input *inputs = sorted_inputs(scratch, moments);
    if (!inputs)
        return false;
    int64_t depth = moments->depth;
    float *factors = damped_in_order(scratch, moments, inputs);
    factor(scratch, factors, depth);
    for (int64_t k = 0; k < depth; k++) {
        order[k] = inputs[k].position;
        importance[order[k]] = factors[k * depth + k];
        if (!(factors[k * depth + k] > 0 && isfinite(factors[k * depth + k])))
            return false;
        for (int64_t j = k + 1; j < depth; j++)
            moments->sums[k * depth + j] = factors[j * depth + k];
    }
    return true;
}
