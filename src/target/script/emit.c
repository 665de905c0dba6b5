#include "target/script/emit.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "target/runtime.h"
#include "target/script/writer.h"

static Array *array_of(const Writer *w, const Storage *storage)
{
    return &w->arrays[storage->id];
}

static void name_slot(Writer *w, const Slot *slot, Array *array)
{
    array->buffer.name = writer_take_name(w, writer_short_name(w->cx, slot->name));
}

static void name_arrays(Writer *w)
{
    const Slots *inputs = &w->plan->inputs, *outputs = &w->plan->outputs;
    for (int i = 0; i < inputs->count; i++)
        name_slot(w, &inputs->items[i], array_of(w, inputs->items[i].storage));
    for (int i = 0; i < outputs->count; i++)
        name_slot(w, &outputs->items[i], w->results[i].array);
    writer_name_sizes(w);
    for (int i = 0; i < w->plan->steps.count; i++) {
        const Step *step = &w->plan->steps.items[i];
        if (step->kind != STEP_LOOP_BEGIN)
            continue;
        Array *counter = array_of(w, step->loop->counter);
        counter->buffer.name = writer_take_name(w, "trip");
        counter->is_scalar = true;
    }
    for (int i = 0; i < w->mentioned.count; i++) {
        Array *array = w->mentioned.items[i];
        if (!array->buffer.name)
            array->buffer.name =
                writer_take_name(w, array->wanted_name ? array->wanted_name : "value");
    }
    w->suffixes = (Table){0};
}

static bool is_all_zero(const Storage *storage)
{
    const uint8_t *bytes = storage->data;
    return !storage->bytes || !bytes ||
           (!bytes[0] && memcmp(bytes, bytes + 1, (size_t)storage->bytes - 1) == 0);
}

static OutputFile write_stored_arrays(Writer *w, const char *file_name)
{
    OutputFile file = {.name = file_name};
    int64_t offset = 0;
    const char *gap = "\n";
    for (int i = 0; i < w->mentioned.count; i++) {
        const Array *array = w->mentioned.items[i];
        const Storage *storage = array->storage;
        if (storage->space == SPACE_ARENA)
            continue;
        const char *place = "";
        if (storage->space == SPACE_CONSTANT || !is_all_zero(storage)) {
            place = format(w->cx, ", \"%s\", %" PRId64, file_name, offset);
            list_push(w->cx, &file.parts, (Bytes){storage->data, (size_t)storage->bytes});
            offset += storage->bytes;
        }
        writer_line(w, "%s%s = %s(%s%s)", gap, array->buffer.name,
                    storage->space == SPACE_STATE ? "state" : "constant",
                    python_shape_and_dtype(w, array->buffer.type, false), place);
        gap = "";
    }
    return file;
}

/* What the model says of an input or output beyond its type. */
static const char *slot_keywords(const Writer *w, const Slot *slot, const Array *array)
{
    Text text = text_new(w->cx);
    if (strcmp(slot->name, array->buffer.name) != 0)
        text_print(&text, ", name=%s", python_string(w->cx, slot->name));
    if (slot->alias)
        text_print(&text, ", alias=%s", python_string(w->cx, slot->alias));
    if (slot->quantization.scale != 0 && isfinite(slot->quantization.scale))
        text_print(&text, ", scale=%s, zero_point=%" PRId64,
                   python_real(w->cx, DTYPE_FLOAT64, slot->quantization.scale),
                   slot->quantization.zero_point);
    return text_string(&text);
}

static void write_signature(Writer *w, const char *function)
{
    const Slots *inputs = &w->plan->inputs;
    text_print(&w->text, "\n\n@script\ndef %s(%s", function, inputs->count ? "\n" : "");
    for (int i = 0; i < inputs->count; i++) {
        const Slot *slot = &inputs->items[i];
        Array *array = array_of(w, slot->storage);
        const char *keywords = slot_keywords(w, slot, array), *type = dtype_name(slot->type.dtype);
        array->is_scalar = slot->type.rank == 0 && !keywords[0];
        if (!array->is_scalar)
            type = format(w->cx, "Tensor(%s%s)", python_shape_and_dtype(w, slot->type, true),
                          keywords);
        writer_line(w, "    %s: %s,", array->buffer.name, type);
    }
    writer_line(w, "):");
}

static void write_declaration(Writer *w, const Array *array)
{
    const Slot *slot = array->output;
    if (!slot) {
        write_allocation(w, array);
        return;
    }
    writer_line(w, "%s = output_tensor(%s%s)", array->buffer.name,
                python_shape_and_dtype(w, slot->type, false), slot_keywords(w, slot, array));
}

typedef LIST(const Array *) Arrays;

/* By step: the arrays to declare before it. Each waits for its first use, but comes before any
 * block that it outlives. */
static const Arrays *place_declarations(const Writer *w)
{
    const Plan *plan = w->plan;
    Arrays *before = NEW_ARRAY(w->cx, Arrays, plan->steps.count);
    for (int i = 0; i < w->mentioned.count; i++) {
        const Array *array = w->mentioned.items[i];
        const Storage *storage = array->storage;
        if (storage->space != SPACE_ARENA || storage->input >= 0 || array->is_scalar ||
            array->is_local)
            continue;
        int last = storage->output >= 0 ? plan->steps.count : array->last_step;
        int step = writer_place_before(w, array->first_step, last);
        list_push(w->cx, &before[step], array);
    }
    return before;
}

