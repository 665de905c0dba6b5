#include "target/c/diagnostics.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "graph/actual.h"
#include "plan/actual.h"
#include "target/c/passing.h"

/* A line of the profile, without its time. At most 160 characters, as runtime/profile.h has it. */
#define PROFILE_LINE "\"%5s  %-24.24s  %-24.24s  %-26.60s %12.20s\""

#define CHECKSUM_START UINT32_C(2166136261)

static const char *memory_parameters(const Emitter *emitter)
{
    return format(emitter->cx, "void *arena%s%s", emitter->plan->state_bytes ? ", void *state" : "",
                  emitter->passing ? ", const void *weights" : "");
}

static void print_profile_head(Printer *p, const Emitter *emitter, const char *tail)
{
    print_line(p, "void %s_profile(%s, int repeats, uint32_t (*read_clock)(void),",
               emitter->options->name, memory_parameters(emitter));
    print_line(p, "    void (*log_line)(const char *line))%s", tail);
}

void print_diagnostics_declarations(Printer *p, const Emitter *emitter)
{
    if (emitter->options->device)
        return;
    print_line(p,
               "\n#ifdef INGOT_PROFILE\n"
               "/* Runs the model `repeats` times on zeros, and logs a line for each layer: its "
               "shape, its MACs and\n"
               " * its mean time, in ticks of a clock that counts up and may wrap. If a run "
               "fails, it logs "
               "why.%s */",
               emitter->plan->takes_shapes ? "\n * The inputs are as large as the model allows."
                                           : "");
    print_profile_head(p, emitter, ";\n#endif");
    if (emitter->options->known_answer)
        print_line(
            p,
            "\n/* Returns 0 if all is well, 1 if the constants are damaged, and 2 if a known "
            "input gives a wrong\n * answer.%s */\nint %s_self_test(%s);",
            emitter->plan->state_bytes ? " It resets the state, and then runs with it." : "",
            emitter->options->name, memory_parameters(emitter));
}

void print_profile_hooks(Printer *p, const Emitter *emitter)
{
    if (emitter->options->device)
        return;
    print_line(p, "#ifdef INGOT_PROFILE\n#define PROFILE_LAYERS %d\n", emitter->plan->layers.count);
    Prelude own = {.text = text_new(p->cx)};
    prelude_need_file(&own, "profile.h");
    text_add(&p->text, text_string(&own.text));
    print_line(p, "#endif\n");
}

static const char *slot_text(Printer *p, const Emitter *emitter, const char *side, int index)
{
    return format(p->cx, "%s_%s_%d(arena)", emitter->options->name, side, index);
}

static void print_shapes(Printer *p, const Emitter *emitter, const Type *inputs)
{
    const Plan *plan = emitter->plan;
    if (!plan->takes_shapes)
        return;
    print_line(p, "%s_shapes shapes;", emitter->options->name);
    for (int i = 0; i < plan->inputs.count; i++)
        for (int axis = 0; axis < inputs[i].rank; axis++)
            print_line(p, "shapes.input_%d[%d] = %" PRId64 ";", i, axis, inputs[i].dims[axis]);
}

/* Prints the head of an `if` that is taken when the run fails. */
static void print_run_in_slots(Printer *p, const Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    Strings arguments = {0};
    list_push(p->cx, &arguments, plan->state_bytes ? "arena, state" : "arena");
    if (emitter->passing)
        list_push(p->cx, &arguments, "weights");
    if (plan->takes_shapes)
        list_push(p->cx, &arguments, "&shapes");
    for (int i = 0; i < plan->inputs.count; i++)
        list_push(p->cx, &arguments, slot_text(p, emitter, "input", i));
    for (int i = 0; i < plan->outputs.count; i++)
        list_push(p->cx, &arguments, slot_text(p, emitter, "output", i));
    print_list(p, format(p->cx, "if (%s_run(", emitter->options->name), arguments, "))");
}

