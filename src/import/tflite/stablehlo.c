/* StableHLO's elementwise operators, and the subgraphs that consist of one. */
#include "import/tflite/stablehlo.h"

#include <string.h>

ScalarOp stablehlo_for_type(ScalarOp op, DType dtype)
{
    if (dtype == DTYPE_BOOL && (op == SCALAR_ADD || op == SCALAR_MAXIMUM))
        return SCALAR_OR;
    return dtype == DTYPE_BOOL && (op == SCALAR_MULTIPLY || op == SCALAR_MINIMUM) ? SCALAR_AND : op;
}

static bool is_pair_of(FlatVector list, int a, int b)
{
    return list.count == 2 && model_index(list, 0) == a && model_index(list, 1) == b;
}

/* The first option of an ADD or a MUL is its activation. */
static bool only_combines_arguments(const Subgraph *body)
{
    int a = model_index(body->inputs, 0), b = model_index(body->inputs, 1);
    const ModelOperator *only = body->operators;
    return body->operator_count == 1 &&
           (is_pair_of(only->inputs, a, b) || is_pair_of(only->inputs, b, a)) &&
           model_index(only->outputs, 0) == model_index(body->outputs, 0) &&
           !flat_integer(only->options, 0, DTYPE_UINT8, 0);
}

ScalarOp stablehlo_combination(const Step *step, int field)
{
    static const struct {
        const char *names[2];
        ScalarOp op;
    } known[] = {
        {{"ADD", "STABLEHLO_ADD"}, SCALAR_ADD},
        {{"MUL", "STABLEHLO_MULTIPLY"}, SCALAR_MULTIPLY},
        {{"MAXIMUM", "STABLEHLO_MAXIMUM"}, SCALAR_MAXIMUM},
        {{"MINIMUM", "STABLEHLO_MINIMUM"}, SCALAR_MINIMUM},
        {{"LOGICAL_AND", "STABLEHLO_AND"}, SCALAR_AND},
        {{"LOGICAL_OR", "STABLEHLO_OR"}, SCALAR_OR},
    };
    const Subgraph *body = model_callee(step->frame->translation->model, step->source, field);
    if (body->inputs.count != 2 || body->outputs.count != 1)
        step_refuse_option(step, "working on several tensors at once");
    if (model_index(body->outputs, 0) == model_index(body->inputs, 1))
        return SCALAR_SELECT;
    const char *name =
        only_combines_arguments(body) ? builtin_name(step->g->cx, body->operators) : "";
    for (int i = 0; i < COUNT(known); i++)
        if (strcmp(name, known[i].names[0]) == 0 || strcmp(name, known[i].names[1]) == 0)
            return stablehlo_for_type(known[i].op, step_input(step, 0)->type.dtype);
    step_refuse_option(step, "combining values by other than one sum, product, maximum, minimum, "
                             "`and` or `or`");
}

KnownIntegers stablehlo_list(const Step *step, int field, int count, int64_t usual)
{
    KnownIntegers list = step_option_longs(step, field);
    if (list.count && list.count != count)
        graph_fail(step->g, "a list in its options has %d elements, but its input needs %d",
                   list.count, count);
    while (list.count < count)
        list.values[list.count++] = usual;
    return list;
}

static Node *convert_binary(Step *step)
{
    Node *a = step_input(step, 0), *b = step_input(step, 1);
    return build_binary(step->g, stablehlo_for_type(step->builtin->variant, a->type.dtype), a, b);
}

const Builtin tflite_stablehlo_arithmetic[] = {
    {"STABLEHLO_ADD", convert_binary, SCALAR_ADD, NO_OPTIONS, .any_size = true},
    {"STABLEHLO_MULTIPLY", convert_binary, SCALAR_MULTIPLY, NO_OPTIONS, .any_size = true},
    {"STABLEHLO_MAXIMUM", convert_binary, SCALAR_MAXIMUM, NO_OPTIONS, .any_size = true},
    {"STABLEHLO_MINIMUM", convert_binary, SCALAR_MINIMUM, NO_OPTIONS, .any_size = true},
    {"STABLEHLO_AND", convert_binary, SCALAR_AND, NO_OPTIONS, .any_size = true},
    {"STABLEHLO_SHIFT_LEFT", convert_binary, SCALAR_SHIFT_LEFT, NO_OPTIONS, .any_size = true},
    {0},
};
