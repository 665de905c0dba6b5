/* The firmware around a model when Ingot runs it in QEMU. Through semihosting it reads the number
 * of runs, whether they are in sequence, and each run's inputs, and writes each run's outputs. Any
 * sizes go before their tensors. Then come the last run's counts, and last of all, also after a
 * fault, the sizes that it learned and a BoardReport.
 *
 * "board-model.h" includes the model's code and defines most of the BOARD_ macros. "board-core.h"
 * is the board.h of the core's folder, and the linker script comes from
 * src/target/c/firmware/run.c. Nothing here calls a library, and all of it lies in a section of its
 * own, so the rest of the image is what the model costs. */
#define BOARD_INLINE static inline __attribute__((always_inline))
#define BOARD_CODE __attribute__((section(".board"), noinline))

BOARD_CODE static void board_charge(int next);
#define INGOT_LAYER_BEGIN(layer) board_charge(1 + (layer))
#define INGOT_LAYER_END(layer) board_charge(0)

#include <stdint.h>

extern int64_t board_sizes[];
#define INGOT_SIZE_LEARNED(check, value) (board_sizes[(check)-1] = (value))

#include "board-model.h"

/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
#define BOARD_REGISTER(address) (*(volatile uint32_t *)(address))

/* The inputs, the outputs, the state and the arena. */
enum { BOARD_STATE = BOARD_INPUTS + BOARD_OUTPUTS, BOARD_ARENA, BOARD_BLOCKS };

/* Instructions are charged to the run function itself, to a layer, or to this program. */
enum { BOARD_OUTSIDE = 1 + BOARD_LAYERS };

enum { BOARD_FENCE_WORDS = 64, BOARD_STACK_WORDS = 16 * 1024 };

/* A NaN as a float, and far from zero as an integer. */
enum { BOARD_JUNK = 0x7fc35aa5 };

typedef enum {
    BOARD_DONE,
    BOARD_FAULT,
    BOARD_TRESPASS,
    BOARD_REFUSED,
    BOARD_CHECK_FAILED,
    BOARD_NO_STREAM
} BoardEnd;

typedef struct {
    uint32_t end, layer; /* one more than its index */
    uint32_t fault_status;
    uint32_t flash_bytes, stack_bytes;
    uint32_t check, run; /* the check that failed, or 0, and the runs before this one */
} BoardReport;

/* The fine counter wraps in a long layer, and the coarse one tells how often. */
typedef struct {
    uint64_t instructions, coarse_ticks;
} BoardCount;

extern uint32_t board_flash_start[], board_flash_end[], board_free_ram[];

static uint32_t board_bytes[BOARD_BLOCKS] = {BOARD_BYTES};
static uint32_t board_stack[BOARD_STACK_WORDS] __attribute__((aligned(16)));
static uint32_t board_input, board_output;
static BoardReport board_report = {.layer = BOARD_OUTSIDE};
static BoardCount board_counts[BOARD_OUTSIDE + 1];
static uint32_t board_ticks, board_coarse_ticks, board_overhead;

/* Volatile, so that they stay out of the model's flash. */
static volatile struct {
    uint32_t unit, rank;
} board_forms[] = {BOARD_FORMS};

static int32_t board_shapes[BOARD_INPUT_AXES + BOARD_OUTPUT_AXES + 1];
int64_t board_sizes[BOARD_SIZES + 1];

void board_start(void);
void board_note_fault(void);

#include "board-core.h"

/* Semihosting */

enum { BOARD_OPEN = 1, BOARD_WRITE = 5, BOARD_READ = 6, BOARD_EXIT = 0x20 };

BOARD_CODE static uint32_t board_ask(uint32_t operation, uint32_t a, uint32_t b, uint32_t c)
{
    uint32_t arguments[] = {a, b, c};
    return board_call_host(operation, arguments);
}

BOARD_CODE __attribute__((noreturn)) static void board_finish(BoardEnd end)
{
    enum { APPLICATION_EXIT = 0x20026 };
    board_report.end = end;
    if (BOARD_SIZES)
        board_ask(BOARD_WRITE, board_output, (uintptr_t)board_sizes, BOARD_SIZES * sizeof(int64_t));
    board_ask(BOARD_WRITE, board_output, (uintptr_t)&board_report, sizeof board_report);
    for (;;)
        board_ask(BOARD_EXIT, APPLICATION_EXIT, 0, 0);
}

BOARD_CODE static void board_transfer(uint32_t operation, void *data, uint32_t bytes)
{
    uint32_t stream = operation == BOARD_READ ? board_input : board_output;
    if (bytes && board_ask(operation, stream, (uintptr_t)data, bytes) != 0)
        board_finish(BOARD_NO_STREAM);
}

BOARD_CODE static void board_transfer_tensors(uint32_t operation, void *const *blocks)
{
    int reads = operation == BOARD_READ;
    int32_t *sizes = reads ? board_shapes : board_shapes + BOARD_INPUT_AXES;
    uint32_t axes = reads * BOARD_INPUT_AXES + !reads * BOARD_OUTPUT_AXES;
    board_transfer(operation, sizes, axes * sizeof *sizes);
    for (int i = reads ? 0 : BOARD_INPUTS; i < (reads ? BOARD_INPUTS : BOARD_STATE); i++) {
        uint32_t bytes = board_forms[i].unit;
        for (uint32_t axis = 0; axis < board_forms[i].rank; axis++)
            bytes *= (uint32_t)*sizes++;
        board_transfer(operation, blocks[i], bytes);
    }
}

/* Counting */

