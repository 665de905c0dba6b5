#include "api/compare.h"

#include <inttypes.h>
#include <math.h>

/* Infinite for a NaN or an infinity that only one side has. */
static double distance(const Tensor *got, const Tensor *want, int64_t at)
{
    DType dtype = want->type.dtype;
    Value a = tensor_value(got, at), b = tensor_value(want, at);
    if (!dtype_is_float(dtype)) {
        /* Doubles cannot tell neighbouring 64-bit integers apart. */
        uint64_t up = (uint64_t)a.integer - (uint64_t)b.integer;
        bool above = dtype_is_signed(dtype) ? a.integer > b.integer
                                            : (uint64_t)a.integer > (uint64_t)b.integer;
        return (double)(above ? up : -up);
    }
    if (a.real == b.real || (isnan(a.real) && isnan(b.real)))
        return 0;
    return isfinite(a.real) && isfinite(b.real) ? fabs(a.real - b.real) : INFINITY;
}

const char *compare_tensors(Context *cx, const Tensor *got, Tensor want, Tolerance tolerance)
{
    if (got->type.dtype == DTYPE_BFLOAT16 && want.type.dtype == DTYPE_UINT16)
        want.type.dtype = DTYPE_BFLOAT16;
    if (dtype_is_tiny(got->type.dtype) && want.type.dtype == DTYPE_UINT8)
        want.type.dtype = got->type.dtype;
    if (!type_equal(got->type, want.type))
        return format(cx, "is %s, but should be %s", type_text(cx, got->type),
                      type_text(cx, want.type));
    double relative = dtype_is_float(want.type.dtype) ? tolerance.relative : 0, worst = 0;
    int64_t count = type_count(want.type), wrong = 0, worst_at = 0;
    for (int64_t i = 0; i < count; i++) {
        double apart = distance(got, &want, i);
        double allowed = tolerance.absolute + relative * fabs(tensor_real(&want, i));
        if (apart == 0 || (isfinite(apart) && apart <= allowed))
            continue;
        wrong++;
        worst_at = apart > worst ? i : worst_at;
        worst = fmax(worst, apart);
    }
    if (!wrong)
        return NULL;
    return format(cx,
                  "differs in %" PRId64 " of %" PRId64 " values; the worst, element %" PRId64
                  ", is %.9g but should be %.9g",
                  wrong, count, worst_at, tensor_real(got, worst_at), tensor_real(&want, worst_at));
}

const char *compare_output(Context *cx, const Results *results, int index, Tensor want,
                           Tolerance tolerance)
{
    const Plan *plan = results->compiled.plan;
    int run = index / compile_output_count(plan), output = index % compile_output_count(plan);
    const Tensor *got = &results->tensors[run * plan->outputs.count + output];
    const char *fault = compare_tensors(cx, got, want, tolerance);
    if (!fault)
        return NULL;
    return format(cx, "%s: output '%s': error: %soutput_%d %s", printable(cx, cx->subject),
                  printable(cx, plan->outputs.items[output].name),
                  results->runs > 1 ? format(cx, "run_%d/", run) : "", output, fault);
}

typedef struct {
    int index;
    const IngotTensor *expected;
    Tolerance tolerance;
} Comparison;

static void compare(Context *cx, Ingot *ingot, void *data)
{
    const Comparison *comparison = data;
    if (!ingot_output(ingot, comparison->index))
        fail(cx, STATUS_BAD_USAGE, "error: there is no output %d", comparison->index);
    const char *fault =
        compare_output(cx, &ingot->results, comparison->index,
                       handle_tensor(cx, comparison->expected), comparison->tolerance);
    if (fault)
        fail(cx, STATUS_FAILED, "%s", fault);
}

IngotStatus ingot_compare(Ingot *ingot, int index, const IngotTensor *expected, double absolute,
                          double relative)
{
    Comparison comparison = {index, expected, {absolute, relative}};
    return handle_call(ingot, &ingot->results.cx, compare, &comparison);
}
