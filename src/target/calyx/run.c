#include "target/calyx/run.h"

#include <inttypes.h>

#include "base/integer.h"
#include "host/board.h"
#include "host/process.h"
#include "host/save.h"
#include "target/calyx/data.h"
#include "target/calyx/reference.h"
#include "target/calyx/tools.h"

typedef enum { COMMAND_LOAD, COMMAND_DUMP, COMMAND_WATCH, COMMAND_RUN } Command;

/* A data set is simulated in batches of runs, whose layers leave about this much. */
enum { BATCH_WORDS = 1 << 24 };

typedef struct {
    Context *cx;   /* of one batch */
    Context *home; /* of the whole simulation, and its result */
    const Design *design;
    const RunRequest *request;
    Reference *reference;
    const char *program;
    RunResult result;
    int64_t next_run;

    /* The rest start anew in each batch. */
    Process process;
    Text commands;
    Table numbers; /* by the name of a bank: its place among the program's arguments */
    Bytes answers;
} Simulation;

static void add_word(Simulation *s, int64_t word)
{
    text_add_bytes(&s->commands, &word, sizeof word);
}

static int64_t bank_number(Simulation *s, const Memory *memory, int bank)
{
    const int *known = table_get_named(&s->numbers, memory->names[bank]);
    if (known)
        return *known;
    int number = s->process.words.count - 1;
    table_put_named(s->cx, &s->numbers, memory->names[bank],
                    duplicate(s->cx, &number, sizeof number));
    list_push(s->cx, &s->process.words, calyx_scope(s->cx, memory, bank));
    return number;
}

static const Placement *placement_of(const Simulation *s, const Storage *storage)
{
    return &s->design->placements[storage->id];
}

/* One for each bank. A watch has a layer, and a load words. */
static void add_commands(Simulation *s, Command command, const Placement *placement, int layer,
                         const int64_t *words)
{
    int64_t rows = placement_rows(placement);
    for (int bank = 0; bank < placement->banking.banks; bank++) {
        add_word(s, command);
        if (command == COMMAND_WATCH)
            add_word(s, layer + 1);
        add_word(s, bank_number(s, placement->memory, bank));
        add_word(s, rows);
        if (words)
            text_add_bytes(&s->commands, words + bank * rows, (size_t)rows * sizeof *words);
    }
}

static const void **inputs_of_run(const Simulation *s, int64_t run)
{
    const Slots *slots = &s->design->plan->inputs;
    const void **inputs = NEW_ARRAY(s->cx, const void *, slots->count);
    for (int i = 0; i < slots->count; i++)
        inputs[i] = (const char *)s->request->inputs[i] + run * type_bytes(slots->items[i].type);
    return inputs;
}

/* A single run also gives the result file, which shows every external memory. */
static bool is_dumped(const Simulation *s, const Placement *placement)
{
    return placement->memory && placement->memory->external &&
           (s->request->runs == 1 || placement->storage->output >= 0 ||
            placement->storage == s->design->plan->failure);
}

static void add_run(Simulation *s, int64_t run, bool is_first)
{
    const Plan *plan = s->design->plan;
    const void **inputs = inputs_of_run(s, run);
    for (int id = 0; id < plan->storages.count; id++) {
        const Placement *placement = &s->design->placements[id];
        const Storage *storage = placement->storage;
        const void *given = storage->input >= 0 ? inputs[storage->input] : storage->data;
        if (placement->memory && given && (is_first || storage->space != SPACE_CONSTANT))
            add_commands(s, COMMAND_LOAD, placement, 0,
                         placement_encode(s->cx, s->design, placement, given));
    }
    add_word(s, COMMAND_RUN);
    add_word(s, s->design->cycle_limit);
    for (int id = 0; id < plan->storages.count; id++)
        if (is_dumped(s, &s->design->placements[id]))
            add_commands(s, COMMAND_DUMP, &s->design->placements[id], 0, NULL);
}

