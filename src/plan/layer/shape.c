#include "plan/layer/shape.h"

#include <assert.h>

#include "plan/layer/layer.h"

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
