#include "pass/shrink/strip.h"

#include <string.h>

#include "base/integer.h"

int64_t rows_depth(const Tensor *rows)
{
    return type_span(rows->type, 1, rows->type.rank);
}

static void read_runs(const TensorRow *runs, int64_t count, Lanes *to)
{
    for (int64_t i = 0; i < runs[0].length; i++)
        for (int64_t lane = 0; lane < count; lane++)
            if (runs[0].stored == DTYPE_FLOAT32)
                memcpy(&to[i].of[lane], runs[lane].first + i * runs[lane].step, sizeof(float));
            else
                to[i].of[lane] = (float)row_value(runs[lane], i).real;
}

void strip_read(const Tensor *rows, int64_t first, Lanes *strip)
{
    int64_t depth = rows_depth(rows), count = smaller(STRIP_FILTERS, rows->type.dims[0] - first);
    if (count < STRIP_FILTERS)
        memset(strip, 0, (size_t)depth * sizeof *strip);
    for (int64_t at = 0; at < depth; at += type_dim(rows->type, -1)) {
        TensorRow runs[STRIP_FILTERS] = {0};
        for (int64_t lane = 0; lane < count; lane++)
            runs[lane] = tensor_row(rows, (first + lane) * depth + at);
        read_runs(runs, count, strip + at);
    }
}

typedef struct {
    const Tensor *a, *b;
    bool are_alike;
} Comparison;

static void compare(Context *cx, void *data)
{
    Comparison *c = data;
    int64_t depth = rows_depth(c->a);
    Lanes *a = NEW_ARRAY(cx, Lanes, depth), *b = NEW_ARRAY(cx, Lanes, depth);
    for (int64_t first = 0; first < c->a->type.dims[0] && c->are_alike; first += STRIP_FILTERS) {
        strip_read(c->a, first, a);
        strip_read(c->b, first, b);
        c->are_alike = memcmp(a, b, (size_t)depth * sizeof *a) == 0;
    }
}

/* Most matrices of one shape differ in these few places already. */
static bool samples_are_alike(const Tensor *a, const Tensor *b)
{
    enum { SAMPLES = 8, PRIME_STEP = 1000003 };
    for (int64_t i = 0; i < SAMPLES; i++) {
        int64_t at = i * PRIME_STEP % type_count(a->type);
        if (tensor_value(a, at).integer != tensor_value(b, at).integer)
            return false;
    }
    return true;
}

bool rows_are_alike(Context *cx, const Tensor *a, const Tensor *b)
{
    if (a->type.dims[0] != b->type.dims[0] || rows_depth(a) != rows_depth(b) ||
        tensor_stored_dtype(a) != tensor_stored_dtype(b) || !samples_are_alike(a, b))
        return false;
    Comparison comparison = {a, b, true};
    context_run_apart(cx, compare, &comparison);
    return comparison.are_alike;
}
