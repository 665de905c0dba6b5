/* Settles a model's inputs from what it declares and what the user gives. */
#include <inttypes.h>
#include <string.h>

#include "graph/leaf.h"
#include "import/state.h"

static const Origin *input_origin(Context *cx, const DeclaredInput *input)
{
    Origin origin = {.kind = "input", .name = input->name};
    return duplicate(cx, &origin, sizeof origin);
}

static const char *declared_text(Context *cx, const DeclaredInput *input)
{
    Text text = text_new(cx);
    text_print(&text, "%s[", dtype_name(input->dtype));
    for (int axis = 0; axis < input->rank; axis++) {
        text_add(&text, axis ? "," : "");
        if (input->dims[axis] >= 0)
            text_print(&text, "%" PRId64, input->dims[axis]);
        else
            text_add(&text, input->symbols[axis] ? printable(cx, input->symbols[axis]) : "?");
    }
    text_add(&text, input->rank < 0 ? "...]" : "]");
    return text_string(&text);
}

static const char *inputs_text(Context *cx, const DeclaredInput *inputs, int count)
{
    Text text = text_new(cx);
    for (int i = 0; i < count; i++)
        text_print(&text, "%s'%s' %s", i ? ", " : "", printable(cx, inputs[i].name),
                   declared_text(cx, &inputs[i]));
    return count ? text_string(&text) : "none";
}

/* Everything that the user said about one input. */
typedef struct {
    const GivenInput *shape, *constant, *data;
} Said;

static const GivenInput **slot_for(Said *said, const GivenInput *given)
{
    if (given->kind == GIVEN_SHAPE || given->kind == GIVEN_TYPE)
        return &said->shape;
    return given->kind == GIVEN_CONSTANT ? &said->constant : &said->data;
}

static int find_by_name(const DeclaredInput *inputs, int count, const char *name)
{
    for (int i = 0; i < count; i++)
        if (strcmp(inputs[i].name, name) == 0)
            return i;
    for (int i = 0; i < count; i++)
        if (inputs[i].alias && strcmp(inputs[i].alias, name) == 0)
            return i;
    return count;
}

static int find_unfilled(const Said *said, int count)
{
    int i = 0;
    while (i < count && (said[i].constant || said[i].data))
        i++;
    return i;
}

/* Named inputs go first, so that the others fill the places that remain. */
static Said *match_given(Import *import, const DeclaredInput *inputs, int count)
{
    Context *cx = import->cx;
    Said *said = NEW_ARRAY(cx, Said, count);
    for (int named = 1; named >= 0; named--)
        for (int i = 0; i < import->request->inputs.count; i++) {
            const GivenInput *given = &import->request->inputs.items[i];
            if ((given->name != NULL) != named)
                continue;
            int at = named ? find_by_name(inputs, count, given->name) : find_unfilled(said, count);
            if (at == count || *slot_for(&said[at], given))
                fail(cx, STATUS_BAD_USAGE, "%s: error: %s %s\n  help: the model's inputs are %s",
                     printable(cx, cx->subject), printable(cx, given->source),
                     at < count ? "gives an input a second time"
                     : named    ? format(cx, "names no input: '%s'", printable(cx, given->name))
                                : "is one input too many",
                     inputs_text(cx, inputs, count));
            *slot_for(&said[at], given) = given;
        }
    return said;
}

/* The shape of one sample of a data set, with the batch axis that the model may have. */
static Type sample_type(const DeclaredInput *input, Type samples)
{
    if (samples.rank == 0)
        return samples;
    if (samples.rank != input->rank)
        return type_without_axis(samples, 0);
    return type_with_dim(samples, 0, input->dims[0] > 0 ? input->dims[0] : 1);
}

static void bind_symbol(Import *import, const DeclaredInput *input, int axis, const char *source)
{
    Context *cx = import->cx;
    const char *symbol = input->symbols[axis];
    const int64_t *known = table_get_named(&import->symbols, symbol);
    if (known && *known != input->dims[axis])
        fail_at(cx, input_origin(cx, input),
                "%s makes '%s' %" PRId64 ", but it is already %" PRId64
                "\n  help: give it the same size everywhere",
                printable(cx, source), printable(cx, symbol), input->dims[axis], *known);
    table_put_named(cx, &import->symbols, symbol, duplicate(cx, &input->dims[axis], sizeof *known));
}