/* Adds the instructions since the last call to the layer that ran them. */
BOARD_CODE static void board_charge(int next)
{
    uint32_t ticks = board_fine_counter() - board_ticks;
    uint32_t coarse_ticks = board_coarse_counter();
    BoardCount *count = &board_counts[board_report.layer];
    count->instructions += (uint64_t)board_instructions_in(ticks) - board_overhead;
    count->coarse_ticks += coarse_ticks - board_coarse_ticks;
    board_coarse_ticks = coarse_ticks;
    board_report.layer = (uint32_t)next;
    __asm__ volatile("" : : : "memory");
    board_ticks = board_fine_counter();
}

BOARD_CODE static void board_fill(volatile uint32_t *from, const void *end, uint32_t word)
{
    while (from < (const uint32_t *)end)
        *from++ = word;
}

BOARD_CODE static void board_calibrate(void)
{
    board_charge(0);
    board_charge(BOARD_OUTSIDE);
    board_overhead = (uint32_t)board_counts[0].instructions;
}

/* Runs */

static void *board_blocks[BOARD_BLOCKS];

BOARD_CODE static void board_measure_run(void)
{
    uint32_t *top = board_stack_pointer();
    for (volatile uint32_t *word = board_stack; word < top; word++)
        *word = BOARD_JUNK;
    board_charge(0);
    int status = BOARD_RUN(board_blocks, board_shapes);
    board_charge(BOARD_OUTSIDE);
    const uint32_t *lowest = board_stack;
    while (*(const volatile uint32_t *)lowest == BOARD_JUNK)
        lowest++;
    board_report.stack_bytes = (uint32_t)(top - lowest) * sizeof *top;
    board_report.check = BOARD_FAILED_CHECK(board_blocks[BOARD_ARENA]);
    if (board_report.check)
        board_finish(BOARD_CHECK_FAILED);
    if (status != 0)
        board_finish(BOARD_REFUSED);
}

BOARD_CODE static uint32_t *board_after(int block)
{
    uint32_t words = (board_bytes[block] + BOARD_ALIGN - 1) / BOARD_ALIGN * BOARD_ALIGN / 4;
    return (uint32_t *)board_blocks[block] + words;
}

BOARD_CODE static void board_check_fence(const volatile uint32_t *fence)
{
    for (int i = 0; i < BOARD_FENCE_WORDS; i++)
        if (fence[i] != BOARD_JUNK)
            board_finish(BOARD_TRESPASS);
}

/* The state and the arena lie between fences. Inputs and outputs are in their slots. */
BOARD_CODE static void board_place_blocks(void)
{
    board_blocks[BOARD_STATE] = board_free_ram + BOARD_FENCE_WORDS;
    board_blocks[BOARD_ARENA] = board_after(BOARD_STATE) + BOARD_FENCE_WORDS;
    void *volatile slots[] = {BOARD_SLOTS(board_blocks[BOARD_ARENA])};
    for (int i = 0; i < BOARD_STATE; i++)
        board_blocks[i] = slots[i];
}

BOARD_CODE static void board_run_once(int resets)
{
    board_fill(resets ? board_free_ram : board_after(BOARD_STATE),
               board_after(BOARD_ARENA) + BOARD_FENCE_WORDS, BOARD_JUNK);
    board_transfer_tensors(BOARD_READ, board_blocks);
    board_fill((uint32_t *)board_sizes, board_sizes + BOARD_SIZES, 0);
    if (resets)
        BOARD_RESET(board_blocks[BOARD_STATE]);
    board_fill((uint32_t *)board_counts, board_counts + BOARD_OUTSIDE, 0);
    board_measure_run();
    board_check_fence(board_free_ram);
    board_check_fence(board_after(BOARD_STATE));
    board_check_fence(board_after(BOARD_ARENA));
    board_transfer_tensors(BOARD_WRITE, board_blocks);
}

/* Start-up. QEMU has loaded every section where it is linked. */

BOARD_CODE __attribute__((used)) void board_note_fault(void)
{
    board_report.fault_status = board_fault_status();
    board_finish(BOARD_FAULT);
}

BOARD_CODE __attribute__((used)) void board_start(void)
{
    enum { READING = 0, WRITING = 4 };
    static char console[] = ":tt";
    board_prepare_core();
    board_input = board_ask(BOARD_OPEN, (uintptr_t)console, READING, sizeof console - 1);
    board_output = board_ask(BOARD_OPEN, (uintptr_t)console, WRITING, sizeof console - 1);
    board_report.flash_bytes = (uintptr_t)board_flash_end - (uintptr_t)board_flash_start;
    board_place_blocks();
    board_calibrate();
    uint32_t runs = 0, in_sequence = 0;
    board_transfer(BOARD_READ, &runs, sizeof runs);
    board_transfer(BOARD_READ, &in_sequence, sizeof in_sequence);
    uint32_t kept = BOARD_KEEPS_STATE ? board_bytes[BOARD_STATE] : 0;
    board_fill(board_free_ram, board_blocks[BOARD_STATE], BOARD_JUNK);
    board_transfer(BOARD_READ, board_blocks[BOARD_STATE], kept);
    for (; board_report.run < runs; board_report.run++)
        board_run_once(!BOARD_KEEPS_STATE && !(in_sequence && board_report.run));
    board_transfer(BOARD_WRITE, board_blocks[BOARD_STATE], kept);
    board_transfer(BOARD_WRITE, board_counts, BOARD_OUTSIDE * sizeof(BoardCount));
    board_finish(BOARD_DONE);
}
