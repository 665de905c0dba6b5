#include "plan/layer/shape.h"

#include <assert.h>

#include "graph/replaceable.h"
#include "plan/layer/numbers.h"

const void *layer_shaped_call(LayerBuilder *layer, const char *file, const char *function,
                              const char *type, size_t size)
{
    layer_call(layer, file, function);
    layer->call->parameter_type = type;
    layer->shape = (ShapeBytes){allocate(layer->planner->cx, 1, size), size};
    return layer->shape.start;
}

static bool are_same_bytes(ShapeBytes a, ShapeBytes b)
{
    return a.start == b.start && a.size == b.size;
}

/* From the shape down, as in "image.y.in". The search runs backwards because a struct of one member
 * has the same bytes as that member, which is named after it. */
static const char *path_of(const LayerBuilder *layer, ShapeField field)
{
    for (int i = layer->parts.count - 1; i >= 0; i--)
        if (are_same_bytes(layer->parts.items[i].member, field.owner))
            return format(layer->planner->cx, "%s.%s", layer->parts.items[i].name, field.name);
    assert(are_same_bytes(layer->shape, field.owner) && "a part comes from SHAPE_PART");
    return field.name;
}

void shape_name_part(LayerBuilder *layer, ShapeField part)
{
    part.name = path_of(layer, part);
    list_push(layer->planner->cx, &layer->parts, part);
}

/* Every field is set here. */
static void set_field(LayerBuilder *layer, ShapeField field, Parameter parameter)
{
    parameter.name = path_of(layer, field);
    parameter.offset = (const char *)field.member.start - (const char *)layer->shape.start;
    for (int i = 0; i < layer->call->parameters.count; i++)
        assert(layer->call->parameters.items[i].offset != parameter.offset);
    list_push(layer->planner->cx, &layer->call->parameters, parameter);
}

void shape_set_integer(LayerBuilder *layer, ShapeField field, int64_t value)
{
    set_field(layer, field, (Parameter){.dtype = DTYPE_INT32, .value = {.integer = value}});
}

void shape_set_real(LayerBuilder *layer, ShapeField field, double value)
{
    set_field(layer, field,
              (Parameter){.dtype = DTYPE_FLOAT32, .value = value_of_real(DTYPE_FLOAT32, value)});
}

void shape_set_symbol(LayerBuilder *layer, ShapeField field, const char *symbol)
{
    set_field(layer, field, (Parameter){.symbol = symbol});
}

void shape_set_replaceable_integer(LayerBuilder *layer, ShapeField field, int64_t value)
{
    Value integer = {.integer = value};
    if (layer->planner->cx->replaces_weights)
        shape_set_symbol(layer, field, layer_number(layer, NULL, DTYPE_INT32, integer)->name);
    else
        shape_set_integer(layer, field, value);
}

void shape_set_replaceable_real(LayerBuilder *layer, ShapeField field, double value)
{
    Value real = value_of_real(DTYPE_FLOAT32, value);
    if (layer->planner->cx->replaces_weights)
        shape_set_symbol(layer, field, layer_number(layer, NULL, DTYPE_FLOAT32, real)->name);
    else
        shape_set_real(layer, field, value);
}

void shape_set_unless_round(LayerBuilder *layer, ShapeField field, double value)
{
    (real_is_round(value) ? shape_set_real : shape_set_replaceable_real)(layer, field, value);
}

Choice layer_choice(LayerBuilder *layer, int chosen, int count)
{
    Choice choice = {chosen, count, NULL};
    if (layer->planner->cx->replaces_weights && count > 1)
        choice.variable = layer_number(layer, NULL, DTYPE_INT32, (Value){.integer = chosen})->name;
    return choice;
}

/* Tests rather than a table, so that any number in the weights gives one of the forms. */
const char *choice_symbol(LayerBuilder *layer, Choice choice, const char *const *symbols)
{
    if (!choice.variable)
        return symbols[choice.chosen];
    Text text = text_new(layer->planner->cx);
    for (int i = choice.count - 1; i > 0; i--)
        text_print(&text, "%s == %d ? %s : ", choice.variable, i, symbols[i]);
    text_add(&text, symbols[0]);
    return text_string(&text);
}
