/* Settles the size along each axis of each input: a number, or a symbol within bounds.
 *
 * Axes that have one name share the symbol of the first. A run is given every axis all the same,
 * and checks that they are equal where it reads the input. A merged decoder needs that: its empty
 * cache has the name of a size that is not empty. */
#include <inttypes.h>
#include <string.h>

#include "base/integer.h"
#include "graph/leaf.h"
#include "import/dimensions.h"
#include "import/operand_sizes.h"
#include "import/state.h"
#include "import/state_pairs.h"
#include "import/survey.h"
#include "loop/range.h"
#include "op/agree.h"

/* All the axes that have one name, or one that has none. */
typedef struct {
    const char *name;
    Range range;
    bool is_bounded;  /* some option or file has given the range */
    bool is_explicit; /* and not by a pattern, so it holds even where the name is a formula */
    bool is_given;    /* by a run: some input that is no state has it */
    bool is_sampled;  /* only data has given the range */
    bool has_size, has_axis;
    Size size;
} OpenSize;

typedef struct {
    Import *import;
    const DeclaredInput *inputs;
    int count;
    Table named;                 /* to OpenSize */
    OpenSize *(*axes)[MAX_RANK]; /* by input; NULL where the model has fixed the size */
    int64_t capacity;            /* of the largest state that starts empty */
} Settling;

const char *range_text(Context *cx, Range range)
{
    return range.low == range.high ? format(cx, "%" PRId64, range.low)
                                   : format(cx, "%" PRId64 "..%" PRId64, range.low, range.high);
}

static OpenSize *open_size(Settling *settling, const char *name)
{
    Context *cx = settling->import->cx;
    OpenSize *open = name ? table_get_named(&settling->named, name) : NULL;
    if (open)
        return open;
    open = NEW(cx, OpenSize);
    open->name = name;
    const GivenDimension *given = dimension_given(settling->import->request, name);
    if (given)
        *open = (OpenSize){name, given->range, true,
                           .is_explicit = name && !strcmp(given->symbol, name)};
    if (name)
        table_put_named(cx, &settling->named, name, open);
    return open;
}

/* A shape or a constant narrows the range. Data only has to lie in it, unless it is the first to
 * say anything. */
static void apply_range(Settling *settling, int input, int axis, const GivenInput *given,
                        Range range)
{
    Context *cx = settling->import->cx;
    OpenSize *open = settling->axes[input][axis];
    bool is_data = given->kind == GIVEN_EXAMPLE || given->kind == GIVEN_BATCH;
    if (!open->is_bounded || (!is_data && (!open->is_explicit || range_within(range, open->range))))
        *open = (OpenSize){open->name, range, .is_bounded = true, .is_explicit = true,
                           .is_sampled = is_data};
    if (range_within(range, open->range))
        return;
    const char *name =
        open->name ? format(cx, "'%s'", printable(cx, open->name)) : format(cx, "axis %d", axis);
    const Origin *origin = input_origin(cx, &settling->inputs[input]);
    if (open->range.low == open->range.high)
        fail_at(cx, origin,
                "%s makes %s %s, but it is already %" PRId64
                "\n  help: give it the same size everywhere",
                printable(cx, given->source), name, range_text(cx, range), open->range.low);
    Range wider = {smaller(range.low, open->range.low), larger(range.high, open->range.high)};
    fail_at(cx, origin, "%s makes %s %s, which is outside %s\n  help: %s %s",
            printable(cx, given->source), name, range_text(cx, range), range_text(cx, open->range),
            open->name ? "allow it with --dim" : "give that axis, with --shape, the range",
            printable(cx, format(cx, "%s%s%s", open->name ? open->name : "", open->name ? "=" : "",
                                 range_text(cx, wider))));
}

static void apply_given(Settling *settling, int input, const GivenInput *given)
{
    Type type = given_type(&settling->inputs[input], given);
    for (int axis = 0; axis < type.rank; axis++)
        if (settling->axes[input][axis])
            apply_range(settling, input, axis, given,
                        (Range){type.dims[axis] - given->slack[axis], type.dims[axis]});
}

static bool is_state(const Settling *settling, int input)
{
    return input_is_state(settling->import->request, &settling->inputs[input]);
}

/* A size that only states have is 0 after a reset, whatever its range says. */
static void let_states_start_empty(Settling *settling)
{
    for (int i = 0; i < settling->count; i++)
        for (int axis = 0; axis < settling->inputs[i].rank; axis++)
            if (settling->axes[i][axis])
                settling->axes[i][axis]->is_given |= !is_state(settling, i);
    for (int i = 0; i < settling->count; i++)
        for (int axis = 0; axis < settling->inputs[i].rank; axis++) {
            OpenSize *open = settling->axes[i][axis];
            if (!open || open->is_given || open->range.low == open->range.high)
                continue;
            open->range.low = 0;
            settling->capacity = larger(settling->capacity, open->range.high);
        }
}

