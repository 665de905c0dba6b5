/* What stands between a script's layers, and decides which of them run. */
#include <string.h>

#include "base/integer.h"
#include "import/script/translator.h"

void step_require_among_layers(Translator *t, const char *function, const char *at,
                               const char *help)
{
    if (t->layer || t->level->depth || t->operator_name)
        refuse(t, at, "%s() stands only among whole layers, in a model's own function\n  help: %s",
               function, help);
}

void step_add(Translator *t, ScriptStep step)
{
    finish_layer(t);
    list_push(t->cx, &t->script->steps, duplicate(t->cx, &step, sizeof step));
}

/* Whether the number is an element that is always there, and always in the same place. */
static bool is_at_fixed_place(Translator *t, const Expr *number, int64_t *position)
{
    if (number->kind != EXPR_LOAD)
        return false;
    const Buffer *buffer = number->load.buffer;
    Size offset = 0;
    for (int axis = 0; axis < buffer->type.rank; axis++) {
        const Expr *at = number->load.index->at[axis];
        if (at->kind != EXPR_LITERAL || at->range.low < 0 ||
            at->range.low >= size_range(t->cx, buffer->type.dims[axis]).low)
            return false;
        offset = size_affine(t->cx, at->range.low, buffer->layout.strides[axis], offset);
    }
    *position = offset;
    return !size_varies(offset) && script_tensor_of(buffer)->role != SCRIPT_CONSTANT;
}

void step_read(Translator *t, ScriptStep *step, Expr *number, const char *at)
{
    if (is_at_fixed_place(t, number, &step->position)) {
        step->scalar = script_tensor_of(number->load.buffer);
        return;
    }
    ScriptTensor *tensor = tensor_new(t, SCRIPT_WORKING, type_scalar(number->dtype), at);
    tensor->buffer.name = "value";
    emit_assignment(t, tensor_place(t, tensor_item(tensor, at), (Item){.kind = ITEM_TUPLE}, at),
                    number);
    step->scalar = tensor;
    step->position = 0;
}

/* Adds the step that opens a block of layers. Returns what close_layers needs. */
static int open_layers(Translator *t, ScriptStep step, const char *at)
{
    if (t->repeat_depth == MAX_NESTING)
        refuse(t, at, "repeats and branches are nested too deeply; the limit is %d", MAX_NESTING);
    step_add(t, step);
    int outer = t->repeat;
    t->repeat = t->script->steps.count - 1;
    t->repeat_depth++;
    return outer;
}

static void close_layers(Translator *t, int outer)
{
    t->repeat_depth--;
    t->repeat = outer;
}

static const ScriptTensor *repeat_condition(Translator *t, Item condition)
{
    if (condition.kind == ITEM_NONE)
        return NULL;
    const ScriptTensor *tensor = condition.kind == ITEM_TENSOR ? condition.tensor : NULL;
    if (!tensor || tensor->role != SCRIPT_WORKING || tensor->buffer.type.dtype != DTYPE_BOOL ||
        type_count(tensor->buffer.type) != 1)
        refuse(t, condition.at, "the condition must be an allocated tensor of one bool");
    return tensor;
}

void execute_repeat(Translator *t, const Syntax *loop, const Arguments *given)
{
    if (t->layer || t->level->depth || t->depth || t->operator_name)
        refuse(t, given->at,
               "repeat() runs whole layers, so it stands only among them, in a model's own function"
               "\n  help: use range here");
    const Item *items = arguments_match(t, given, "trips condition ", 1);
    ScriptTensor *counter = tensor_new(t, SCRIPT_COUNTER, type_scalar(DTYPE_INT32), loop->at);
    counter->buffer.name = loop->text;
    Size trips = known_size(t, items[0], "the trips");
    ScriptStep step = {SCRIPT_REPEAT,
                       .trips = size_varies(trips) ? trips : clamped(trips, 0, INT32_MAX),
                       .counter = counter, .scalar = repeat_condition(t, items[1])};
    names_prepare(t, loop);
    int outer = open_layers(t, step, given->at);
    execute_loop_body(t, loop, item_as_number(t, tensor_item(counter, loop->at)));
    close_layers(t, outer);
    step.kind = SCRIPT_REPEAT_END;
    step_add(t, step);
}

static void execute_side(Translator *t, ScriptStep opening, const Syntax *body, const char *at)
{
    int outer = open_layers(t, opening, at);
    extent_open(t);
    execute_statement(t, body);
    extent_close(t);
    close_layers(t, outer);
}

bool execute_branch(Translator *t, const Syntax *statement)
{
    const Syntax *const *parts = statement->parts.items;
    if (strcmp(called_name(parts[0]), "branch") != 0)
        return false;
    const Global *own = table_get_named(&t->module->globals, "branch");
    if (own && own->is_function)
        return false;
    const char *at = parts[0]->at;
    step_require_among_layers(t, "branch", at, "use a plain `if` here");
    if (t->depth)
        refuse(t, at, "branch() cannot be in a function that is called\n  help: use a plain `if`");
    if (import_graph(t->import)->computes_both_sides)
        refuse(t, at,
               "this target, or --train or --quantize, cannot skip whole layers\n"
               "  help: use a plain `if` inside each layer");
    Arguments given = call_arguments(t, parts[0]);
    ScriptStep step = {.kind = SCRIPT_BRANCH};
    step_read(t, &step, item_condition(t, *arguments_match(t, &given, "condition ", 1)), at);
    names_prepare(t, statement);
    execute_side(t, step, parts[1], at);
    execute_side(t, (ScriptStep){.kind = SCRIPT_OTHERWISE}, parts[2], at);
    step_add(t, (ScriptStep){.kind = SCRIPT_BRANCH_END});
    return true;
}