/* Returns the words that they give in one run, if each loop makes all its trips. */
static double add_watches(Simulation *s)
{
    const Plan *plan = s->design->plan;
    const double *calls = plan_count_calls(s->cx, plan);
    double words = 1;
    for (int i = 0; i < plan->layers.count; i++)
        for (int j = 0; j < plan->layers.items[i]->arguments.count; j++) {
            const Argument *argument = &plan->layers.items[i]->arguments.items[j];
            const Placement *result = placement_of(s, argument->storage);
            if (!reference_watches(argument))
                continue;
            add_commands(s, COMMAND_WATCH, result, i, NULL);
            words += calls[i] * (double)(result->banking.banks * placement_rows(result));
        }
    return words;
}

static const int64_t *take_words(Simulation *s, int64_t count)
{
    size_t bytes = (size_t)count * sizeof(int64_t);
    if (bytes > s->answers.size)
        fail(s->cx, STATUS_FAILED, "%s: error: the simulation ended before its results did",
             printable(s->cx, s->cx->subject));
    const int64_t *words = (const int64_t *)s->answers.data;
    s->answers = (Bytes){s->answers.data + bytes, s->answers.size - bytes};
    return words;
}

static const int64_t *take_tensor(Simulation *s, const Placement *placement)
{
    return take_words(s, placement->banking.banks * placement_rows(placement));
}

static _Noreturn void exceed_limit(Context *cx, const Design *design, const char *outcome)
{
    fail(cx, STATUS_FAILED,
         "%s: error: the simulation %s its limit of %" PRId64 " cycles\n"
         "  help: raise it with --max-cycles, or shorten the run with --lanes",
         printable(cx, cx->subject), outcome, design->cycle_limit);
}

static void require_range(const Simulation *s)
{
    if (s->reference)
        reference_require_range(s->cx, s->reference, s->request);
}

static void follow_layer(Simulation *s, int index)
{
    const Layer *layer = s->design->plan->layers.items[index];
    const int64_t **words = NEW_ARRAY(s->cx, const int64_t *, layer->arguments.count);
    for (int i = 0; i < layer->arguments.count; i++)
        if (reference_watches(&layer->arguments.items[i]))
            words[i] = take_tensor(s, placement_of(s, layer->arguments.items[i].storage));
    reference_follow(s->cx, s->reference, index, words);
}

/* Returns the cycles of the run, and adds up those of its layers. */
static int64_t take_layers(Simulation *s, int64_t *layer_cycles)
{
    for (;;) {
        const int64_t *event = take_words(s, 2);
        if (event[0] < 0) {
            require_range(s); /* a loop may never end once a value has saturated */
            exceed_limit(s->cx, s->design, "reached");
        }
        if (event[0] == 0)
            return event[1];
        int index = (int)event[0] - 1;
        layer_cycles[index] += event[1];
        if (s->reference)
            follow_layer(s, index);
    }
}

static void decode(const Placement *placement, const int64_t *words, char *elements)
{
    DType dtype = placement->type.dtype;
    for (int64_t i = 0, count = type_count(placement->type); i < count; i++) {
        Value value = number_decode(placement->number, words[placement_word(placement, i)]);
        value_store(dtype, elements + (size_t)i * dtype_size(dtype),
                    dtype_is_float(dtype) ? value_of_real(dtype, value.real) : value);
    }
}

/* Rounding may hide from the hardware what fails in floats. */
static void require_checks(const Simulation *s, int64_t run, int32_t check)
{
    if (!check && s->reference)
        check = reference_failed_check(s->reference);
    if (!check)
        return;
    require_range(s); /* an earlier overflow may be why it failed */
    board_require_checks(s->cx, s->design->plan, s->request, (BoardFailure){check, (int32_t)run});
}

