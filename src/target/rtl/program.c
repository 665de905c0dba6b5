#include "target/rtl/program.h"

#include <assert.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/integer.h"
#include "plan/device/region.h"
#include "target/rtl/mapping.h"

enum { INSTRUCTION_BYTES = 128, FETCH_CYCLES = 64, MAX_ROWS = 1 << 24, MAX_STAMPS = 1 << 16 };

typedef enum { OPCODE_RECEIVE = 1, OPCODE_SEND, OPCODE_COMPUTE } Opcode;

typedef struct {
    Context *cx;
    Program *program;
    int64_t row_bytes, scale_row_bytes;
    size_t instruction_start;
    int listed_fields;
} Linker;

/* Where a layer's constants start. */
typedef struct {
    int64_t weights, scales;
} Rows;

int64_t program_address(const Argument *argument)
{
    return argument->storage->offset + argument->offset;
}

static void pad_to(Text *bytes, int64_t size)
{
    while ((int64_t)bytes->size < size)
        text_add_bytes(bytes, "", 1);
}

static Rows next_rows(const Linker *linker)
{
    return (Rows){(int64_t)linker->program->weights.size / linker->row_bytes,
                  (int64_t)linker->program->scales.size / linker->scale_row_bytes};
}

/* Fields are little-endian, and in the order that the RTL unpacks them from the right. */
static void put(Linker *linker, const char *name, int bytes, int64_t value)
{
    enum { FIELDS_PER_LINE = 5 };
    for (int i = 0; i < bytes; i++)
        text_add_bytes(&linker->program->weights, &(uint8_t){(uint8_t)((uint64_t)value >> 8 * i)},
                       1);
    if (name)
        text_print(&linker->program->listing, "%s%s=%" PRId64,
                   linker->listed_fields++ % FIELDS_PER_LINE ? " " : "\n        ", name, value);
}

static void begin_instruction(Linker *linker, Opcode opcode, int stamp, bool is_last)
{
    static const char *const names[] = {
        [OPCODE_RECEIVE] = "receive", [OPCODE_SEND] = "send", [OPCODE_COMPUTE] = "compute"};
    text_print(&linker->program->listing, "%6" PRId64 "  %s%s, stamp %d", next_rows(linker).weights,
               names[opcode], is_last ? " and stop" : "", stamp);
    linker->instruction_start = linker->program->weights.size;
    linker->listed_fields = 0;
    put(linker, NULL, 1, opcode);
    put(linker, NULL, 1, is_last);
    put(linker, NULL, 2, stamp);
}

static void end_instruction(Linker *linker)
{
    int64_t start = (int64_t)linker->instruction_start;
    assert((int64_t)linker->program->weights.size - start <= INSTRUCTION_BYTES);
    pad_to(&linker->program->weights, start + larger(INSTRUCTION_BYTES, linker->row_bytes));
    text_add(&linker->program->listing, "\n");
}

static int64_t put_transfers(Linker *linker, Opcode opcode, Slots slots, int stamp)
{
    int64_t cycles = 0;
    for (int i = 0; i < slots.count; i++) {
        int64_t bytes = type_bytes(slots.items[i].type);
        begin_instruction(linker, opcode, stamp, opcode == OPCODE_SEND && i == slots.count - 1);
        put(linker, "address", 3, slots.items[i].storage->offset);
        put(linker, "bytes", 3, bytes);
        end_instruction(linker);
        cycles += FETCH_CYCLES + divide_up(bytes, linker->program->hardware.lanes.columns);
    }
    return cycles;
}

static void put_loops(Linker *linker, const Pass *pass)
{
#define PUT(field) put(linker, #field, 3, pass->field)
    PUT(image), PUT(image_bytes);
    PUT(channels), PUT(block_channels), PUT(block_step);
    PUT(height), PUT(y_start), PUT(y_step);
    PUT(width), PUT(pixels), PUT(x_start), PUT(x_step);
    PUT(taps_down), PUT(tap_y_step), PUT(taps_across), PUT(tap_x_step), PUT(run_bytes);
    PUT(weights), PUT(scales), PUT(result), PUT(result_y_step), PUT(result_x_step);
    PUT(row_bytes), PUT(pixel_bytes), PUT(group_step);
#undef PUT
}

static int flags_of(const Mapping *mapping)
{
    const Operation *operation = &mapping->operation;
    const bool flags[] = {mapping->is_channelwise,
                          mapping->is_uniform,
                          operation->dtype == DTYPE_UINT8,
                          operation->kind == OPERATION_MAXIMUM,
                          operation->residual != NULL,
                          operation->residual && operation->residual->subtract,
                          operation_rounding(operation) != ROUNDING_TWICE,
                          operation_rounding(operation) == ROUNDING_FLOAT};
    int bits = 0;
    for (int i = 0; i < COUNT(flags); i++)
        bits |= flags[i] << i;
    return bits;
}

static void put_arithmetic(Linker *linker, const Mapping *mapping, const Pass *pass)
{
    const Operation *operation = &mapping->operation;
    put(linker, "flags", 1, flags_of(mapping));
    put(linker, "group_shift", 1, __builtin_ctzll((uint64_t)pass->group_rows));
    put(linker, "pixel_rows", 1, pass->pixel_rows);
    put(linker, "padding", 1, mapping->padding);
    put(linker, "zero", 1, operation->to.zero);
    put(linker, "low", 2, operation->to.low - operation->to.zero);
    put(linker, "high", 2, operation->to.high - operation->to.zero);
    for (int i = 0; operation->residual && i < 2; i++) {
        put(linker, "operand_zero", 1,
            operation->residual->zeros[i] - mapping_lowering(operation->dtype));
        put(linker, "multiplier", 4, operation->residual->scales[i].multiplier);
        put(linker, "right", 1, -operation->residual->scales[i].shift);
    }
}

