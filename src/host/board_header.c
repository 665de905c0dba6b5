#include "host/board_header.h"

#include <inttypes.h>

#include "base/integer.h"
#include "plan/actual.h"
#include "plan/module/carried.h"
#include "plan/module/training.h"
#include "target/printer.h"

static size_t slot_bytes(const Slots *slots, int index)
{
    return (size_t)type_bytes(slots->items[index].type);
}

/* Only those of NAME_run, the first `named`, have a function that gives their place. */
static void print_slots(Text *text, const char *name, const char *side, Slots slots, int named)
{
    for (int i = 0; i < slots.count; i++)
        if (i < named)
            text_print(text, "%s_%s_%d(arena), ", name, side, i);
        else
            text_print(text, "(char *)(arena) + %" PRId64 ", ", slots.items[i].storage->offset);
}

/* The file is built into the program, so it goes as weights that have been checked. */
static const char *weights_argument(const Compiled *compiled)
{
    return compiled->output.passed_weights.bytes ? ", BOARD_WEIGHTS" : "";
}

/* Through a pointer, so that the model is built as it would be in a file of its own. */
static void print_call(Text *text, const Compiled *compiled)
{
    const Plan *plan = compiled->plan;
    bool trains = training_is_step(compiled->module, plan);
    const char *function = format(text->cx, "%s_%s", compiled->name, trains ? "train_step" : "run");
    int label = plan->inputs.count - 2, loss = plan->inputs.count + plan->outputs.count - 1;
    text_print(text, "static __typeof__(%s) *volatile board_model = %s;\n", function, function);
    text_add(text, "#define BOARD_RUN(blocks, shapes) ((void)(shapes), ");
    if (trains)
        text_print(text, "*(float *)blocks[%d] = ", loss);
    text_print(text, "board_model(blocks[BOARD_ARENA]%s",
               plan->state_bytes ? ", blocks[BOARD_STATE]" : "");
    text_add(text, weights_argument(compiled));
    if (plan->takes_shapes)
        text_print(text, ", (%s_shapes *)(shapes)", compiled->name);
    for (int i = 0; i <= loss; i++)
        if (!trains || (i != label && i != label + 1 && i != loss))
            text_print(text, ", blocks[%d]", i);
    if (trains)
        text_print(text, ", %sblocks[%d], *(float *)blocks[%d]), 0)\n",
                   plan->inputs.items[label].type.dtype == DTYPE_INT32 ? "*(int32_t *)" : "", label,
                   label + 1);
    else
        text_add(text, "))\n");
}

/* Each named entry's prefix and arguments, for runtime/boards/library.c. */
static void print_entries(Text *text, const Compiled *compiled)
{
    const Module *module = compiled->module;
    text_add(text, "#define BOARD_ENTRIES(ENTRY)");
    for (int i = 0; module && i < module->entries.count; i++) {
        const Plan *plan = module->entries.items[i].plan;
        text_print(text, " ENTRY(%s, arena%s%s", module->entries.items[i].symbol,
                   plan->state_bytes ? ", state" : "", weights_argument(compiled));
        int count = plan->inputs.count + plan->outputs.count;
        if (plan->takes_shapes)
            text_print(text, ", tensors[%d]", count);
        for (int j = 0; j < count; j++)
            text_print(text, ", tensors[%d]", j);
        text_add(text, ")");
    }
    text_add(text, "\n");
}

static const char *failed_check(Context *cx, const Plan *plan)
{
    if (!plan->failure)
        return "0";
    return format(cx, "*(const int32_t *)((const char *)(arena) + %" PRId64 ")",
                  plan->failure->offset);
}

/* A function that names the learned size, if any, whose check ended the last run. */
static void print_outgrown(Text *text, const char *prefix, const Plan *plan)
{
    Context *cx = text->cx;
    text_print(text, "static inline const char *board_failed_size_%s(const void *arena)\n{\n",
               prefix);
    SizeSteps steps = plan_size_steps(cx, plan);
    for (int i = 0; i < steps.count; i++) {
        const SizeStep *step = steps.items[i];
        if (step->kind == SIZE_LEARNED)
            text_print(text, "    if (%s == %d)\n        return %s;\n", failed_check(cx, plan),
                       step->check + 1,
                       c_string_literal(cx, printable(cx, size_as_symbol(cx, step->size)->name)));
    }
    text_add(text, "    (void)arena;\n    return NULL;\n}\n");
}