static Size symbol_for(Settling *settling, OpenSize *open, const char *name)
{
    if (!open->has_size)
        open->size = size_new_symbol(settling->import->cx, name, open->range);
    open->has_size = true;
    return open->size;
}

static bool find_named(void *owner, const char *name, Size *size)
{
    Settling *settling = owner;
    OpenSize *open = table_get_named(&settling->named, name);
    if (open && open->is_bounded)
        *size = symbol_for(settling, open, name);
    return open && open->is_bounded;
}

/* A range that is given for a formula can only narrow it. */
static void work_out_formula(Settling *settling, OpenSize *open)
{
    Graph *g = settling->import->graph;
    bool is_fixed = open->is_bounded && open->range.low == open->range.high;
    if (!open->name || open->has_size || (is_fixed && open->is_explicit) ||
        !dimension_from_formula(g->cx, open->name, find_named, settling, &open->size))
        return;
    if (open->is_bounded && !is_fixed && size_varies(open->size)) {
        /* A pattern's bound does not keep a mask from covering a cache that has a larger one. */
        if (!open->is_explicit)
            open->range.high = larger(open->range.high, settling->capacity);
        const char *name = printable(g->cx, open->name);
        const char *cause =
            format(g->cx, "the size '%s' is outside %s; --dim '%s=LOW..HIGH' sets that", name,
                   range_text(g->cx, open->range), name);
        graph_require_at_most(g, open->range.low, open->size, cause);
        graph_require_at_most(g, open->size, open->range.high, cause);
        open->size = size_narrowed(g->cx, open->size, open->range);
    }
    open->range = size_range(g->cx, open->size);
    open->range.low = larger(open->range.low, 0);
    open->is_bounded = open->has_size = open->has_axis = true;
}

static _Noreturn void refuse_open_shape(Context *cx, const DeclaredInput *input, int axis,
                                        const char *bounds)
{
    Text help = text_new(cx);
    if (axis < input->rank && input->symbols[axis]) {
        const char *name = printable(cx, input->symbols[axis]);
        const char *quote = strcmp(name, identifier_characters(cx, name)) ? "'" : "";
        text_print(&help, "--dim %s%s=1%s, or bounds, as in --dim %s%s=%s%s", quote, name, quote,
                   quote, name, bounds, quote);
    } else {
        text_print(&help, "--shape %s=%s", printable(cx, input->name),
                   input->rank < 0 ? "1x3" : "");
        for (int i = 0; i < input->rank; i++)
            text_print(&help, "%s%" PRId64, i ? "x" : "", input->dims[i] < 0 ? 1 : input->dims[i]);
        text_print(&help, ", where a size may be a range, such as %s", bounds);
    }
    fail_at(cx, input_origin(cx, input), "%s has no fixed %s\n  help: choose one, as in %s",
            declared_text(cx, input),
            input->rank < 0 ? "shape" : format(cx, "size along axis %d", axis), text_string(&help));
}

static void settle_axis(Settling *settling, int input, int axis, InputTypes *types)
{
    Context *cx = settling->import->cx;
    const DeclaredInput *declared = &settling->inputs[input];
    OpenSize *open = settling->axes[input][axis];
    if (!open->is_bounded && declared->defaults[axis] <= 0)
        refuse_open_shape(cx, declared, axis, open->is_given ? "1..128" : "0..1024");
    if (!open->is_bounded) {
        types->given.dims[axis] = types->agreed.dims[axis] = declared->defaults[axis];
        return;
    }
    const char *input_name = declared->alias ? declared->alias : declared->name;
    const char *name = open->name ? open->name : format(cx, "%s:%d", input_name, axis);
    types->agreed.dims[axis] = symbol_for(settling, open, name);
    bool is_checked = open->has_axis && !is_state(settling, input);
    types->given.dims[axis] = is_checked ? size_new_symbol(cx, name, open->range) : open->size;
    open->has_axis = true;
    Symbol *symbol = size_as_symbol(cx, types->given.dims[axis]);
    if (symbol)
        symbol->option = open->name ? format(cx, "--dim '%s=LOW..HIGH'", open->name)
                                    : format(cx, "--shape '%s=...'", declared->name);
}

static InputTypes settle_input(Settling *settling, int input)
{
    Context *cx = settling->import->cx;
    const DeclaredInput *declared = &settling->inputs[input];
    if (declared->rank < 0)
        refuse_open_shape(cx, declared, 0, "1..128");
    InputTypes types = {0};
    for (int axis = 0; axis < declared->rank; axis++)
        if (settling->axes[input][axis])
            settle_axis(settling, input, axis, &types);
        else
            types.given.dims[axis] = types.agreed.dims[axis] = declared->dims[axis];
    const Origin *origin = input_origin(cx, declared);
    types.given = type_checked(cx, origin, declared->dtype, declared->rank, types.given.dims);
    types.agreed = type_checked(cx, origin, declared->dtype, declared->rank, types.agreed.dims);
    return types;
}

