/* Arithmetic follows TVM: integers widen to the wider operand, floats win over integers, and //
 * and % round down. */
#include <math.h>
#include <string.h>

#include "import/script/translator.h"
#include "loop/range.h"

/* A division mentions its operands several times, so without a bound nesting would be exponential.
 */
enum { MAX_SHARED_SIZE = 1024 };

Item item_number(Expr *number, const char *at)
{
    return (Item){ITEM_NUMBER, at, .number = number};
}

Item item_weak(Context *cx, DType dtype, Value value, const char *at)
{
    return (Item){ITEM_NUMBER, at, expr_literal(cx, dtype, value), .weak = true};
}

Item item_integer(Context *cx, int64_t integer, const char *at)
{
    return item_weak(cx, DTYPE_INT64, (Value){.integer = integer}, at);
}

const char *item_kind_text(Item item)
{
    static const char *const texts[] = {[ITEM_NONE] = "None",
                                        [ITEM_NUMBER] = "a number",
                                        [ITEM_TEXT] = "a string",
                                        [ITEM_TUPLE] = "a tuple",
                                        [ITEM_TENSOR] = "a tensor",
                                        [ITEM_FLAT] = "a tensor",
                                        [ITEM_AXIS] = "the bounds of an axis"};
    return texts[item.kind];
}

Item item_as_number(Translator *t, Item item)
{
    if (item.kind == ITEM_TENSOR && item.tensor->buffer.type.rank == 0)
        return tensor_subscript(t, item, (Item){.kind = ITEM_TUPLE}, item.at);
    if (item.kind == ITEM_TENSOR)
        refuse(t, item.at,
               "a number is needed here, not a tensor\n  help: '%s' is %s; give it one index for "
               "each axis",
               printable(t->cx, item.tensor->buffer.name),
               type_text(t->cx, item.tensor->buffer.type));
    if (item.kind != ITEM_NUMBER)
        refuse(t, item.at, "a number is needed here, not %s", item_kind_text(item));
    return item;
}

static DType natural_type(Item number)
{
    DType dtype = number.number->dtype;
    if (!number.weak || dtype == DTYPE_BOOL)
        return dtype;
    if (dtype_is_float(dtype))
        return DTYPE_FLOAT32;
    return range_within(number.number->range, dtype_range(DTYPE_INT32)) ? DTYPE_INT32 : dtype;
}

Expr *item_cast(Translator *t, Item item, DType dtype)
{
    return expr_cast(t->cx, item_as_number(t, item).number, dtype);
}

Expr *item_typed(Translator *t, Item item)
{
    item = item_as_number(t, item);
    return item_cast(t, item, natural_type(item));
}

Expr *item_condition(Translator *t, Item item)
{
    return item_cast(t, item, DTYPE_BOOL);
}

Expr *item_index(Translator *t, Item item)
{
    Expr *index = item_typed(t, item);
    if (dtype_is_float(index->dtype))
        refuse(t, item.at, "an integer is needed here, not a %s\n  help: convert it with int32()",
               dtype_name(index->dtype));
    if (index->dtype == DTYPE_UINT32 || index->dtype == DTYPE_UINT64)
        index = expr_with(t->cx, SCALAR_MINIMUM, index, INT32_MAX);
    else if (index->dtype == DTYPE_INT64)
        index = expr_clamp(t->cx, index, INT32_MIN, INT32_MAX);
    return expr_cast(t->cx, index, DTYPE_INT32);
}

/* Python holds a tiny number in its widened type, and computes in that. */
static DType computed_type(DType dtype)
{
    return dtype_is_tiny(dtype) ? dtype_widened(dtype) : dtype;
}

