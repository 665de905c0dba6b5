#include "target/calyx/decide.h"

#include "target/calyx/control.h"
#include "target/calyx/formats.h"
#include "target/calyx/memory.h"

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

void calyx_decide(Context *cx, Plan *plan, const EmitOptions *options)
{
    FixedFormat fixed =
        options->fixed_point.integer_bits ? options->fixed_point : (FixedFormat){16, 16};
    Design *design = NEW(cx, Design);
    *design =
        (Design){plan, number_real(fixed.integer_bits, fixed.fraction_bits),
                 .cycle_limit = options->cycle_limit ? options->cycle_limit : DEFAULT_CYCLE_LIMIT};
    formats_choose(cx, design);
    design->controls = control_of_layers(cx, design, lane_count(cx, options->lanes));
    design->most_cycles = count_cycles(cx, plan, design->controls);
    memory_assign(cx, design);

    plan->design = design;
    plan->arena_bytes = memory_bytes(cx, design, SPACE_ARENA);
    plan->state_bytes = memory_bytes(cx, design, SPACE_STATE);
    plan->constant_bytes = memory_bytes(cx, design, SPACE_CONSTANT);
}
