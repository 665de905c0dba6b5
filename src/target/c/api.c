/* The functions that NAME.h declares. */
#include <inttypes.h>
#include <stdlib.h>

#include "plan/module/training.h"
#include "target/c/device.h"
#include "target/c/passing.h"
#include "target/c/portable/dialect.h"
#include "target/c/state.h"

/* Inputs and outputs are used where the caller has them, so a run copies neither. */
static const char *name_of(Printer *p, const Emitter *emitter, const Storage *storage)
{
    if (storage == emitter->plan->failure)
        return "failure";
    if (storage->input >= 0)
        return format(p->cx, "input_%d", storage->input);
    if (storage->output >= 0)
        return format(p->cx, "output_%d", storage->output);
    return storage->bytes ? names_find(emitter->names, storage) : NULL;
}

static const char *place_of(Printer *p, const Storage *storage, DType dtype, int64_t offset)
{
    return format(p->cx, "(%s *)(%s + %" PRId64 ")", c_type(dtype),
                  storage->space == SPACE_STATE ? "kept" : "memory", storage->offset + offset);
}

const char *c_address(Printer *p, const Emitter *emitter, const Argument *argument)
{
    const char *base = name_of(p, emitter, argument->storage);
    if (!base)
        return place_of(p, argument->storage, argument->dtype, argument->offset);
    if (argument->dtype != argument->storage->dtype)
        base = format(p->cx, "(%s *)%s", c_type(argument->dtype), base);
    int64_t elements = argument->offset / (int64_t)dtype_size(argument->dtype);
    return elements ? format(p->cx, "%s + %" PRId64, base, elements) : base;
}

static const char *scalar_at(Printer *p, const Emitter *emitter, Storage *storage)
{
    return format(p->cx, "*%s",
                  c_address(p, emitter, &(Argument){.dtype = storage->dtype, .storage = storage}));
}

static void print_invocation(Printer *p, const Emitter *emitter, int position, const char *rows)
{
    const Layer *layer = emitter->plan->layers.items[position];
    Strings arguments = {0};
    if (device_computes(emitter, layer))
        list_push(p->cx, &arguments, "device");
    for (int i = 0; i < layer->arguments.count; i++) {
        const Argument *argument = &layer->arguments.items[i];
        const char *text = c_address(p, emitter, argument);
        if (argument->use == USE_SCRATCH && layer->threads > 1)
            text = format(p->cx, "%s + %s * (size_t)%" PRId64, text,
                          layer->parts > layer->threads ? "omp_get_thread_num()" : "part",
                          argument->bytes);
        list_push(p->cx, &arguments, text);
    }
    for (int i = 0; i < layer->symbols.count; i++)
        list_push(p->cx, &arguments, layer->symbols.items[i]->identifier);
    if (layer->shares_columns)
        list_push(p->cx, &arguments, "part");
    if ((layer->call || layer->first_row) && !device_computes(emitter, layer))
        list_push(p->cx, &arguments, rows);
    const char *callee =
        section_callee(p->cx, emitter->sections, layer, emitter->functions[position]);
    print_list(p, format(p->cx, "%s(", callee), arguments, ");");
}

/* A team of one size throughout keeps the same threads from layer to layer. Where sizes vary, a
 * small run stays on the calling thread. */
static void open_parts(Printer *p, const Emitter *emitter, const Layer *layer)
{
    const char *condition = "";
    if (size_varies(layer->actual_rows))
        condition = format(p->cx, " if (%s >= %" PRId64 ")",
                           c_size(p, type_elements(p->cx, layer->type)), layer->least_shared);
    prelude_need_file(p->prelude, "thread_count.h");
    print_line(p, "#pragma omp parallel for num_threads(threads_up_to(%d)) schedule(%s)%s",
               emitter->plan->threads, layer->parts > layer->threads ? "dynamic" : "static",
               condition);
    print_open(p, "for (part = 0; part < %d; part++)", layer->parts);
}

static const char *rows_of_part(Printer *p, const Layer *layer)
{
    if (size_varies(layer->actual_rows)) {
        prelude_need_file(p->prelude, "thread_share.h");
        const char *start = format(p->cx, "share_start(%s, %" PRId64 ", part",
                                   c_size(p, layer->actual_rows), layer->row_unit);
        return format(p->cx, "%s, %d), %s + 1, %d)", start, layer->parts, start, layer->parts);
    }
    Strings shares = {0};
    for (int part = 0; part <= layer->parts; part++)
        list_push(p->cx, &shares, format(p->cx, "%" PRId64, layer_share_start(layer, part)));
    print_list(p, "static const int shares[] = {", shares, "};");
    return "shares[part], shares[part + 1]";
}

static void print_call(Printer *p, const Emitter *emitter, int position, const char *rows)
{
    const Layer *layer = emitter->plan->layers.items[position];
    print_line(p, "INGOT_LAYER_BEGIN(%d);", position);
    if (layer->threads > 1)
        open_parts(p, emitter, layer);
    print_invocation(p, emitter, position,
                     layer->threads > 1 && !layer->shares_columns ? rows_of_part(p, layer) : rows);
    if (layer->threads > 1)
        print_close(p);
    print_line(p, "INGOT_LAYER_END(%d);", position);
    print_fence(p);
    print_failure_test(p, emitter, layer);
}

