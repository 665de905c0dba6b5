#include "target/calyx/design.h"

#include <math.h>

#include "base/integer.h"
#include "loop/index.h"

bool storage_is_intermediate(const Storage *storage)
{
    return storage->space == SPACE_ARENA && storage->input < 0 && storage->output < 0;
}

static int64_t passes(Banking banking)
{
    return divide_up(banking.extent, banking.banks);
}

int64_t placement_rows(const Placement *placement)
{
    Banking banking = placement->banking;
    int64_t slabs = divide_up(type_count(placement->type), banking.stride * banking.extent);
    return larger(slabs * passes(banking) * banking.stride, 1);
}

int64_t placement_word(const Placement *placement, int64_t position)
{
    Banking banking = placement->banking;
    int64_t line = position / banking.stride, along = line % banking.extent;
    int64_t pass = line / banking.extent * passes(banking) + along / banking.banks;
    return along % banking.banks * placement_rows(placement) + pass * banking.stride +
           position % banking.stride;
}

void placement_locate(Context *cx, const Placement *placement, Expr *position, Expr **bank,
                      Expr **row)
{
    Banking banking = placement->banking;
    if (banking.banks == 1) {
        *bank = index_literal(cx, 0);
        *row = position;
        return;
    }
    Expr *line = index_divide(cx, position, banking.stride);
    Expr *along = index_remainder(cx, line, banking.extent);
    Expr *pass = index_scale_add(cx, index_divide(cx, line, banking.extent), passes(banking),
                                 index_divide(cx, along, banking.banks));
    *bank = index_remainder(cx, along, banking.banks);
    *row = index_scale_add(cx, pass, banking.stride, index_remainder(cx, position, banking.stride));
}

void placement_require_fit(Context *cx, const Design *design, const Placement *placement,
                           const void *elements, int64_t count)
{
    DType dtype = placement->type.dtype;
    double worst = 0;
    for (int64_t i = 0; placement->number.is_real && i < count && !isnan(worst); i++) {
        double real =
            value_load(dtype, (const char *)elements + (size_t)i * dtype_size(dtype)).real;
        if (!number_holds(placement->number, real) && !(fabs(real) <= fabs(worst)))
            worst = real;
    }
    if (worst == 0)
        return;
    if (!isfinite(worst))
        fail_at(cx, placement->origin,
                "it holds %s, which fixed point cannot\n  help: use a finite value in its place",
                isnan(worst) ? "a NaN" : "an infinity");
    double limit = ldexp(1, number_integer_bits(placement->number) - 1);
    fail_at(cx, placement->origin, "it holds %g, but %s ranges from %g to just below %g\n%s", worst,
            number_name(cx, placement->number), -limit, limit,
            number_advice(cx, design->number, worst));
}

int64_t *placement_encode(Context *cx, const Design *design, const Placement *placement,
                          const void *elements)
{
    int64_t *words = NEW_ARRAY(cx, int64_t, placement->banking.banks * placement_rows(placement));
    DType dtype = placement->type.dtype;
    int64_t count = elements ? type_count(placement->type) : 0;
    placement_require_fit(cx, design, placement, elements, count);
    for (int64_t i = 0; i < count; i++) {
        Value value = value_load(dtype, (const char *)elements + (size_t)i * dtype_size(dtype));
        words[placement_word(placement, i)] = number_encode(placement->number, value);
    }
    return words;
}