static Pass placed_pass(const Layer *layer, Pass pass, Rows rows)
{
    const Mapping *mapping = layer->details;
    int64_t input = program_address(&layer->arguments.items[0]);
    pass.image += input;
    pass.result += program_address(&layer->arguments.items[layer->arguments.count - 1]);
    pass.weights += rows.weights;
    pass.scales += rows.scales;
    if (!mapping->operation.residual)
        return pass;
    /* The operands are two rows of one image, which reaches from the one to the other. */
    int64_t other = program_address(&layer->arguments.items[1]);
    pass.image = smaller(input, other);
    pass.image_bytes = llabs(other - input) + 1;
    pass.y_start = input - pass.image;
    pass.tap_y_step = other - input;
    return pass;
}

static int64_t put_layer(Linker *linker, const Layer *layer, Rows rows, int stamp)
{
    const Mapping *mapping = layer->details;
    text_print(&linker->program->listing, "# %s, giving %s: %s\n", layer->call->function,
               type_text(linker->cx, layer->type), printable(linker->cx, layer->name));
    for (int i = 0; i < mapping->passes.count; i++) {
        Pass pass = placed_pass(layer, mapping->passes.items[i], rows);
        begin_instruction(linker, OPCODE_COMPUTE, stamp, false);
        put_loops(linker, &pass);
        put_arithmetic(linker, mapping, &pass);
        end_instruction(linker);
    }
    return mapping->cycles;
}

static void link_routine(Linker *linker, const Plan *plan, int host_layer)
{
    Program *program = linker->program;
    Rows *rows = NEW_ARRAY(linker->cx, Rows, plan->layers.count);
    for (int i = 0; i < plan->layers.count; i++) {
        const Mapping *mapping = plan->layers.items[i]->details;
        rows[i] = next_rows(linker);
        text_add_bytes(&program->weights, mapping->weights.data, mapping->weights.size);
        text_add_bytes(&program->scales, mapping->scales.data, mapping->scales.size);
    }
    Routine routine = {plan, host_layer, .entry = next_rows(linker).weights};
    text_print(&program->listing, "\n# Region %d\n", program->routines.count);
    routine.cycles = put_transfers(linker, OPCODE_RECEIVE, plan->inputs, 0);
    for (int i = 0; i < plan->layers.count; i++)
        routine.cycles += put_layer(linker, plan->layers.items[i], rows[i], i + 1);
    routine.cycles += put_transfers(linker, OPCODE_SEND, plan->outputs, plan->layers.count + 1);
    list_push(linker->cx, &program->routines, routine);

    Hardware *hardware = &program->hardware;
    hardware->stamps = larger(hardware->stamps, plan->layers.count + 2);
    hardware->arena_bytes =
        larger(hardware->arena_bytes, round_up(plan->arena_bytes, linker->row_bytes));
}

static const char *neediest_layer_text(Context *cx, const Program *program)
{
    const Layer *neediest = NULL;
    for (int i = 0; i < program->routines.count; i++) {
        const Plan *plan = program->routines.items[i].plan;
        for (int j = 0; j < plan->layers.count; j++)
            if (!neediest || plan->layers.items[j]->live_bytes > neediest->live_bytes)
                neediest = plan->layers.items[j];
    }
    return neediest ? format(cx, "; layer '%s' needs the most, %" PRId64,
                             printable(cx, neediest->name), neediest->live_bytes)
                    : "";
}

static void check_sizes(Context *cx, const Program *program, int64_t ram)
{
    const Hardware *hardware = &program->hardware;
    if (hardware->arena_bytes > MAX_ARENA_BYTES || hardware->weight_rows > MAX_ROWS ||
        hardware->scale_rows > MAX_ROWS || hardware->stamps > MAX_STAMPS)
        fail_at(cx, NULL,
                "the model is too large for the accelerator, which holds at most %d bytes of "
                "tensors, %d rows of weights and %d layers in a region\n"
                "  help: use a smaller input, or another target",
                MAX_ARENA_BYTES, MAX_ROWS, MAX_STAMPS - 2);
    if (ram >= 0 && hardware->arena_bytes > ram)
        fail(cx, STATUS_OVER_BUDGET,
             "%s: error: the model needs %" PRId64 " bytes of the accelerator's RAM, but --ram "
             "allows %" PRId64 "%s\n  help: the smallest budget that can be met is --ram %" PRId64,
             printable(cx, cx->subject), hardware->arena_bytes, ram,
             neediest_layer_text(cx, program), hardware->arena_bytes);
}

const Program *program_link(Context *cx, const Plan *plan, Lanes lanes, int64_t ram)
{
    Program *program = NEW(cx, Program);
    Linker linker = {cx, program, (int64_t)lanes.rows * lanes.columns,
                     .scale_row_bytes = (int64_t)SCALE_BYTES * lanes.columns};
    *program = (Program){.hardware = {lanes, 2 * linker.row_bytes, .stamps = 2},
                         .weights = text_new(cx),
                         .scales = text_new(cx),
                         .listing = text_new(cx)};
    text_add(&program->listing, "# The accelerator's program, by row of its weights.\n");
    for (int i = 0; i < plan->layers.count; i++)
        if (region_plan(plan->layers.items[i]))
            link_routine(&linker, region_plan(plan->layers.items[i]), i);

    /* No memory has fewer than two rows. */
    pad_to(&program->weights, 2 * linker.row_bytes);
    pad_to(&program->scales, 2 * linker.scale_row_bytes);
    program->hardware.weight_rows = next_rows(&linker).weights;
    program->hardware.scale_rows = next_rows(&linker).scales;
    check_sizes(cx, program, ram);
    return program;
}
