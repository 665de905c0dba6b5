#include "target/calyx/target.h"

#include "target/calyx/data_file.h"
#include "target/calyx/decide.h"
#include "target/calyx/design.h"
#include "target/calyx/emit.h"
#include "target/calyx/run.h"

/* There is no arena, so the report shows the memories end to end. */
static void place_blocks(Context *cx, const Plan *plan, json_t *const *blocks)
{
    const Design *design = plan->design;
    Table starts = {0}; /* by memory, in bits */
    int64_t ends[SPACE_CONSTANT] = {0};
    for (int id = 0; id < plan->storages.count; id++) {
        const Placement *placement = &design->placements[id];
        const Memory *memory = placement->memory;
        if (!blocks[id] || !memory)
            continue;
        int64_t row_bits = (int64_t)memory->banks * memory->width;
        int64_t *start = table_get_named(&starts, memory->names[0]);
        if (!start) {
            start = duplicate(cx, &ends[placement->storage->space], sizeof *start);
            table_put_named(cx, &starts, memory->names[0], start);
            ends[placement->storage->space] += memory->rows * row_bits;
        }
        int64_t bits = placement_rows(placement) * row_bits;
        json_object_set_new(blocks[id], "offset", json_integer(*start / 8));
        json_object_set_new(blocks[id], "bytes", json_integer(bits / 8));
        json_object_set_new(blocks[id], "cell", json_string(memory->names[0]));
    }
}

const Target target_calyx = {
    .name = "calyx",
    .summary = "Calyx hardware, simulated with Verilator",
    .takes = {.fixed_point = true, .max_cycles = true, .lanes = true},
    .plan = &(const PlanTarget){.kernels = (const Kernel *const[]){NULL},
                                .alignment = 1,
                                .sums_exactly = true,
                                .device = "accelerator"},
    .decide = calyx_decide,
    .emit = calyx_emit,
    .extensions = {".futil"},
    .next_step = "calyx @name@.futil -b verilog > @name@.sv",
    .place_blocks = place_blocks,
    .obstacle = calyx_obstacle,
    .run = calyx_run,
    .read_inputs = calyx_read_inputs,
};
