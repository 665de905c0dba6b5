#include "import/state_pairs.h"

#include <string.h>

#include "graph/leaf.h"
#include "import/dimensions.h"
#include "import/state.h"

enum { LISTED_PORTS = 12 };

bool state_names_input(const GivenState *given, const char *name, const char *alias)
{
    return dimension_matches(given->input, name) ||
           (alias && dimension_matches(given->input, alias));
}

bool input_is_state(const ImportRequest *request, const DeclaredInput *input)
{
    for (int i = 0; i < request->states.count; i++)
        if (state_names_input(&request->states.items[i], input->name, input->alias))
            return true;
    return false;
}

bool state_is_named(const Import *import, const char *name)
{
    return input_is_state(import->request, &(DeclaredInput){.name = name});
}

/* What is left of a pattern, and of the name that it is to match. */
typedef struct {
    const char *pattern, *name;
} Rest;

/* Moves on to the next star, or the end. */
static bool skip_text(Rest *rest)
{
    size_t length = strcspn(rest->pattern, "*");
    if (strncmp(rest->pattern, rest->name, length) != 0)
        return false;
    *rest = (Rest){rest->pattern + length, rest->name + length};
    return true;
}

/* Both patterns have as many stars, and each stands for the same text in both names. */
static bool match_together(Rest input, Rest output)
{
    if (!skip_text(&input) || !skip_text(&output))
        return false;
    if (!*input.pattern)
        return !*input.name && !*output.name;
    input.pattern++;
    output.pattern++;
    for (; !match_together(input, output); input.name++, output.name++)
        if (!*input.name || *input.name != *output.name)
            return false;
    return true;
}

static bool pairs_ports(const GivenState *given, const Port *input, const Port *output)
{
    const char *inputs[] = {input->name, input->alias}, *outputs[] = {output->name, output->alias};
    for (int i = 0; i < COUNT(inputs); i++)
        for (int j = 0; inputs[i] && j < COUNT(outputs); j++)
            if (outputs[j] &&
                match_together((Rest){given->input, inputs[i]}, (Rest){given->output, outputs[j]}))
                return true;
    return false;
}

/* NULL unless the output is the next value of a state. */
static Node *input_paired_with(const Import *import, const Port *output)
{
    const Ports inputs = import->graph->inputs;
    for (int i = 0; i < import->request->states.count; i++)
        for (int j = 0; j < inputs.count; j++)
            if (pairs_ports(&import->request->states.items[i], &inputs.items[j], output))
                return inputs.items[j].node;
    return NULL;
}

static bool is_placeholder(Context *cx, const Node *value, Type state)
{
    if (!constant_of(value) || value->type.dtype != state.dtype || value->type.rank != state.rank)
        return false;
    for (int axis = 0; axis < state.rank; axis++)
        if (value->type.dims[axis] == 0 && size_range(cx, state.dims[axis]).low > 0)
            return true;
    return false;
}

void state_keep_through_branch(const Import *import, Branch *branch, char *const *names)
{
    for (int side = false; side <= true; side++) {
        SideResults results = branch->sides[side].results;
        for (int i = 0; i < results.count; i++) {
            Node *input = input_paired_with(import, &(Port){.name = names[i]});
            if (input && results.items[i] &&
                is_placeholder(import->cx, results.items[i], input->type))
                results.items[i] = input;
        }
    }
}

static const char *quoted(Context *cx, const Port *port)
{
    return format(cx, "'%s'", printable(cx, port->name));
}

const char *ports_listing(Context *cx, const char *side, Ports ports)
{
    Text text = text_new(cx);
    text_print(&text, "the model's %s are %s", side, ports.count ? "" : "none");
    for (int i = 0; i < ports.count && i < LISTED_PORTS; i++)
        text_print(&text, "%s%s", i ? ", " : "", quoted(cx, &ports.items[i]));
    if (ports.count > LISTED_PORTS)
        text_print(&text, " and %d more", ports.count - LISTED_PORTS);
    return text_string(&text);
}

static _Noreturn void refuse(Context *cx, const GivenState *given, const char *fault,
                             const char *remedy)
{
    fail(cx, STATUS_BAD_USAGE, "%s: error: --state '%s=%s' %s\n  help: %s",
         printable(cx, cx->subject), printable(cx, given->input), printable(cx, given->output),
         fault, remedy);
}

static int find_output(const Graph *graph, const GivenState *given, const Port *input)
{
    Context *cx = graph->cx;
    const Port *outputs = graph->outputs.items;
    int found = -1;
    for (int i = 0; i < graph->outputs.count; i++) {
        if (!pairs_ports(given, input, &outputs[i]))
            continue;
        if (found >= 0)
            refuse(cx, given,
                   format(cx, "pairs the input %s with both %s and %s", quoted(cx, input),
                          quoted(cx, &outputs[found]), quoted(cx, &outputs[i])),
                   "give that pair a --state of its own, with names that only it has");
        found = i;
    }
    if (found < 0)
        refuse(cx, given, format(cx, "names no output for the input %s", quoted(cx, input)),
               ports_listing(cx, "outputs", graph->outputs));
    return found;
}

static void add_pair(const Graph *graph, const GivenState *given, StatePairs *pairs, int input)
{
    Context *cx = graph->cx;
    StatePair pair = {input, find_output(graph, given, &graph->inputs.items[input])};
    for (int i = 0; i < pairs->count; i++) {
        bool same_input = pairs->items[i].input == input;
        if (same_input || pairs->items[i].output == pair.output)
            refuse(cx, given,
                   format(cx, "binds the %s %s a second time", same_input ? "input" : "output",
                          quoted(cx, same_input ? &graph->inputs.items[input]
                                                : &graph->outputs.items[pair.output])),
                   "each input and each output may be in one pair");
    }
    list_push(cx, pairs, pair);
}

static void require_input(const Graph *graph, const GivenState *given)
{
    for (int i = 0; i < graph->inputs.count; i++)
        if (state_names_input(given, graph->inputs.items[i].name, graph->inputs.items[i].alias))
            return;
    refuse(graph->cx, given, "names no input",
           format(graph->cx, "the input comes first, and %s",
                  ports_listing(graph->cx, "inputs", graph->inputs)));
}

StatePairs state_pairs_find(const Graph *graph, const ImportRequest *request)
{
    const GivenState *given = request->states.items;
    for (int i = 0; i < request->states.count; i++)
        require_input(graph, &given[i]);
    StatePairs pairs = {0};
    for (int input = 0; input < graph->inputs.count; input++) {
        const Port *port = &graph->inputs.items[input];
        for (int i = 0; i < request->states.count; i++)
            if (state_names_input(&given[i], port->name, port->alias))
                add_pair(graph, &given[i], &pairs, input);
    }
    if (pairs.count && pairs.count == graph->outputs.count)
        refuse(graph->cx, &given[request->states.count - 1], "leaves the model no output",
               "export the model with another output, such as a copy of the state");
    return pairs;
}
