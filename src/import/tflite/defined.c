#include "import/tflite/defined.h"

#include <string.h>

#include "import/tflite/flexbuffer.h"

static DefinedAttribute passed_on(const Step *step, const char *name, Flex flex)
{
    if (flex.type == FLEX_STRING)
        return (DefinedAttribute){name, .text = flex_text(flex)};
    bool is_list = flex_is_list(flex);
    int64_t count = is_list ? flex_count(flex) : 1;
    DType dtype = DTYPE_INT64;
    for (int64_t i = 0; i < count; i++)
        dtype = (is_list ? flex_item(flex, i) : flex).type == FLEX_REAL ? DTYPE_FLOAT64 : dtype;
    Value *values = NEW_ARRAY(step->g->cx, Value, count);
    for (int64_t i = 0; i < count; i++)
        if (!flex_number(is_list ? flex_item(flex, i) : flex, dtype, &values[i]))
            graph_fail(step->g,
                       "a script cannot take the attribute '%s'\n"
                       "  help: use numbers, lists of numbers or strings",
                       printable(step->g->cx, name));
    Type type = is_list ? TYPE(dtype, count) : type_scalar(dtype);
    return (DefinedAttribute){name, .numbers = tensor_view(type, values)};
}

static void offer(Context *cx, DefinedCall *call, const char *name, Type type, const void *data)
{
    Tensor numbers = tensor_view(type, duplicate(cx, data, (size_t)type_bytes(type)));
    list_push(cx, &call->attributes,
              (DefinedAttribute){name, .numbers = numbers, .is_offered = true});
}

/* Options in any other form are left for the script to decode. */
static void pass_options(const Step *step, DefinedCall *call)
{
    Context *cx = step->g->cx;
    FlatVector bytes = step->source->custom_options;
    FlatFile file = {cx, {bytes.data, (size_t)bytes.count}};
    offer(cx, call, "custom_options", TYPE(DTYPE_UINT8, bytes.count), bytes.data);
    Flex map;
    if (!flex_root(&file, FLEX_MAP, &map))
        return;
    for (int64_t i = 0; i < flex_count(map); i++) {
        const char *name = flex_key(map, i);
        DefinedAttribute attribute = passed_on(step, name, flex_item(map, i));
        attribute.is_offered = strcmp(name, "T") == 0; /* TensorFlow's name for the element type */
        list_push(cx, &call->attributes, attribute);
    }
}

static void offer_list(Context *cx, DefinedCall *call, const char *name, FlatVector list)
{
    Type type = list.count == 1 ? type_scalar(list.dtype) : TYPE(list.dtype, list.count);
    if (list.count)
        offer(cx, call, name, type, list.data);
}

static void offer_tensor(Context *cx, DefinedCall *call, const char *stem,
                         const ModelTensor *tensor)
{
    FlatVector shape = tensor->shape;
    offer(cx, call, format(cx, "%s_shape", stem), TYPE(shape.dtype, shape.count), shape.data);
    offer_list(cx, call, format(cx, "%s_scale", stem), tensor->scales);
    offer_list(cx, call, format(cx, "%s_zero_point", stem), tensor->zero_points);
}

void step_apply_definition(Step *step, const GivenOperator *definition)
{
    Context *cx = step->g->cx;
    Node **inputs = NEW_ARRAY(cx, Node *, step->source->inputs.count);
    DefinedCall call = {inputs, step->source->inputs.count,
                        .output_count = step->source->outputs.count};
    for (int i = 0; i < call.input_count; i++)
        if (step_has_input(step, i)) {
            inputs[i] = step_input(step, i);
            offer_tensor(cx, &call, format(cx, "input_%d", i), step_input_tensor(step, i));
        }
    for (int i = 0; i < call.output_count; i++)
        offer_tensor(cx, &call, format(cx, "output_%d", i), step_output_tensor(step, i));
    pass_options(step, &call);
    Ports results = definition_apply(step_import(step), definition, &call);
    for (int i = 0; i < call.output_count; i++)
        step_set_output(step, i, results.items[i].node);
}