static void take_run(Simulation *s, int64_t run)
{
    Context *cx = s->cx;
    RunResult *result = &s->result;
    const Plan *plan = s->design->plan;
    int64_t *layer_cycles =
        NEW_ARRAY(run + 1 < s->request->runs ? cx : s->home, int64_t, plan->layers.count);
    if (s->reference)
        reference_start(s->reference, run, inputs_of_run(s, run));
    result->measured.cycles = take_layers(s, layer_cycles);
    result->measured.layer_cycles = layer_cycles;
    const int64_t **words = NEW_ARRAY(cx, const int64_t *, plan->storages.count);
    for (int id = 0; id < plan->storages.count; id++) {
        const Placement *placement = &s->design->placements[id];
        const Storage *storage = placement->storage;
        if (!is_dumped(s, placement))
            continue;
        words[id] = take_tensor(s, placement);
        if (storage->output >= 0)
            decode(placement, words[id],
                   (char *)result->outputs[storage->output] + run * storage->bytes);
    }
    if (plan->failure)
        require_checks(s, run, (int32_t)words[plan->failure->id][0]);
    if (s->request->runs == 1)
        list_push(
            s->home, &result->files,
            output_text_file(s->home, "result.json",
                             data_result_text(s->home, s->design, result->measured.cycles, words)));
}

static void simulate_batch(Context *cx, void *simulation)
{
    Simulation *s = simulation;
    s->cx = cx;
    s->process = (Process){.role = "the simulation"};
    s->commands = text_new(cx);
    s->numbers = (Table){0};
    list_push(cx, &s->process.words, s->program);
    int64_t first = s->next_run, most = (int64_t)(BATCH_WORDS / add_watches(s));
    s->next_run = smaller(first + larger(most, 1), s->request->runs);
    for (int64_t run = first; run < s->next_run; run++)
        add_run(s, run, run == first);
    s->process.input = (Bytes){(const uint8_t *)s->commands.data, s->commands.size};
    s->answers = process_run(cx, &s->process);
    for (int64_t run = first; run < s->next_run; run++)
        take_run(s, run);
}

static void report_errors(const Simulation *s, Measurements *measured)
{
    json_t *fields = json_own(s->home, json_object()), *layers = json_own(s->home, json_array());
    for (int i = 0; i < s->design->plan->layers.count; i++)
        json_array_append_new(layers, json_object());
    reference_report(s->reference, fields, layers);
    measured->fields = fields;
    measured->layer_fields = layers;
}

/* Over all runs, so that the format which a refusal names holds them all. */
static void require_inputs_fit(Context *cx, const Design *design, const RunRequest *request)
{
    const Slots *slots = &design->plan->inputs;
    for (int i = 0; i < slots->count; i++)
        placement_require_fit(cx, design, &design->placements[slots->items[i].storage->id],
                              request->inputs[i], request->runs * type_count(slots->items[i].type));
}

RunResult calyx_run(Context *cx, const Compiled *compiled, const RunRequest *request)
{
    const Design *design = compiled->plan->design;
    const Plan *plan = design->plan;
    if (design->most_cycles > (double)design->cycle_limit && !plan_has_conditional_loop(plan))
        exceed_limit(cx, design,
                     format(cx, "would take over %.0f cycles, past", design->most_cycles));
    require_inputs_fit(cx, design, request);
    const void **outputs = NEW_ARRAY(cx, const void *, plan->outputs.count);
    for (int i = 0; i < plan->outputs.count; i++)
        outputs[i] =
            allocate(cx, (size_t)request->runs, (size_t)type_bytes(plan->outputs.items[i].type));
    Simulation s = {cx, cx, design, request, reference_new(cx, design), .result.outputs = outputs};
    s.program = calyx_build(cx, &compiled->output, design->most_cycles * (double)request->runs);
    while (s.next_run < request->runs)
        context_run_apart(cx, simulate_batch, &s);
    if (s.reference) {
        reference_require_range(cx, s.reference, request);
        report_errors(&s, &s.result.measured);
    }
    return s.result;
}

const char *calyx_obstacle(Context *cx, const Target *target)
{
    (void)target;
    return calyx_tools_obstacle(cx);
}