static void print_marks(Printer *p, const Emitter *emitter, const Chain *chain)
{
    Strings trips = {0};
    for (int trip = 0; trip <= chain->trips; trip++) {
        Text marks = text_new(p->cx);
        for (int i = 0; i < chain->count; i++)
            text_print(&marks, "%s%" PRId64, i ? ", " : "{", chain->marks[trip * chain->count + i]);
        text_add(&marks, "}");
        list_push(p->cx, &trips, text_string(&marks));
    }
    print_line(p, "/* The row that each of layers %d to %d has reached, trip by trip. */",
               chain->first, chain->first + chain->count - 1);
    print_open(p, "static const uint%d_t rows_%d[%d][%d] =", 8 * chain->mark_bytes,
               emitter->first_number + chain->first, chain->trips + 1, chain->count);
    print_list(p, "", trips, "");
    p->indent = 0;
    print_line(p, "};\n");
}

void print_chain_tables(Printer *p, const Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    for (int i = 0; i < plan->layers.count; i++) {
        const Chain *chain = plan->layers.items[i]->chain;
        if (chain && chain->first == i && chain->mark_bytes)
            print_marks(p, emitter, chain);
    }
}

static void print_bands(Printer *p, const Emitter *emitter, const Chain *chain)
{
    const Layer *layer = emitter->plan->layers.items[chain->first];
    int64_t rows = layer->rows, band = llabs(chain->marks[1] - chain->marks[0]);
    print_layer_title(p, layer);
    if (chain->backward) {
        print_open(p, "for (int last = %" PRId64 "; last > 0; last -= %" PRId64 ")", rows, band);
        print_line(p, "int first = last > %" PRId64 " ? last - %" PRId64 " : 0;", band, band);
    } else {
        print_open(p, "for (int first = 0; first < %" PRId64 "; first += %" PRId64 ")", rows, band);
        print_line(p, "int last = first < %" PRId64 " ? first + %" PRId64 " : %" PRId64 ";",
                   rows - band, band, rows);
    }
    print_call(p, emitter, chain->first, "first, last");
    print_close(p);
}

static void print_turn(Printer *p, const Emitter *emitter, const Chain *chain, int position)
{
    int table = emitter->first_number + chain->first, i = position - chain->first;
    const char *first =
        format(p->cx, "rows_%d[trip%s][%d]", table, chain->backward ? " + 1" : "", i);
    const char *last =
        format(p->cx, "rows_%d[trip%s][%d]", table, chain->backward ? "" : " + 1", i);
    print_layer_title(p, emitter->plan->layers.items[position]);
    print_open(p, "if (%s < %s)", first, last);
    print_call(p, emitter, position, format(p->cx, "%s, %s", first, last));
    print_close(p);
}

static bool is_in_chain(const Plan *plan, int step, const Chain *chain)
{
    const Layer *layer = step >= 0 && step < plan->steps.count ? plan_step_layer(plan, step) : NULL;
    return layer && layer->chain == chain;
}

static void print_chain_step(Printer *p, const Emitter *emitter, const Chain *chain, int step)
{
    if (!is_in_chain(emitter->plan, step - 1, chain)) {
        text_add(&p->text, "\n");
        print_line(p, "/* To save memory, a few rows at a time%s. */",
                   chain->backward ? ", from the last to the first" : "");
        print_open(p, "for (int trip = 0; trip < %d; trip++)", chain->trips);
    }
    print_turn(p, emitter, chain, emitter->plan->steps.items[step].layer);
    if (!is_in_chain(emitter->plan, step + 1, chain))
        print_close(p);
}

static void print_layer_step(Printer *p, const Emitter *emitter, int step)
{
    int position = emitter->plan->steps.items[step].layer;
    const Layer *layer = emitter->plan->layers.items[position];
    if (layer->chain && layer->chain->count == 1) {
        print_bands(p, emitter, layer->chain);
    } else if (layer->chain) {
        print_chain_step(p, emitter, layer->chain, step);
    } else {
        print_layer_title(p, layer);
        Size rows = size_varies(layer->actual_rows) ? layer->actual_rows : layer->rows;
        print_call(p, emitter, position, format(p->cx, "0, %s", c_size(p, rows)));
    }
}

static void print_loop_begin(Printer *p, const Emitter *emitter, const PlanLoop *loop)
{
    const char *trip = format(p->cx, "trip_%d", p->indent / 4);
    const char *condition =
        loop->condition ? format(p->cx, " && %s", scalar_at(p, emitter, loop->condition)) : "";
    text_add(&p->text, "\n");
    print_open(p, "for (int32_t %s = 0; %s < %s%s; %s++)", trip, trip, c_size(p, loop->trips),
               condition, trip);
    print_line(p, "%s = %s;", scalar_at(p, emitter, loop->counter), trip);
}