/* Names differ at their ends. */
static const char *short_name(Context *cx, const char *name)
{
    enum { WIDTH = 24 };
    const char *plain = identifier_characters(cx, name);
    return strlen(plain) > WIDTH ? plain + strlen(plain) - WIDTH : plain;
}

static void print_profile_lines(Printer *p, const Plan *plan)
{
    Context *cx = p->cx;
    const double *macs = plan_actual_macs(cx, plan);
    double total = 0;
    print_open(p, "static const char *const lines[] =");
    for (int i = 0; i < plan->layers.count; i++) {
        const Layer *layer = plan->layers.items[i];
        print_line(p, PROFILE_LINE ",", format(cx, "%d", i), short_name(cx, layer->name),
                   layer->kernel, type_text(cx, type_actual(cx, layer->type)),
                   format(cx, "%.0f", macs[i]));
        total += macs[i];
    }
    print_line(p, PROFILE_LINE ",", "total", "", "", "", format(cx, "%.0f", total));
    p->indent -= 4;
    print_line(p, "};");
}

static void print_profile(Printer *p, const Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    print_line(p, "\n#ifdef INGOT_PROFILE");
    print_profile_head(p, emitter, "\n{");
    p->indent = 4;
    const Type *inputs = plan_choose_inputs(p->cx, plan, CHOOSE_LARGE);
    print_profile_lines(p, plan);
    print_shapes(p, emitter, inputs);
    print_line(p, "repeats = repeats < 1 ? 1 : repeats;");
    print_line(p, "memset(profile_ticks, 0, sizeof profile_ticks);");
    print_line(p, "profile_clock = read_clock;");
    print_open(p, "for (int repeat = 0; repeat < repeats; repeat++)");
    /* A cache would fill up. */
    if (plan->varies && plan->state_bytes)
        print_line(p, "%s_reset(state);", emitter->options->name);
    for (int i = 0; i < plan->inputs.count; i++)
        print_line(p, "memset(%s, 0, %" PRId64 ");", slot_text(p, emitter, "input", i),
                   type_bytes(inputs[i]));
    print_run_in_slots(p, emitter);
    print_line(p, "    break;");
    print_close(p);
    print_line(p, "profile_clock = NULL;");
    print_open(p, "if (*%s_failure(arena))", emitter->options->name);
    print_line(p, "log_line(%s_failure(arena));", emitter->options->name);
    print_line(p, "return;");
    print_close(p);
    print_line(p, "log_line(" PROFILE_LINE " \"    mean ticks\");", "layer", "name", "kernel",
               "result", "MACs");
    print_line(p, "profile_log(lines, repeats, log_line);");
    print_close(p);
    print_line(p, "#endif");
}

/* A NaN's exact bits do not. */
static bool survives_as_text(const Storage *storage)
{
    Tensor all = storage_contents(storage);
    for (int64_t i = 0; dtype_is_float(storage->dtype) && i < type_count(all.type); i++)
        if (isnan(tensor_real(&all, i)))
            return false;
    return true;
}

static void print_checksum(Printer *p, const Emitter *emitter)
{
    const Plan *plan = emitter->plan;
    uint32_t sum = CHECKSUM_START;
    print_line(p, "uint32_t sum = %" PRIu32 "U;", sum);
    for (int id = 0; id < plan->storages.count; id++) {
        const Storage *storage = plan->storages.items[id];
        if (!emitter->data_addresses[id] || !survives_as_text(storage))
            continue;
        print_line(p, "sum = add_to_checksum(sum, %s, %" PRId64 ");", emitter->data_addresses[id],
                   storage->bytes);
        for (int64_t i = 0; i < storage->bytes; i++)
            sum = (sum ^ ((const uint8_t *)storage->data)[i]) * 16777619U;
    }
    print_line(p, "if (sum != %" PRIu32 "U)", sum);
    print_line(p, "    return 1;");
}