static void write_layer(Writer *w, int position)
{
    const Layer *layer = w->plan->layers.items[position];
    Text operators = text_new(w->cx);
    for (int i = 0; i < layer->operators.count; i++)
        text_print(&operators, ", %s", python_string(w->cx, layer->operators.items[i]));
    writer_line(w, "with layer(%s%s):", python_string(w->cx, layer->name), text_string(&operators));
    write_body(w, &w->blocks[position]);
    writer_close_scope(w, 0);
}

static void write_repeat(Writer *w, const PlanLoop *loop)
{
    writer_line(w, "for %s in repeat(%s%s%s):", array_of(w, loop->counter)->buffer.name,
                python_size(w, loop->trips), loop->condition ? ", " : "",
                loop->condition ? array_of(w, loop->condition)->buffer.name : "");
}

static void write_step(Writer *w, int position)
{
    const Step *step = &w->plan->steps.items[position];
    if (step->kind == STEP_LAYER)
        write_layer(w, step->layer);
    else if (step->kind == STEP_SIZE)
        write_size_step(w, position);
    else if (step->kind == STEP_IF)
        writer_line(w, "if branch(%s):", python_expression(w, writer_scalar(w, step->condition)));
    else
        write_repeat(w, step->loop);
}

static void write_steps(Writer *w)
{
    const Arrays *declarations = place_declarations(w);
    const Step *before = NULL; /* the last that was written */
    for (int i = 0; i < w->plan->steps.count; i++) {
        const Step *step = &w->plan->steps.items[i];
        if (size_step_is_silent(w, i))
            continue;
        bool starts_block = !before || step_opens_block(before);
        if (step_closes_block(step)) {
            if (starts_block)
                writer_line(w, "pass");
            w->indent--;
            if (step->kind == STEP_ELSE)
                writer_line(w, "else:");
        } else {
            text_add(&w->text, starts_block || (step->size && before->size) ? "" : "\n");
            for (int j = 0; j < declarations[i].count; j++)
                write_declaration(w, declarations[i].items[j]);
            write_step(w, i);
        }
        w->indent += step_opens_block(step);
        before = step;
    }
}

static void write_return(Writer *w)
{
    for (int i = 0; i < w->plan->outputs.count; i++) {
        const Result *result = &w->results[i];
        if (!result->copy.first)
            continue;
        text_add(&w->text, "\n");
        write_declaration(w, result->array);
        writer_line(w, "with layer(%s):", python_string(w->cx, result->array->output->name));
        write_body(w, &result->copy);
        writer_close_scope(w, 0);
    }
    Text names = text_new(w->cx);
    for (int i = 0; i < w->plan->outputs.count; i++) {
        const Array *array = w->results[i].array;
        if (array->first_step < 0 && !w->results[i].copy.first)
            write_declaration(w, array);
        text_print(&names, "%s%s", i ? ", " : "", array->buffer.name);
    }
    writer_line(w, "return %s", text_string(&names));
}

static void note_newer_expression(const Expr *expr, void *data)
{
    Writer *w = data;
    w->needs_newest_format |= dtype_is_tiny(expr->dtype) || expr_is(expr, SCALAR_BIT_CAST);
}

/* The first format has neither the tiny types nor bit_cast. */
static void note_newer_types(Writer *w)
{
    for (int id = 0; id < w->plan->storages.count; id++)
        w->needs_newest_format |= dtype_is_tiny(w->plan->storages.items[id]->dtype);
    for (int i = 0; i < w->plan->layers.count; i++)
        block_visit(&w->blocks[i], note_newer_expression, w);
}

Output script_emit(Context *cx, const Plan *plan, const PlanTarget *target,
                   const EmitOptions *options)
{
    (void)target;
    if (strcmp(options->name, SCRIPT_PRELUDE) == 0)
        fail(cx, STATUS_BAD_USAGE,
             "error: a script cannot be named %s, since it imports that\n"
             "  help: choose another with --name",
             SCRIPT_PRELUDE);
    Writer writer = {.cx = cx, .plan = plan_in_script_order(cx, plan), .text = text_new(cx)},
           *w = &writer;
    writer_find_blocks(w);
    writer_gather(w);
    note_newer_types(w);
    writer_reserve_words(w);
    const char *function = writer_take_name(w, options->name);
    name_arrays(w);

    writer_line(w, "\"\"\"A loop script. Run it with Python and NumPy, or give it to `ingot "
                   "compile`.\"\"\"\n");
    writer_line(w, "from %s import *\n\nscript_format(%d)", SCRIPT_PRELUDE,
                w->needs_newest_format ? SCRIPT_FORMAT : FIRST_SCRIPT_FORMAT);
    OutputFile weights = write_stored_arrays(w, format(cx, "%s.weights", options->name));
    write_signature(w, function);
    w->indent = 1;
    write_steps(w);
    write_return(w);
    text_print(&w->text, "\n\nif __name__ == \"__main__\":\n    main(%s)\n", function);

    Output output = {0};
    output_add_text_file(cx, &output, format(cx, "%s.py", options->name), text_string(&w->text));
    if (weights.parts.count)
        list_push(cx, &output.files, weights);
    output_add_text_file(cx, &output, SCRIPT_PRELUDE ".py",
                         runtime_file("script/" SCRIPT_PRELUDE ".py"));
    return output;
}
