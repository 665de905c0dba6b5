/* Settles a model's inputs from what it declares and what the user gives. */
#include <inttypes.h>
#include <string.h>

#include "graph/leaf.h"
#include "import/dimensions.h"
#include "import/state.h"
#include "import/state_pairs.h"

const Origin *input_origin(Context *cx, const DeclaredInput *input)
{
    Origin origin = {.kind = "input", .name = input->name};
    return duplicate(cx, &origin, sizeof origin);
}

const char *declared_text(Context *cx, const DeclaredInput *input)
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

const char *inputs_text(Context *cx, const DeclaredInput *inputs, int count)
{
    Text text = text_new(cx);
    for (int i = 0; i < count; i++)
        text_print(&text, "%s'%s' %s", i ? ", " : "", printable(cx, inputs[i].name),
                   declared_text(cx, &inputs[i]));
    return count ? text_string(&text) : "none";
}

static const GivenInput **slot_for(Said *said, const GivenInput *given)
{
    if (given->kind == GIVEN_SHAPE || given->kind == GIVEN_TYPE)
        return &said->all[SAID_SHAPE];
    return given->kind == GIVEN_CONSTANT ? &said->all[SAID_CONSTANT] : &said->all[SAID_DATA];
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

static int find_unfilled(const Import *import, const DeclaredInput *inputs, const Said *said,
                         int count)
{
    int i = 0;
    while (i < count && (said[i].all[SAID_CONSTANT] || said[i].all[SAID_DATA] ||
                         input_is_state(import->request, &inputs[i])))
        i++;
    return i;
}

static void refuse_value_for_state(const Import *import, const DeclaredInput *input, Said said)
{
    const GivenInput *value = said.all[said.all[SAID_CONSTANT] ? SAID_CONSTANT : SAID_DATA];
    if (value && input_is_state(import->request, input))
        fail(import->cx, STATUS_BAD_USAGE,
             "%s: error: %s gives a value to '%s', which --state has made a state\n"
             "  help: leave out one of the two",
             printable(import->cx, import->cx->subject), printable(import->cx, value->source),
             printable(import->cx, input->name));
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
            int at = named ? find_by_name(inputs, count, given->name)
                           : find_unfilled(import, inputs, said, count);
            if (at == count || *slot_for(&said[at], given))
                fail(cx, STATUS_BAD_USAGE, "%s: error: %s %s\n  help: the model's inputs are %s",
                     printable(cx, cx->subject), printable(cx, given->source),
                     at < count ? "gives an input a second time"
                     : named    ? format(cx, "names no input: '%s'", printable(cx, given->name))
                                : "is one input too many",
                     inputs_text(cx, inputs, count));
            *slot_for(&said[at], given) = given;
            refuse_value_for_state(import, &inputs[at], said[at]);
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

Type given_type(const DeclaredInput *input, const GivenInput *given)
{
    return given->kind == GIVEN_BATCH ? sample_type(input, given->tensor.type) : given->tensor.type;
}

/* An input that the model gives no shape takes the rank, with every size open. */
static void require_fit(Context *cx, DeclaredInput *input, const GivenInput *given)
{
    Type type = given_type(input, given);
    bool fits = input->rank < 0 || input->rank == type.rank;
    for (int axis = 0; fits && axis < input->rank; axis++)
        fits =
            input->dims[axis] < 0 || (input->dims[axis] == type.dims[axis] && !given->slack[axis]);
    if (!fits || (given->kind == GIVEN_TYPE && type.dtype != input->dtype))
        fail_at(cx, input_origin(cx, input), "%s is %s, but the model takes %s\n  help: %s",
                printable(cx, given->source), type_text(cx, given->tensor.type),
                declared_text(cx, input), "give it that shape and type; see `ingot inspect`");
    for (int axis = 0; input->rank < 0 && axis < type.rank; axis++)
        input->dims[axis] = -1;
    input->rank = type.rank;
}

static const Tensor *given_value(Import *import, Type type, Said said)
{
    Graph *g = import->graph;
    const GivenInput *constant = said.all[SAID_CONSTANT];
    const GivenInput *given = constant ? constant : said.all[SAID_DATA];
    bool stored = given && !constant && import->request->integer_edges &&
                  dtype_is_float(type.dtype) && !dtype_is_float(given->tensor.type.dtype);
    if (!given || given->kind == GIVEN_BATCH || !given->tensor.data || stored ||
        (!constant && type_varies(type)))
        return NULL;
    Tensor value = tensor_for_input(g->cx, g->origin, &given->tensor, type.dtype, given->source);
    return duplicate(g->cx, &value, sizeof value);
}

static Node *add_input(Import *import, const DeclaredInput *input, InputTypes types, Said said)
{
    Graph *g = import->graph;
    g->origin = input_origin(g->cx, input);
    const Tensor *value = given_value(import, types.given, said);
    if (said.all[SAID_CONSTANT] && value)
        return build_constant(g, *value);
    list_push(g->cx, &import->examples, value);
    list_push(g->cx, &import->agreed_types, types.agreed);
    Node *node = build_input(g, input->name, types.given, input->quantization);
    g->inputs.items[g->inputs.count - 1].alias = input->alias;
    return node;
}

static bool has_guessed_name(const DeclaredInput *input)
{
    return input->rank > 0 && input->symbols[0] && input->defaults[0] > 0;
}

/* Where a format names no size, its importer guesses that all open first axes are one batch. They
 * may differ, as two lists of points do, if the user gives each input its own. */
static void drop_guessed_names(const Import *import, DeclaredInput *inputs, const Said *said,
                               int count)
{
    int guesses = 0;
    for (int i = 0; i < count; i++) {
        if (!has_guessed_name(&inputs[i]))
            continue;
        const GivenDimension *given = dimension_given(import->request, inputs[i].symbols[0]);
        bool has_value = said[i].all[SAID_CONSTANT] || said[i].all[SAID_DATA];
        bool has_own = said[i].all[SAID_SHAPE] || (has_value && !given);
        if (!has_own || (given && !dimension_matches(given->symbol, NULL)))
            return;
        guesses++;
    }
    for (int i = 0; guesses > 1 && i < count; i++)
        if (has_guessed_name(&inputs[i]))
            inputs[i].symbols[0] = NULL;
}

Node **import_inputs(Import *import, const DeclaredInput *declared, int count)
{
    DeclaredInput *inputs = duplicate(import->cx, declared, (size_t)count * sizeof *declared);
    const Said *said = match_given(import, inputs, count);
    for (int i = 0; i < count; i++)
        for (int kind = 0; kind < SAID_COUNT; kind++)
            if (said[i].all[kind])
                require_fit(import->cx, &inputs[i], said[i].all[kind]);
    drop_guessed_names(import, inputs, said, count);
    const InputTypes *types = settle_input_sizes(import, inputs, said, count);
    Node **nodes = NEW_ARRAY(import->cx, Node *, count);
    for (int i = 0; i < count; i++)
        nodes[i] = add_input(import, &inputs[i], types[i], said[i]);
    return nodes;
}
