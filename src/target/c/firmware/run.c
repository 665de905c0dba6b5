#include "target/c/firmware/run.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/integer.h"
#include "host/board.h"
#include "host/environment.h"
#include "host/process.h"
#include "target/runtime.h"

enum { OWN_BYTES = MEBIBYTE / 2 };

/* These mirror runtime/boards/firmware.c. */
typedef enum { END_DONE, END_FAULT, END_TRESPASS, END_REFUSED, END_CHECK_FAILED } End;

typedef struct {
    uint32_t end, layer, fault_status, flash_bytes, stack_bytes;
    BoardFailure failure;
} Report;

typedef struct {
    int64_t instructions, coarse_ticks;
} Count;

static Strings compiler_words(Context *cx, const Board *board)
{
    return board_tool(cx, "FIRMWARE_CC", board->family->compiler.command);
}

static Strings emulator_words(Context *cx, const Board *board)
{
    return board_tool(cx, "FIRMWARE_EMULATOR", board->family->emulator.command);
}

const char *firmware_obstacle(Context *cx, const Target *target)
{
    const Board *board = target->run_details;
    const BoardFamily *family = board->family;
    const char *compiler = compiler_words(cx, board).items[0];
    const char *emulator = emulator_words(cx, board).items[0];
    bool compiles = process_find(cx, compiler), emulates = process_find(cx, emulator);
    if (!compiles && !emulates)
        return format(
            cx, "the cross compiler '%s' and the emulator '%s' are missing; `apt install %s %s`",
            printable(cx, compiler), printable(cx, emulator), family->compiler.packages,
            family->emulator.packages);
    if (!compiles)
        return format(
            cx,
            "the cross compiler '%s' is missing; `apt install %s`, or set FIRMWARE_CC to another",
            printable(cx, compiler), family->compiler.packages);
    if (!emulates)
        return format(
            cx,
            "the emulator '%s' is missing; `apt install %s`, or set FIRMWARE_EMULATOR to another",
            printable(cx, emulator), family->emulator.packages);
    return NULL;
}

static void require_room(Context *cx, const Plan *plan, const Board *board)
{
    int64_t bytes = plan->constant_bytes + plan->arena_bytes + 2 * plan->state_bytes;
    if (bytes > board->memory_bytes - OWN_BYTES)
        fail(cx, STATUS_FAILED,
             "%s: error: the model needs %" PRId64 " bytes of flash and RAM, and the emulated "
             "board %s has %" PRId64 " for it\n"
             "  help: `ingot compile` still writes its code, and --ram makes the arena smaller",
             printable(cx, cx->subject), bytes, board->machine, board->memory_bytes - OWN_BYTES);
}

/* Data starts on a fresh page, because QEMU checks every write to a page that holds code. */
static const char *linker_script(Context *cx, const Board *board)
{
    return format(cx,
                  "ENTRY(board_start)\n"
                  "SECTIONS {\n"
                  "  .vectors 0x%" PRIx32 " : { KEEP(*(.vectors)) }\n"
                  "  .board 0x%" PRIx32 " : { *(.board) }\n"
                  "  .text : { board_flash_start = .; *(.text*) *(.rodata*) *(.srodata*) }\n"
                  "  .ARM.exidx : { *(.ARM.exidx*) }\n"
                  "  board_flash_end = .;\n"
                  "  .data ALIGN(4096) : { *(.data*) *(.sdata*) }\n"
                  "  .bss : { *(.bss*) *(.sbss*) *(COMMON) }\n"
                  "  board_free_ram = ALIGN(64);\n"
                  "  /DISCARD/ : { *(.eh_frame) }\n"
                  "}\n",
                  board->vectors, board->memory);
}

static const char *build(Context *cx, const Compiled *compiled, const Board *board)
{
    Strings flags = {0};
    process_split_words(cx, &flags,
                        "-ffunction-sections -fdata-sections -nostartfiles -Wl,--gc-sections "
                        "-Tboard-memory.ld");
    process_split_words(cx, &flags, board->flags);
    bool is_usual = !environment_value(cx, "FIRMWARE_CC");
    if (is_usual)
        process_split_words(cx, &flags, board->usual_flags);
    if (is_usual && board->usual_specs)
        list_push(cx, &flags, "--specs=./board.specs");
    process_split_words(cx, &flags, environment_value(cx, "FIRMWARE_CFLAGS"));
    Recipe recipe =
        board_recipe(cx, compiled, "boards/firmware.c", compiler_words(cx, board), flags);
    if (board->usual_specs)
        list_push(cx, &recipe.sources, output_text_file(cx, "board.specs", board->usual_specs));
    list_push(cx, &recipe.sources,
              output_text_file(cx, "board-core.h", runtime_file(board->family->core_file)));
    list_push(cx, &recipe.sources,
              output_text_file(cx, "board-memory.ld", linker_script(cx, board)));
    return cache_build(cx, &recipe);
}

/* Many times what QEMU takes. Floats may be computed in software. */
static double seconds_for_one_run(Context *cx, const Plan *plan)
{
    const double *calls = plan_count_calls(cx, plan);
    double seconds = 0.1;
    for (int i = 0; i < plan->layers.count; i++) {
        const Layer *layer = plan->layers.items[i];
        double work = (double)layer->macs + 4 * (double)layer_bytes(layer, USE_ACTIVATION);
        seconds += calls[i] * work * (dtype_is_8_bit(layer->type.dtype) ? 1e-6 : 1e-5);
    }
    return seconds;
}

