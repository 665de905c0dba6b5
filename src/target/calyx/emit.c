#include "target/calyx/emit.h"

#include "target/calyx/data.h"
#include "target/calyx/formats.h"
#include "target/calyx/memory.h"
#include "target/calyx/program.h"

enum { MAX_CALYX_LANES = 64, DEFAULT_CYCLE_LIMIT = 1000000000 };

static int lane_count(Context *cx, Lanes lanes)
{
    if (lanes.rows > 1 || lanes.columns > MAX_CALYX_LANES)
        fail(cx, STATUS_BAD_USAGE, "error: target calyx takes --lanes N, from 1 to %d",
             MAX_CALYX_LANES);
    return lanes.columns ? lanes.columns : 1;
}

static double count_cycles(Context *cx, const Plan *plan, Control *const *controls)
{
    const double *calls = plan_count_calls(cx, plan);
    double cycles = 0;
    for (int i = 0; i < plan->layers.count; i++)
        cycles += calls[i] * controls[i]->cycles;
    return cycles;
}

Output calyx_emit(Context *cx, const Plan *plan, const PlanTarget *target,
                  const EmitOptions *options)
{
    (void)target;
    FixedFormat fixed =
        options->fixed_point.integer_bits ? options->fixed_point : (FixedFormat){16, 16};
    Design *design = NEW(cx, Design);
    *design =
        (Design){plan, number_real(fixed.integer_bits, fixed.fraction_bits),
                 .cycle_limit = options->cycle_limit ? options->cycle_limit : DEFAULT_CYCLE_LIMIT};
    formats_choose(cx, design);
    Control **controls = control_of_layers(cx, design, lane_count(cx, options->lanes));
    design->most_cycles = count_cycles(cx, plan, controls);
    Table names = {0};
    memory_assign(cx, design, plan->reuses_memory, &names);

    Output output = {.details = design,
                     .arena_bytes = memory_bytes(cx, design, SPACE_ARENA),
                     .state_bytes = memory_bytes(cx, design, SPACE_STATE),
                     .constant_bytes = memory_bytes(cx, design, SPACE_CONSTANT)};
    output_add_text_file(cx, &output, format(cx, "%s.futil", options->name),
                         program_text(cx, design, controls, names, options->source));
    output_add_text_file(cx, &output, format(cx, "%s.data", options->name),
                         data_file_text(cx, design));
    return output;
}