static void print_unused(Printer *p, const Plan *plan)
{
    bool *used = NEW_ARRAY(p->cx, bool, plan->storages.count);
    for (int step = 0; step < plan->steps.count; step++) {
        const Layer *layer = plan_step_layer(plan, step);
        for (int i = 0; layer && i < layer->arguments.count; i++)
            if (layer->arguments.items[i].storage->space == SPACE_ARENA)
                used[layer->arguments.items[i].storage->id] = true;
    }
    print_line(p, "(void)memory%s;", plan->state_bytes ? ", (void)kept" : "");
    for (int i = 0; i < plan->inputs.count; i++)
        if (!used[plan->inputs.items[i].storage->id])
            print_line(p, "(void)input_%d;", i);
    for (int i = 0; i < plan->outputs.count; i++)
        if (!used[plan->outputs.items[i].storage->id])
            print_line(p, "(void)output_%d;", i);
}

static void print_tensor(Printer *p, const Emitter *emitter, const Storage *storage, Table *printed)
{
    const char *name = storage->bytes ? names_find(emitter->names, storage) : NULL;
    if (!name || storage->space == SPACE_CONSTANT || table_get_named(printed, name))
        return;
    if (!printed->count)
        text_add(&p->text, "\n    /* Tensors that are never needed at once may overlap. */\n");
    table_put_named(p->cx, printed, name, printed);
    print_line(p, "%s *const %s = %s;", c_type(storage->dtype), name,
               place_of(p, storage, storage->dtype, 0));
}

static void print_tensors(Printer *p, const Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    Table printed = {0};
    for (int step = 0; step < plan->steps.count; step++) {
        const Layer *layer = plan_step_layer(plan, step);
        for (int i = 0; layer && i < layer->arguments.count; i++)
            print_tensor(p, emitter, layer->arguments.items[i].storage, &printed);
    }
}

/* Under -mno-unaligned-access, gcc makes Helium loops only where it knows the alignment. */
static const char *block_start(Printer *p, const Emitter *emitter, const char *block)
{
    if (p->prelude->isa->core != CORE_HELIUM)
        return format(p->cx, "(unsigned char *)%s", block);
    return format(p->cx, "(unsigned char *)__builtin_assume_aligned(%s, %" PRId64 ")", block,
                  emitter->plan->alignment);
}

static void print_body_opening(Printer *p, const Emitter *emitter)
{
    print_line(p, "{");
    p->indent = 4;
    print_line(p, "unsigned char *memory = %s;", block_start(p, emitter, "arena"));
    if (emitter->plan->state_bytes)
        print_line(p, "unsigned char *kept = %s;", block_start(p, emitter, "state"));
    print_unused(p, emitter->plan);
    print_fence(p);
    if (emitter->plan->threads > 1) /* OpenMP 2.0, which MSVC has, takes no declaration in a loop */
        print_line(p, "int part = 0;\n    (void)part;");
    print_failure_clearing(p, emitter->plan);
    print_tensors(p, emitter);
}

static void print_steps(Printer *p, const Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    for (int i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        switch (step->kind) {
        case STEP_LAYER:
            print_layer_step(p, emitter, i);
            break;
        case STEP_LOOP_BEGIN:
            print_loop_begin(p, emitter, step->loop);
            break;
        case STEP_SIZE:
            print_size_step(p, emitter, step->size);
            print_fence(p);
            break;
        case STEP_IF:
            text_add(&p->text, "\n");
            print_open(p, "if (*(%s))", c_address(p, emitter, step->condition));
            break;
        case STEP_ELSE:
            p->indent -= 4;
            print_open(p, "} else");
            break;
        case STEP_END_IF:
        case STEP_LOOP_END:
            print_close(p);
            break;
        }
    }
}

void print_run(Printer *p, const Emitter *emitter)
{
    print_run_signature(p, emitter, ")");
    print_body_opening(p, emitter);
    print_weights_test(p, emitter);
    print_processor_test(p, emitter);
    print_section_choice(p, emitter->sections);
    if (emitter->passing)
        print_passed_opening(p, emitter);
    print_steps(p, emitter);
    print_output_shapes(p, emitter->plan);
    print_line(p, "return %s;", emitter->options->device ? "device->link.status" : "0");
    print_close(p);
}

void print_entry_api(Printer *p, const Emitter *emitter)
{
    print_run(p, emitter);
    print_failure_function(p, emitter);
    print_slot_definitions(p, emitter->plan, emitter->options->name, "unsigned char");
}

void print_api(Printer *p, const Emitter *emitter)
{
    print_entry_api(p, emitter);
    if (emitter->plan->threads > 1)
        print_line(p,
                   "\nvoid %s_set_threads(int count)\n{\n"
                   "    omp_set_num_threads(count < 1 ? 1 : count);\n}",
                   emitter->options->name);
    if (emitter->plan->state_bytes)
        print_state_functions(p, emitter);
    if (training_step(emitter->options->module))
        print_training(p, emitter);
    print_device_functions(p, emitter);
}
