#include "import/script/translator.h"

enum { MAX_FOLLOWED_DEPTH = 1000 };

static Expr *known_literal(Translator *t, Expr *expr, int depth);

static Expr *known_element(Translator *t, const Expr *load, int depth)
{
    const TensorNotes *notes = tensor_notes(script_tensor_of(load->load.buffer));
    Type type = notes->tensor.buffer.type;
    if (type_varies(type))
        return NULL;
    int64_t position = 0;
    for (int axis = 0; axis < type.rank; axis++) {
        const Expr *at = known_literal(t, load->load.index->at[axis], depth + 1);
        if (!at || at->value.integer < 0 || at->value.integer >= type.dims[axis])
            return NULL;
        position = position * type.dims[axis] + at->value.integer;
    }
    Tensor stored = tensor_view(type, notes->tensor.data);
    const Tensor *value = notes->tensor.role == SCRIPT_CONSTANT ? &stored : NULL;
    if (notes->source && !notes->is_written)
        value = import_known_value(t->import, notes->source);
    return value ? expr_literal(t->cx, type.dtype, tensor_value(value, position)) : NULL;
}

/* NULL if the value depends on what happens at run time. */
static Expr *known_literal(Translator *t, Expr *expr, int depth)
{
    if (!expr || depth > MAX_FOLLOWED_DEPTH || expr->kind == EXPR_LITERAL)
        return depth > MAX_FOLLOWED_DEPTH ? NULL : expr;
    if (expr->kind == EXPR_LOAD)
        return known_element(t, expr, depth);
    if (expr->kind == EXPR_VARIABLE) {
        Expr *value = known_literal(t, table_get(&t->definitions, &expr, sizeof expr), depth + 1);
        table_put(t->cx, &t->definitions, &expr, sizeof expr, value);
        return value;
    }
    Expr *operands[MAX_SCALAR_ARITY] = {0};
    for (int i = 0; i < scalar_arity(expr->apply.op); i++) {
        operands[i] = known_literal(t, expr->apply.operands[i], depth + 1);
        if (!operands[i])
            return NULL;
    }
    Expr *value = expr_apply_like(t->cx, expr, operands);
    return value->kind == EXPR_LITERAL ? value : NULL;
}

static const Expr *known_number(Translator *t, Item item, const char *role)
{
    Size size;
    if (item_varies(t, item, &size))
        refuse(t, item.at,
               "%s must be known at compile time, but %s varies\n"
               "  help: give that size one value, with --dim NAME=8 or --shape",
               role, size_text(t->cx, size));
    const Expr *value = known_literal(t, item_as_number(t, item).number, 0);
    if (!value)
        refuse(t, item.at,
               "%s must be known at compile time\n"
               "  help: if it comes from an input, fix that with --const NAME=FILE.npy, or a "
               "whole number with --dim NAME=8",
               role);
    return value;
}

int64_t known_integer(Translator *t, Item item, const char *role)
{
    const Expr *value = known_number(t, item, role);
    if (dtype_is_float(value->dtype))
        refuse(t, item.at, "%s must be an integer", role);
    return value->value.integer;
}

double known_real(Translator *t, Item item, const char *role)
{
    const Expr *value = known_number(t, item, role);
    return value_real(value->value, value->dtype);
}

const char *known_text(Translator *t, Item item, const char *role)
{
    if (item.kind != ITEM_TEXT)
        refuse(t, item.at, "%s must be a string, not %s", role, item_kind_text(item));
    return item.text;
}

DType known_dtype(Translator *t, Item item)
{
    DType dtype = DTYPE_FLOAT32;
    if (item.kind != ITEM_NONE && !dtype_from_name(known_text(t, item, "a type"), &dtype))
        refuse(t, item.at,
               "there is no element type '%s'\n"
               "  help: use bool, int8 to int64, uint8 to uint64, float16 to float64, or bfloat16",
               printable(t->cx, item.text));
    return dtype;
}

Type known_type(Translator *t, Item shape, DType dtype)
{
    if (shape.kind != ITEM_TUPLE)
        refuse(t, shape.at, "a shape must be a tuple, not %s\n  help: one axis is written (8,)",
               item_kind_text(shape));
    Size *dims = NEW_ARRAY(t->cx, Size, shape.count);
    for (int axis = 0; axis < shape.count; axis++)
        dims[axis] = known_size(t, shape.items[axis], "a size");
    t->at = shape.at;
    return type_checked(t->cx, NULL, dtype, shape.count, dims);
}