static double time_limit(Context *cx, const Plan *plan, int64_t runs)
{
    enum { START_SECONDS = 20, MOST_SECONDS_FOR_A_RUN = 1800 };
    const char *chosen = environment_value(cx, "FIRMWARE_TIMEOUT");
    if (!chosen)
        return START_SECONDS +
               (double)runs * fmin(seconds_for_one_run(cx, plan), MOST_SECONDS_FOR_A_RUN);
    char *end;
    double seconds = strtod(chosen, &end);
    if (*end || !(seconds > 0))
        fail(cx, STATUS_BAD_USAGE, "error: FIRMWARE_TIMEOUT is '%s', not a number of seconds",
             printable(cx, chosen));
    return seconds;
}

static Bytes emulate(Context *cx, const Compiled *compiled, const Board *board,
                     const RunRequest *request)
{
    Bytes tensors = board_input_stream(cx, compiled->plan, request);
    Text input = text_new(cx);
    const uint32_t opening[] = {(uint32_t)request->runs, request->in_sequence};
    text_add_bytes(&input, opening, sizeof opening);
    text_add_bytes(&input, tensors.data, tensors.size);

    Process process = {.role = "the firmware",
                       .words = emulator_words(cx, board),
                       .input = {(const uint8_t *)input.data, input.size},
                       .seconds = time_limit(cx, compiled->plan, request->runs)};
    process.hang = format(cx,
                          "hangs: it was stopped after %.0f seconds\n"
                          "  help: if it is only slow, set FIRMWARE_TIMEOUT to more",
                          process.seconds);
    process.words.items[0] = process_find(cx, process.words.items[0]);
    process_split_words(cx, &process.words, board->emulator_options);
    process_split_words(cx, &process.words,
                        "-display none -monitor none -serial none -nic none "
                        "-semihosting-config enable=on,target=native -M");
    list_push(cx, &process.words, board->machine);
    list_push(cx, &process.words, "-kernel");
    list_push(cx, &process.words, build(cx, compiled, board));
    return process_run(cx, &process);
}

static void require_success(Context *cx, const Plan *plan, const BoardFamily *family,
                            const Report *report)
{
    if (report->end == END_DONE)
        return;
    const char *what = "could not read its inputs or write its results";
    if (report->end == END_FAULT) {
        const char *place = "";
        if (report->layer >= 1 && report->layer <= (uint32_t)plan->layers.count)
            place = format(cx, " in layer '%s'",
                           printable(cx, plan->layers.items[report->layer - 1]->name));
        what = format(cx, "faulted%s: %s (%s 0x%08" PRIx32 ")", place,
                      family->fault_cause(report->fault_status), family->fault_register,
                      report->fault_status);
    } else if (report->end == END_TRESPASS) {
        what = "wrote outside its arena";
    } else if (report->end == END_REFUSED) {
        what = "got a failure from the model's run function";
    }
    fail(cx, STATUS_FAILED, "%s: error: the firmware %s", printable(cx, cx->subject), what);
}

/* The compiler's own bound is for the usual flags, and FIRMWARE_CFLAGS may give others. */
static void require_fit(Context *cx, Budget budget, const Report *report)
{
    if (budget.flash >= 0 && report->flash_bytes > budget.flash)
        fail(cx, STATUS_OVER_BUDGET,
             "%s: error: the firmware takes %" PRIu32 " bytes, but --flash allows %" PRId64,
             printable(cx, cx->subject), report->flash_bytes, budget.flash);
}

static int64_t unwrapped(Count count, const Board *board)
{
    int64_t period = board->fine_period;
    int64_t roughly = count.coarse_ticks * board->family->coarse_step;
    return count.instructions +
           larger((roughly - count.instructions + period / 2) / period, 0) * period;
}

static Measurements measurements(Context *cx, const Plan *plan, const Board *board,
                                 const Report *report, Bytes *stream)
{
    /* The first is for the run function itself. */
    int count = 1 + plan->layers.count;
    const Count *counts = board_take(cx, stream, (size_t)count * sizeof(Count));
    int64_t *instructions = NEW_ARRAY(cx, int64_t, count);
    Measurements measured = {.layer_instructions = instructions + 1};
    for (int i = 0; i < count; i++) {
        instructions[i] = unwrapped(counts[i], board);
        measured.instructions += instructions[i];
    }
    measured.fields =
        json_own(cx, json_pack("{s:I, s:I}", "flash_bytes", (json_int_t)report->flash_bytes,
                               "stack_bytes", (json_int_t)report->stack_bytes));
    return measured;
}

RunResult firmware_run(Context *cx, const Compiled *compiled, const RunRequest *request)
{
    const Plan *plan = compiled->plan;
    const Board *board = compiled->target->run_details;
    require_room(cx, plan, board);
    Bytes stream = emulate(cx, compiled, board, request);
    const Report *report = board_take_last(cx, &stream, sizeof *report);
    const int64_t *sizes = board_take_sizes(cx, &stream, plan);
    board_require_sizes(cx, plan, request, report->failure, sizes);
    board_require_checks(cx, plan, request, report->failure);
    require_success(cx, plan, board->family, report);
    require_fit(cx, compiled->budget, report);
    RunResult result = board_take_results(cx, &stream, plan, request);
    result.measured = measurements(cx, plan, board, report, &stream);
    result.measured.sizes = sizes;
    return result;
}
