/* The functions that NAME.h declares. */
#include <inttypes.h>

#include "plan/module/carried.h"
#include "target/cuda/emitter.h"
#include "target/macros.h"

static const char *address(const Emitter *emitter, const Argument *argument)
{
    Context *cx = emitter->cx;
    const Storage *storage = argument->storage;
    const char *type =
        format(cx, "(%s%s *)", argument->written ? "" : "const ", cuda_type(argument->dtype));
    if (storage->input >= 0 || storage->output >= 0) {
        int64_t elements = argument->offset / (int64_t)dtype_size(argument->dtype);
        return format(cx, "%s%s_%d%s", type, storage->input >= 0 ? "input" : "output",
                      storage->input >= 0 ? storage->input : storage->output,
                      elements ? format(cx, " + %" PRId64, elements) : "");
    }
    static const char *const bases[] = {
        [SPACE_ARENA] = "memory", [SPACE_STATE] = "kept", [SPACE_CONSTANT] = "constants"};
    int64_t start =
        storage->space == SPACE_CONSTANT ? emitter->weights.offsets[storage->id] : storage->offset;
    return format(cx, "%s(%s + %" PRId64 ")", type, bases[storage->space],
                  start + argument->offset);
}

static void print_layer_step(Printer *p, Emitter *emitter, int position)
{
    const Layer *layer = emitter->plan->layers.items[position];
    Strings addresses = {0};
    for (int i = 0; i < layer->arguments.count; i++)
        list_push(p->cx, &addresses, address(emitter, &layer->arguments.items[i]));
    print_layer_title(p, layer);
    print_line(p, "INGOT_LAYER_BEGIN(%d);", position);
    if (layer->call)
        print_launch(p, emitter, layer, addresses);
    else
        print_loops(p, emitter, &emitter->plain[position], addresses);
    print_line(p, "INGOT_LAYER_END(%d);", position);
}

static const char *scalar_at(const Emitter *emitter, Storage *storage)
{
    return address(emitter,
                   &(Argument){.dtype = storage->dtype, .storage = storage, .written = true});
}

/* After a failed check the condition is meaningless, and might hold for ever. */
static void print_loop_test(Printer *p, const Emitter *emitter, const PlanLoop *loop)
{
    print_line(p, "bool goes_on;");
    if (emitter->plan->failure) {
        print_line(p, "int32_t failed;");
        print_line(p, "INGOT_TRY(%s_read_flag(arena, &failed, stream));", emitter->options->name);
    }
    print_line(p, "INGOT_TRY(read_condition(&goes_on, %s, stream));",
               scalar_at(emitter, loop->condition));
    print_line(p, "if (!goes_on%s)", emitter->plan->failure ? " || failed" : "");
    print_line(p, "    break;");
}

static void print_loop_begin(Printer *p, const Emitter *emitter, const PlanLoop *loop)
{
    const char *trip = format(p->cx, "trip_%d", p->indent / 4);
    text_add(&p->text, "\n");
    print_open(p, "for (int32_t %s = 0; %s < %" PRId64 "; %s++)", trip, trip, loop->trips, trip);
    if (loop->condition)
        print_loop_test(p, emitter, loop);
    print_line(p, "INGOT_TRY(launch(set_value<int32_t>, {1, 1}, stream, %s, %s));",
               scalar_at(emitter, loop->counter), trip);
}

static void print_run(Printer *p, Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    print_run_head(p, emitter, ")");
    print_line(p, "{");
    p->indent = 4;
    print_line(p, "using namespace ingot;");
    print_list(p, "INGOT_TRY(check_alignment(", run_pointers(emitter, false), "));");
    print_line(p, "[[maybe_unused]] char *memory = (char *)arena%s;",
               plan->state_bytes ? ", *kept = (char *)state" : "");
    print_line(p, "[[maybe_unused]] const char *constants = (const char *)weights;");
    print_flag_clearing(p, plan);
    for (int i = 0; i < plan->steps.count; i++) {
        const Step *step = &plan->steps.items[i];
        if (step->kind == STEP_LAYER)
            print_layer_step(p, emitter, step->layer);
        else if (step->kind == STEP_LOOP_BEGIN)
            print_loop_begin(p, emitter, step->loop);
        else
            print_close(p);
    }
    print_line(p, "return 0;");
    print_close(p);
}

static void print_load(Printer *p, const Emitter *emitter)
{
    const char *name = emitter->options->name;
    print_line(p, "int %s_load(void *weights, " STREAM_PARAMETER ")\n{", name);
    if (emitter->weights_are_wrong) {
        print_line(p, "    if (%s)", emitter->weights_are_wrong);
        print_line(p, "        return cudaErrorInvalidSource; /* another compilation's weights */");
    }
    print_line(p, "    INGOT_TRY(ingot::check_device(%d));", emitter->architecture);
    print_line(p, "    return cudaMemcpyAsync(weights, %s_weights_file, %s_WEIGHT_BYTES,", name,
               upper_case(p->cx, name));
    print_line(p, "                           cudaMemcpyHostToDevice, stream);\n}\n");
}

static void print_reset(Printer *p, const Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    print_line(p, "\nint %s_reset(void *state, const void *weights, " STREAM_PARAMETER ")\n{",
               emitter->options->name);
    for (int id = 0; id < plan->storages.count; id++) {
        const Storage *storage = plan->storages.items[id];
        if (storage->space != SPACE_STATE || !storage->bytes)
            continue;
        if (!storage_has_data(storage))
            print_line(p,
                       "    INGOT_TRY(cudaMemsetAsync((char *)state + %" PRId64 ", 0, %" PRId64
                       ", stream));",
                       storage->offset, storage->bytes);
        else
            print_line(p,
                       "    INGOT_TRY(cudaMemcpyAsync((char *)state + %" PRId64
                       ", (const char *)weights + %" PRId64 ", %" PRId64 ",\n"
                       "                              cudaMemcpyDeviceToDevice, stream));",
                       storage->offset, emitter->weights.offsets[id], storage->bytes);
    }
    print_line(p, "    return 0;\n}");
}

void print_cuda_api(Printer *p, Emitter *emitter)
{
    print_load(p, emitter);
    print_run(p, emitter);
    if (emitter->plan->state_bytes)
        print_reset(p, emitter);
    print_flag_functions(p, emitter->plan, emitter->options->name);
    print_slot_definitions(p, emitter->plan, emitter->options->name, "char");
}