static void apply_given(Import *import, DeclaredInput *input, const GivenInput *given)
{
    Context *cx = import->cx;
    Type type = given->tensor.type;
    if (given->kind == GIVEN_BATCH)
        type = sample_type(input, type);
    bool fits = input->rank < 0 || input->rank == type.rank;
    for (int axis = 0; fits && axis < input->rank; axis++)
        fits = input->dims[axis] < 0 || input->dims[axis] == type.dims[axis];
    if (given->kind == GIVEN_SHAPE)
        type.dtype = input->dtype;
    if (!fits || (given->kind == GIVEN_TYPE && type.dtype != input->dtype))
        fail_at(cx, input_origin(cx, input), "%s is %s, but the model takes %s\n  help: %s",
                printable(cx, given->source), type_text(cx, given->tensor.type),
                declared_text(cx, input), "give it that shape and type; see `ingot inspect`");
    for (int axis = 0; axis < type.rank; axis++) {
        bool open = axis < input->rank && input->dims[axis] < 0;
        input->dims[axis] = type.dims[axis];
        if (open && input->symbols[axis])
            bind_symbol(import, input, axis, given->source);
    }
    input->rank = type.rank;
}

static void apply_dimensions(Import *import, const DeclaredInput *inputs, int count)
{
    Context *cx = import->cx;
    for (int i = 0; i < import->request->dimensions.count; i++) {
        GivenDimension *given = &import->request->dimensions.items[i];
        bool found = false;
        for (int j = 0; j < count; j++)
            for (int axis = 0; axis < inputs[j].rank; axis++)
                found = found || (inputs[j].symbols[axis] &&
                                  strcmp(inputs[j].symbols[axis], given->symbol) == 0);
        if (!found)
            fail(cx, STATUS_BAD_USAGE,
                 "%s: error: --dim names no open size: '%s'\n  help: the model's inputs are %s",
                 printable(cx, cx->subject), printable(cx, given->symbol),
                 inputs_text(cx, inputs, count));
        table_put_named(cx, &import->symbols, given->symbol, &given->size);
    }
}

static _Noreturn void refuse_open_shape(Context *cx, const DeclaredInput *input, int axis)
{
    Text help = text_new(cx);
    if (axis < input->rank && input->symbols[axis]) {
        text_print(&help, "--dim %s=1", printable(cx, input->symbols[axis]));
    } else {
        text_print(&help, "--shape %s=%s", printable(cx, input->name),
                   input->rank < 0 ? "1x3" : "");
        for (int i = 0; i < input->rank; i++)
            text_print(&help, "%s%" PRId64, i ? "x" : "", input->dims[i] < 0 ? 1 : input->dims[i]);
    }
    fail_at(cx, input_origin(cx, input), "%s has no fixed %s\n  help: choose one, as in %s",
            declared_text(cx, input),
            input->rank < 0 ? "shape" : format(cx, "size along axis %d", axis), text_string(&help));
}

static Type settled_type(Import *import, DeclaredInput *input)
{
    if (input->rank < 0)
        refuse_open_shape(import->cx, input, 0);
    for (int axis = 0; axis < input->rank; axis++) {
        if (input->dims[axis] >= 0)
            continue;
        const char *symbol = input->symbols[axis];
        const int64_t *size = symbol ? table_get_named(&import->symbols, symbol) : NULL;
        if (!size && input->defaults[axis] <= 0)
            refuse_open_shape(import->cx, input, axis);
        input->dims[axis] = size ? *size : input->defaults[axis];
    }
    return type_checked(import->cx, input_origin(import->cx, input), input->dtype, input->rank,
                        input->dims);
}

static Node *add_input(Import *import, DeclaredInput *input, Said said)
{
    Graph *g = import->graph;
    Type type = settled_type(import, input);
    g->origin = input_origin(g->cx, input);
    const GivenInput *given = said.constant ? said.constant : said.data;
    const Tensor *value = NULL;
    bool stored = given && !said.constant && import->request->integer_edges &&
                  dtype_is_float(type.dtype) && !dtype_is_float(given->tensor.type.dtype);
    if (given && given->kind != GIVEN_BATCH && !stored) {
        Tensor converted =
            tensor_for_input(g->cx, g->origin, &given->tensor, type.dtype, given->source);
        value = duplicate(g->cx, &converted, sizeof converted);
    }
    if (said.constant && value)
        return build_constant(g, *value);
    list_push(g->cx, &import->examples, value);
    Node *node = build_input(g, input->name, type, input->quantization);
    g->inputs.items[g->inputs.count - 1].alias = input->alias;
    return node;
}

Node **import_inputs(Import *import, const DeclaredInput *declared, int count)
{
    DeclaredInput *inputs = duplicate(import->cx, declared, (size_t)count * sizeof *declared);
    const Said *said = match_given(import, inputs, count);
    apply_dimensions(import, inputs, count);
    for (int i = 0; i < count; i++) {
        const GivenInput *all[] = {said[i].shape, said[i].constant, said[i].data};
        for (int j = 0; j < COUNT(all); j++)
            if (all[j])
                apply_given(import, &inputs[i], all[j]);
    }
    Node **nodes = NEW_ARRAY(import->cx, Node *, count);
    for (int i = 0; i < count; i++)
        nodes[i] = add_input(import, &inputs[i], said[i]);
    return nodes;
}