/* The types are listed narrowest first, with each unsigned type after its signed one. */
DType item_common_type(Translator *t, Item a, Item b)
{
    a = item_as_number(t, a);
    b = item_as_number(t, b);
    if (a.weak && b.weak)
        return a.number->dtype > b.number->dtype ? a.number->dtype : b.number->dtype;
    DType first = natural_type(a), second = natural_type(b);
    if (first == second)
        return first;
    first = computed_type(first);
    second = computed_type(second);
    if (a.weak != b.weak && dtype_is_float(a.weak ? second : first))
        return a.weak ? second : first;
    if (first != second && dtype_is_half(first) && dtype_is_half(second))
        return DTYPE_FLOAT32;
    return first > second ? first : second;
}

static Item apply_weak(Translator *t, ScalarOp op, Expr *a, Expr *b, const char *at)
{
    Expr *result = expr_binary(t->cx, op, a, b);
    bool grows = op == SCALAR_ADD || op == SCALAR_SUBTRACT || op == SCALAR_MULTIPLY ||
                 op == SCALAR_POWER || op == SCALAR_SHIFT_LEFT;
    if (grows && a->dtype == DTYPE_INT64) {
        Value reals[] = {{.real = (double)a->value.integer}, {.real = (double)b->value.integer}};
        double exact = op == SCALAR_SHIFT_LEFT ? reals[0].real * exp2(reals[1].real)
                                               : scalar_apply(op, DTYPE_FLOAT64, reals).real;
        if (fabs(exact - (double)result->value.integer) > 0x1p62)
            refuse(t, at, "this integer needs more than 64 bits");
    }
    return item_weak(t->cx, result->dtype, result->value, at);
}

Item number_apply(Translator *t, ScalarOp op, Item a, Item b, const char *at)
{
    bool weak = a.weak && b.weak;
    DType dtype = computed_type(item_common_type(t, a, b));
    if (op >= SCALAR_FLOOR && !dtype_is_float(dtype))
        dtype = weak ? DTYPE_FLOAT64 : DTYPE_FLOAT32;
    bool is_shift = op == SCALAR_SHIFT_LEFT || op == SCALAR_SHIFT_RIGHT;
    if (dtype == DTYPE_BOOL && (is_shift || !scalar_accepts(op, dtype)))
        dtype = weak ? DTYPE_INT64 : DTYPE_INT32;
    bool wants_int32 = op >= SCALAR_MULTIPLY_HIGH && op <= SCALAR_LEADING_ZEROS;
    if (wants_int32 && (dtype < DTYPE_INT32 || (weak && dtype == DTYPE_INT64))) {
        dtype = DTYPE_INT32;
        weak = false;
    }
    DType working = dtype_is_half(dtype) ? DTYPE_FLOAT32 : dtype;
    if (!scalar_accepts(op, working))
        refuse(t, at, "this works on %s, not on %s", wants_int32 ? "int32" : "integers",
               dtype_name(dtype));
    Expr *left = expr_cast(t->cx, item_cast(t, a, a.weak ? dtype : working), working);
    Expr *right = expr_cast(t->cx, item_cast(t, b, b.weak ? dtype : working), working);
    if (weak)
        return apply_weak(t, op, left, right, at);
    Expr *result = expr_binary(t->cx, op, left, right);
    return item_number(scalar_is_comparison(op) ? result : expr_cast(t->cx, result, dtype), at);
}

Item number_unary(Translator *t, const char *symbol, Item a, const char *at)
{
    a = item_as_number(t, a);
    if (strcmp(symbol, "+") == 0)
        return a;
    if (strcmp(symbol, "not") == 0)
        a.number = item_condition(t, a);
    else if (a.number->dtype == DTYPE_BOOL)
        a.number = item_cast(t, a, a.weak ? DTYPE_INT64 : DTYPE_INT32);
    return number_apply(t, strcmp(symbol, "-") == 0 ? SCALAR_NEGATE : SCALAR_NOT, a, a, at);
}

Item number_shared(Translator *t, Item a)
{
    a = item_as_number(t, a);
    if (a.number->size > MAX_SHARED_SIZE)
        a.number = emit_variable(t, "value", a.number);
    return a;
}