double self_test_tolerance(const Tensor *answer)
{
    double largest = 0;
    for (int64_t i = 0; i < type_count(answer->type); i++)
        if (isfinite(tensor_real(answer, i)))
            largest = fmax(largest, fabs(tensor_real(answer, i)));
    return 1e-5 + 1e-4 * largest;
}

static void print_comparison(Printer *p, const Emitter *emitter, const Tensor *answer, int index)
{
    const char *got = format(p->cx, "%s[i]", slot_text(p, emitter, "output", index));
    DType dtype = answer->type.dtype;
    print_line(p, "for (size_t i = 0; i < %" PRId64 "; i++)", type_count(answer->type));
    if (dtype_is_float(dtype) && !dtype_is_storage(dtype))
        print_line(p, "    if (!ARE_NEAR(%s, test_answer_%d[i], %s))", got, index,
                   emitter->passing ? format(p->cx, "test_tolerances[%d]", index)
                                    : c_literal(p->cx, dtype,
                                                value_of_real(dtype, self_test_tolerance(answer))));
    else
        print_line(p, "    if (%s != test_answer_%d[i])", got, index);
    print_line(p, "        return 2;");
}

static void print_shape_comparisons(Printer *p, const Plan *plan, const Tensor *answers)
{
    for (int i = 0; i < plan->outputs.count; i++)
        for (int axis = 0; axis < answers[i].type.rank; axis++) {
            if (!size_varies(plan->outputs.items[i].type.dims[axis]))
                continue;
            print_line(p, "if (shapes.output_%d[%d] != %" PRId64 ")", i, axis,
                       answers[i].type.dims[axis]);
            print_line(p, "    return 2;");
        }
}

static void print_known(Printer *p, const Tensor *tensors, int count, const char *role)
{
    for (int i = 0; i < count; i++)
        if (type_count(tensors[i].type))
            print_array(p, &tensors[i], format(p->cx, "test_%s_%d", role, i),
                        " INGOT_WEIGHTS_PLACE");
}

static void print_self_test(Printer *p, const Emitter *emitter, const KnownAnswer *known)
{
    const Plan *plan = emitter->plan;
    prelude_need_file(p->prelude, "self_test.h");
    text_add(&p->text, "\n");
    if (!emitter->passing) {
        print_known(p, known->patterns, plan->inputs.count, "pattern");
        print_known(p, known->outputs, plan->outputs.count, "answer");
    }
    print_line(p, "int %s_self_test(%s)\n{", emitter->options->name, memory_parameters(emitter));
    p->indent = 4;
    (emitter->passing ? print_passed_test_opening : print_checksum)(p, emitter);
    print_shapes(p, emitter, known->input_types);
    if (plan->state_bytes)
        print_line(p, "%s_reset(state);", emitter->options->name);
    for (int i = 0; i < plan->inputs.count; i++)
        if (type_count(known->patterns[i].type))
            print_line(p, "repeat_pattern(%s, %" PRId64 ", test_pattern_%d, %s);",
                       slot_text(p, emitter, "input", i), type_bytes(known->input_types[i]), i,
                       emitter->passing
                           ? format(p->cx, "%" PRId64, type_bytes(known->patterns[i].type))
                           : format(p->cx, "sizeof test_pattern_%d", i));
    print_run_in_slots(p, emitter);
    print_line(p, "    return 2;");
    print_shape_comparisons(p, plan, known->outputs);
    for (int i = 0; i < plan->outputs.count; i++)
        if (type_count(known->outputs[i].type))
            print_comparison(p, emitter, &known->outputs[i], i);
    print_line(p, "return 0;");
    print_close(p);
}

void print_diagnostics(Printer *p, const Emitter *emitter)
{
    if (emitter->options->known_answer)
        print_self_test(p, emitter, emitter->options->known_answer);
    if (!emitter->options->device)
        print_profile(p, emitter);
}