static void require_dimensions_used(const Settling *settling)
{
    Context *cx = settling->import->cx;
    const ImportRequest *request = settling->import->request;
    for (int i = 0; i < request->dimensions.count; i++) {
        const char *pattern = request->dimensions.items[i].symbol;
        bool found = dimension_matches(pattern, NULL) || is_data_name(pattern);
        for (int j = 0; j < settling->count; j++)
            for (int axis = 0; axis < settling->inputs[j].rank; axis++)
                found = found || dimension_matches(pattern, settling->inputs[j].symbols[axis]);
        if (!found)
            fail(cx, STATUS_BAD_USAGE,
                 "%s: error: --dim names no open size: '%s'\n  help: the model's inputs are %s",
                 printable(cx, cx->subject), printable(cx, pattern),
                 inputs_text(cx, settling->inputs, settling->count));
    }
}

static bool find_any(void *owner, const char *name, Size *size)
{
    const Settling *settling = owner;
    *size = 1;
    return table_get_named(&settling->named, name) != NULL;
}

static AxisKind survey_axis(Settling *settling, int input, int axis, Range *range)
{
    const DeclaredInput *declared = &settling->inputs[input];
    const OpenSize *open = settling->axes[input][axis];
    int64_t own = open ? declared->defaults[axis] : declared->dims[axis];
    *range = open && open->is_bounded ? open->range : (Range){own, own};
    if (!open)
        return AXIS_BOUNDED;
    Size unused;
    if (open->name &&
        dimension_from_formula(settling->import->cx, open->name, find_any, settling, &unused))
        return AXIS_FORMULA;
    if (open->is_bounded)
        return open->is_sampled ? AXIS_DEFAULT : AXIS_BOUNDED;
    return own > 0 ? AXIS_DEFAULT : AXIS_OPEN;
}

static _Noreturn void end_with_survey(Settling *settling, const Said *said, InputSurvey *survey)
{
    Context *cx = settling->import->cx;
    for (int i = 0; i < settling->count; i++) {
        SurveyedInput input = {settling->inputs[i], .is_state = is_state(settling, i)};
        for (int axis = 0; axis < input.declared.rank; axis++)
            input.kinds[axis] = survey_axis(settling, i, axis, &input.ranges[axis]);
        if (!said[i].all[SAID_CONSTANT])
            list_push(cx, &survey->inputs, input);
    }
    survey->is_complete = true;
    fail(cx, STATUS_FAILED, "the survey is complete");
}

InputTypes *settle_input_sizes(Import *import, const DeclaredInput *inputs, const Said *said,
                               int count)
{
    Context *cx = import->cx;
    Settling settling = {import, inputs, count,
                         .axes = allocate(cx, (size_t)count, sizeof *settling.axes)};
    require_dimensions_used(&settling);
    for (int i = 0; i < count; i++)
        for (int axis = 0; axis < inputs[i].rank; axis++)
            if (inputs[i].dims[axis] < 0)
                settling.axes[i][axis] = open_size(&settling, inputs[i].symbols[axis]);
    for (int kind = 0; kind < SAID_COUNT; kind++)
        for (int i = 0; i < count; i++)
            if (said[i].all[kind])
                apply_given(&settling, i, said[i].all[kind]);
    let_states_start_empty(&settling);
    if (import->request->survey)
        end_with_survey(&settling, said, import->request->survey);
    for (int i = 0; i < count; i++)
        for (int axis = 0; axis < inputs[i].rank; axis++) {
            import->graph->origin = input_origin(cx, &inputs[i]);
            if (settling.axes[i][axis])
                work_out_formula(&settling, settling.axes[i][axis]);
        }
    InputTypes *types = NEW_ARRAY(cx, InputTypes, count);
    /* States come last, so that a size which an input has too is that input's. */
    for (int states = 0; states <= 1; states++)
        for (int i = 0; i < count; i++)
            if (is_state(&settling, i) == states)
                types[i] = settle_input(&settling, i);
    return types;
}

Node *import_read(Import *import, Node *node)
{
    if (node->op != &op_input || !node->varies)
        return node;
    Graph *g = import->graph;
    Type agreed = import->agreed_types.items[leaf_position(node)];
    for (int axis = 0; axis < agreed.rank; axis++)
        graph_require(
            g, (Requirement){
                   node->type.dims[axis], agreed.dims[axis], true,
                   .cause = format(g->cx,
                                   "its size along axis %d is not %s, as the other inputs have it",
                                   axis, size_text(g->cx, agreed.dims[axis])),
                   .origin = node->origin});
    return build_same_shape(g, node, agreed);
}
