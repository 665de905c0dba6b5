#include "plan/layer/numbers.h"

static const char *table_name(bool is_real)
{
    return is_real ? "reals" : "integers";
}

bool layer_can_hold_number(DType dtype)
{
    return dtype == DTYPE_FLOAT32 || dtype == DTYPE_INT32 || dtype == DTYPE_INT16 ||
           dtype_is_8_bit(dtype);
}

static int count_numbers(const Layer *layer, bool is_real)
{
    int count = 0;
    for (int i = 0; i < layer->numbers.count; i++)
        count += dtype_is_float(layer->numbers.items[i].variable->dtype) == is_real;
    return count;
}

Expr *layer_number(LayerBuilder *builder, const void *key, DType dtype, Value value)
{
    builder = builder->first ? builder->first : builder;
    Context *cx = builder->planner->cx;
    Layer *layer = builder->layer;
    Expr *variable = key ? table_get(&builder->numbers, &key, sizeof key) : NULL;
    if (variable)
        return variable;
    bool is_real = dtype_is_float(dtype);
    int position = count_numbers(layer, is_real);
    const char *name = format(cx, "%s_%d", is_real ? "real" : "integer", position);
    variable = expr_variable(cx, name, dtype, dtype_range(dtype));
    list_push(cx, &layer->numbers, (LayerNumber){variable, value, table_name(is_real), position});
    table_put(cx, &builder->numbers, &key, sizeof key, variable);
    return variable;
}

static void add_table(LayerBuilder *builder, DType dtype)
{
    const Layer *layer = builder->layer;
    bool is_real = dtype_is_float(dtype);
    Type type = TYPE(dtype, count_numbers(layer, is_real));
    if (!type_count(type))
        return;
    int32_t *words = NEW_ARRAY(builder->planner->cx, int32_t, type_count(type));
    for (int i = 0; i < layer->numbers.count; i++) {
        const LayerNumber *number = &layer->numbers.items[i];
        if (dtype_is_float(number->variable->dtype) == is_real)
            value_store(dtype, &words[number->position], number->value);
    }
    Location location = planner_constant(builder->planner, table_name(is_real), type);
    location.storage->data = words;
    layer_argument(builder, table_name(is_real), type, location, USE_SCALE);
}

void layer_add_numbers(LayerBuilder *builder)
{
    add_table(builder, DTYPE_INT32);
    add_table(builder, DTYPE_FLOAT32);
}
