/* Casts that C has no operator for. Those of a half or tiny type go by way of its widened one. */
#include <inttypes.h>

#include "loop/range.h"
#include "target/c/loops.h"

static const char *converted(Printer *p, const char *operand, DType from, DType to)
{
    const char *function =
        format(p->cx, "%s_from_%s", to == DTYPE_FLOAT32 ? "float" : dtype_name(to),
               from == DTYPE_FLOAT32 ? "float" : dtype_name(from));
    prelude_need_conversion(p->prelude, function);
    return format(p->cx, "%s(%s)", function, operand);
}

static bool is_exact_in_float(const Expr *x)
{
    if (dtype_is_float(x->dtype))
        return x->dtype == DTYPE_FLOAT32;
    return x->dtype != DTYPE_UINT64 && range_within(x->range, (Range){-(1 << 24), 1 << 24});
}

/* A value of the widened type that narrows to what `x` itself would. */
static const char *ready_to_narrow(Printer *p, Expr *x, DType to)
{
    Context *cx = p->cx;
    if (dtype_is_float(to) && !is_exact_in_float(x)) {
        prelude_need_conversion(p->prelude, "rounded_to_odd");
        return format(cx, "rounded_to_odd(%s)", c_expression(p, expr_cast(cx, x, DTYPE_FLOAT64)));
    }
    if (dtype_is_float(to) || !dtype_is_float(x->dtype))
        return c_expression(p, expr_cast(cx, x, dtype_widened(to)));
    const char *function = prelude_need_scalar(p->prelude, "truncated_or_zero_T", x->dtype);
    return format(cx, "(%s)%s(%s, %" PRId64 ", %" PRId64 ")", c_type(dtype_widened(to)), function,
                  c_expression(p, x), dtype_range(to).low, dtype_range(to).high);
}

Expr *c_storage_cast(Printer *p, const Expr *cast)
{
    Expr *source = cast->apply.operands[0];
    DType from = source->dtype, to = cast->dtype;
    if (!dtype_is_storage(from)) {
        const char *text = converted(p, ready_to_narrow(p, source, to), dtype_widened(to), to);
        return expr_variable(p->cx, text, to, cast->range);
    }
    const char *text = converted(p, c_expression(p, source), from, dtype_widened(from));
    return expr_cast(p->cx, expr_variable(p->cx, text, dtype_widened(from), source->range), to);
}

static bool is_float_in_c(DType dtype)
{
    return dtype_is_float(dtype) && !dtype_is_storage(dtype);
}

/* Every other type is an integer in C. */
const char *c_bit_cast(Printer *p, const Expr *cast)
{
    const Expr *source = cast->apply.operands[0];
    const char *text = c_expression(p, source), *function = NULL;
    if (is_float_in_c(source->dtype))
        function = format(p->cx, "bits_of_%s", dtype_name(source->dtype));
    if (is_float_in_c(cast->dtype)) {
        function = format(p->cx, "%s_with_bits", dtype_name(cast->dtype));
        text = format(p->cx, "(uint%d_t)(%s)", dtype_bits(cast->dtype), text);
    }
    if (function)
        prelude_need_conversion(p->prelude, function);
    return format(p->cx, "(%s)%s(%s)", c_type(cast->dtype), function ? function : "", text);
}