/* Written so that it folds to the plain operation where ranges show both signs. */
static Item floored_integers(Translator *t, bool quotient, Item a, Item b, const char *at)
{
    Context *cx = t->cx;
    Item rest = number_apply(t, SCALAR_REMAINDER, a, b, at);
    Item result = quotient ? number_apply(t, SCALAR_DIVIDE, a, b, at) : rest;
    DType dtype = rest.number->dtype;
    if (!dtype_is_signed(dtype))
        return result;
    Expr *divisor = item_cast(t, b, dtype), *zero = expr_integer(cx, dtype, 0);
    Expr *differs = expr_select(cx, expr_binary(cx, SCALAR_LESS, divisor, zero),
                                expr_binary(cx, SCALAR_LESS, zero, rest.number),
                                expr_binary(cx, SCALAR_LESS, rest.number, zero));
    Expr *step = quotient ? expr_cast(cx, differs, dtype) : expr_select(cx, differs, divisor, zero);
    result.number = expr_binary(cx, quotient ? SCALAR_SUBTRACT : SCALAR_ADD, result.number, step);
    return result;
}

static Item floored(Translator *t, bool quotient, Item a, Item b, const char *at)
{
    a = number_shared(t, a);
    b = number_shared(t, b);
    if (!dtype_is_float(item_common_type(t, a, b))) {
        if (expr_is_integer(b.number, 0))
            refuse(t, at, "this divides by zero");
        Item result = floored_integers(t, quotient, a, b, at);
        size_note_division(t, quotient, a, b, result);
        return result;
    }
    Item ratio = number_apply(t, SCALAR_DIVIDE, a, b, at);
    Item whole = number_apply(t, SCALAR_FLOOR, ratio, ratio, at);
    if (quotient)
        return whole;
    return number_apply(t, SCALAR_SUBTRACT, a, number_apply(t, SCALAR_MULTIPLY, whole, b, at), at);
}

static Item divided(Translator *t, Item a, Item b, const char *at)
{
    if (a.weak && b.weak)
        a.number = item_cast(t, a, DTYPE_FLOAT64);
    if (!dtype_is_float(item_common_type(t, a, b)))
        refuse(t, at,
               "`/` on two integers is ambiguous\n"
               "  help: write // to round down, truncdiv() to round to zero, or cast to float32");
    return number_apply(t, SCALAR_DIVIDE, a, b, at);
}

Item number_binary(Translator *t, const char *symbol, Item a, Item b, const char *at)
{
    static const struct {
        const char *symbol;
        ScalarOp op;
    } operators[] = {
        {"+", SCALAR_ADD},         {"-", SCALAR_SUBTRACT},    {"*", SCALAR_MULTIPLY},
        {"**", SCALAR_POWER},      {"&", SCALAR_AND},         {"|", SCALAR_OR},
        {"^", SCALAR_XOR},         {"<<", SCALAR_SHIFT_LEFT}, {">>", SCALAR_SHIFT_RIGHT},
        {"==", SCALAR_EQUAL},      {"!=", SCALAR_NOT_EQUAL},  {"<", SCALAR_LESS},
        {"<=", SCALAR_LESS_EQUAL},
    };
    if (strcmp(symbol, "**") == 0 && a.weak && b.weak && b.number->range.high < 0)
        a.number = item_cast(t, a, DTYPE_FLOAT64);
    for (int i = 0; i < COUNT(operators); i++)
        if (strcmp(symbol, operators[i].symbol) == 0)
            return number_apply(t, operators[i].op, a, b, at);
    if (symbol[0] == '>')
        return number_apply(t, symbol[1] ? SCALAR_LESS_EQUAL : SCALAR_LESS, b, a, at);
    if (strcmp(symbol, "/") == 0)
        return divided(t, a, b, at);
    return floored(t, symbol[0] == '/', a, b, at);
}