static void print_all_outgrown(Text *text, const Compiled *compiled)
{
    const Module *module = compiled->module;
    print_outgrown(text, compiled->name, compiled->plan);
    text_print(text, "#define BOARD_OUTGROWN board_failed_size_%s\n", compiled->name);
    for (int i = 0; module && i < module->entries.count; i++)
        print_outgrown(text, module->entries.items[i].symbol, module->entries.items[i].plan);
}

/* A tensor's bytes are its unit times the sizes that NAME_shapes has for it. Returns how many. */
static int print_forms(Text *text, const Plan *plan, Slots slots)
{
    int axes = 0;
    for (int i = 0; i < slots.count; i++) {
        Type type = slots.items[i].type;
        int rank = plan->takes_shapes ? type.rank : 0;
        text_print(text, "{%zu, %d}, ", rank ? dtype_size(type.dtype) : slot_bytes(&slots, i),
                   rank);
        axes += rank;
    }
    return axes;
}

static void print_shapes(Text *text, const Plan *plan)
{
    text_add(text, "#define BOARD_FORMS ");
    int input_axes = print_forms(text, plan, plan->inputs);
    int output_axes = print_forms(text, plan, plan->outputs);
    text_print(text, "{0, 0}\n#define BOARD_INPUT_AXES %d\n", input_axes);
    text_print(text, "#define BOARD_OUTPUT_AXES %d\n", output_axes);
    text_print(text, "#define BOARD_SIZES %d\n", plan->varies ? plan->checks.count : 0);
    text_print(text, "#define BOARD_TAKES_SHAPES %d\n", plan->takes_shapes);
}

static void print_state_functions(Text *text, const char *name, const Plan *plan)
{
    StateFacts facts = state_facts(plan);
    const struct {
        const char *name;
        bool exists;
    } functions[] = {{"state_save", facts.varies},
                     {"state_restore", facts.varies},
                     {"state_length", facts.length != NULL},
                     {"truncate", facts.can_truncate}};
    text_add(text, "#define BOARD_STATE_FUNCTIONS");
    for (int i = 0; i < COUNT(functions); i++)
        text_print(text, " %s,",
                   functions[i].exists ? format(text->cx, "%s_%s", name, functions[i].name) : "0");
    text_add(text, "\n");
}

const char *board_header(Context *cx, const Compiled *compiled)
{
    const Plan *plan = compiled->plan;
    const char *name = compiled->name;
    Text text = text_new(cx);
    text_print(&text, "#include \"%s.c\"\n", name);
    if (compiled->output.passed_weights.bytes)
        text_print(&text,
                   "%s#define BOARD_WEIGHTS weights_mark(board_weights, sizeof board_weights)\n",
                   compiled->output.passed_weights.inclusion);
    text_print(&text, "#define BOARD_INPUTS %d\n", plan->inputs.count);
    text_print(&text, "#define BOARD_OUTPUTS %d\n", plan->outputs.count);
    text_print(&text, "#define BOARD_LAYERS %d\n", plan->layers.count);
    text_print(&text, "#define BOARD_ALIGN %" PRId64 "\n", larger(plan->alignment, sizeof(void *)));
    text_add(&text, "#define BOARD_BYTES ");
    for (int i = 0; i < plan->inputs.count; i++)
        text_print(&text, "%zu, ", slot_bytes(&plan->inputs, i));
    for (int i = 0; i < plan->outputs.count; i++)
        text_print(&text, "%zu, ", slot_bytes(&plan->outputs, i));
    text_print(&text, "%" PRId64 ", %" PRId64 "\n", plan->state_bytes, plan->arena_bytes);
    text_print(&text, "#define BOARD_KEEPS_STATE %d\n", training_is_step(compiled->module, plan));
    text_add(&text, "#define BOARD_SLOTS(arena) ");
    const Plan *run = compiled->module ? compiled->module->plan : plan;
    print_slots(&text, name, "input", plan->inputs, run->inputs.count);
    print_slots(&text, name, "output", plan->outputs, run->outputs.count);
    text_print(&text, "\n#define BOARD_RESET(state) %s\n",
               plan->state_bytes ? format(cx, "%s_reset(state)", name) : "(void)(state)");
    text_print(&text, "#define BOARD_FAILED_CHECK(arena) %s\n", failed_check(cx, plan));
    print_shapes(&text, plan);
    print_state_functions(&text, name, plan);
    print_all_outgrown(&text, compiled);
    text_print(&text, "#define BOARD_FAILURE %s_failure\n", name);
    print_entries(&text, compiled);
    print_call(&text, compiled);
    return text_string(&text);
}
