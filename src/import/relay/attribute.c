/* Reads an operator's attributes. */
#include <string.h>

#include "import/relay/call.h"

/* The position of `word` in a list such as "a, b, c", or -1. */
static int position_in(const char *list, const char *word)
{
    size_t length = strlen(word);
    for (int position = 0; list && *list; position++) {
        size_t own = strcspn(list, ",");
        if (own == length && memcmp(list, word, length) == 0)
            return position;
        list += own + (list[own] ? 2 : 0);
    }
    return -1;
}

bool relay_has_attribute(const RelayOperator *translation, const char *name)
{
    return position_in(translation->attributes, name) >= 0;
}

const Literal *attr_find(const RelayCall *call, const char *name)
{
    for (int i = 0; i < call->term->attributes.count; i++) {
        const RelayAttribute *attribute = &call->term->attributes.items[i];
        if (strcmp(attribute->name, name) == 0 && attribute->value.kind != LITERAL_NONE)
            return &attribute->value;
    }
    return NULL;
}

const Literal *attr_require(const RelayCall *call, const char *name)
{
    const Literal *value = attr_find(call, name);
    if (!value)
        graph_fail(call->g, "%s needs the attribute '%s'", call->term->translation->name, name);
    return value;
}

void attr_refuse(const RelayCall *call, const char *name, const char *wanted)
{
    const Literal *value = attr_find(call, name);
    source_fail(call->evaluator->source, value ? value->at : call->term->at, "'%s' should be %s",
                name, wanted);
}

static int64_t integer_of(const RelayCall *call, const char *name, const Literal *value)
{
    if (value->kind != LITERAL_NUMBER || dtype_is_float(value->number.dtype))
        source_fail(call->evaluator->source, value->at, "expected an integer for '%s'", name);
    return value->number.integer;
}

int64_t attr_integer(const RelayCall *call, const char *name, int64_t otherwise)
{
    const Literal *value = attr_find(call, name);
    return value ? integer_of(call, name, value) : otherwise;
}

int64_t attr_required_integer(const RelayCall *call, const char *name)
{
    return integer_of(call, name, attr_require(call, name));
}

double attr_real(const RelayCall *call, const char *name, double otherwise)
{
    return attr_find(call, name) ? attr_required_real(call, name) : otherwise;
}

double attr_required_real(const RelayCall *call, const char *name)
{
    const Literal *value = attr_require(call, name);
    if (value->kind != LITERAL_NUMBER)
        attr_refuse(call, name, "a number");
    return value->number.real;
}

bool attr_flag(const RelayCall *call, const char *name, bool otherwise)
{
    const Literal *value = attr_find(call, name);
    if (value && (value->kind != LITERAL_NUMBER || dtype_is_float(value->number.dtype)))
        attr_refuse(call, name, "True or False");
    return value ? value->number.integer != 0 : otherwise;
}

const char *attr_text(const RelayCall *call, const char *name, const char *otherwise)
{
    const Literal *value = attr_find(call, name);
    if (value && value->kind != LITERAL_STRING)
        attr_refuse(call, name, "a string");
    return value && value->string[0] ? value->string : otherwise;
}

int attr_choice(const RelayCall *call, const char *name, const char *choices)
{
    const char *text = attr_text(call, name, NULL);
    int position = text ? position_in(choices, text) : 0;
    if (position < 0)
        attr_refuse(call, name, format(call->cx, "one of %s", choices));
    return position;
}

DType attr_dtype(const RelayCall *call, const char *name, DType otherwise)
{
    bool absent = strcmp(attr_text(call, name, "void"), "void") == 0;
    return absent ? otherwise : attr_required_dtype(call, name);
}

DType attr_required_dtype(const RelayCall *call, const char *name)
{
    (void)attr_require(call, name);
    DType dtype;
    if (!dtype_from_name(attr_text(call, name, ""), &dtype) || dtype_is_tiny(dtype))
        attr_refuse(call, name, "an element type, such as \"float32\" or \"int8\"");
    return dtype;
}

static int axis_of(const RelayCall *call, const char *name, int64_t axis, int rank)
{
    if (axis < -rank || axis >= rank)
        attr_refuse(call, name, format(call->cx, "an axis of a tensor of rank %d", rank));
    return (int)(axis < 0 ? axis + rank : axis);
}

int attr_axis(const RelayCall *call, const char *name, int64_t otherwise, int rank)
{
    return axis_of(call, name, attr_integer(call, name, otherwise), rank);
}

static void add_integers(const RelayCall *call, const char *name, const Literal *value,
                         RelayIntegers *integers)
{
    if (value->kind != LITERAL_LIST)
        list_push(call->cx, integers, integer_of(call, name, value));
    for (int i = 0; value->kind == LITERAL_LIST && i < value->list.count; i++)
        add_integers(call, name, &value->list.items[i], integers);
}

RelayIntegers attr_integers(const RelayCall *call, const char *name)
{
    RelayIntegers integers = {0};
    const Literal *value = attr_find(call, name);
    if (value)
        add_integers(call, name, value, &integers);
    return integers;
}

AxisSet attr_axes(const RelayCall *call, const char *name, int rank)
{
    RelayIntegers list = attr_integers(call, name);
    AxisSet axes = 0;
    for (int i = 0; i < list.count; i++) {
        AxisSet axis = 1U << axis_of(call, name, list.items[i], rank);
        if (axes & axis)
            attr_refuse(call, name, "a list that names no axis twice");
        axes |= axis;
    }
    return axes;
}

Type attr_shape(const RelayCall *call, const char *name, DType dtype)
{
    (void)attr_require(call, name);
    RelayIntegers sizes = attr_integers(call, name);
    return type_checked(call->cx, call->g->origin, dtype, sizes.count, sizes.items);
}
