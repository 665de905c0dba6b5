/* Anchors become launches in the last pass, so the planner meets one kernel, which runs any. */
#include "target/cuda/target.h"

#include "graph/leaf.h"
#include "plan/layer/layer.h"
#include "target/cuda/decide.h"
#include "target/cuda/part.h"
#include "target/cuda/prepare.h"
#include "target/cuda/run.h"

typedef struct {
    KernelCall call;
    Launch launch;
} LaunchCall;

const Launch *launch_of_layer(const Layer *layer)
{
    return &((const LaunchCall *)layer->call)->launch;
}

static bool accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    return node->op == &op_launch;
}

static void match(Match *match)
{
    Kernel *named = duplicate(match->cx, match->kernel, sizeof *named);
    named->name = launch_name(match->cx, launch_of(match->anchor));
    match->kernel = named;
    match_read_inputs(match);
}

static void add_inputs(LayerBuilder *layer, const Node *node)
{
    const Launch *launch = launch_of(node);
    int first_load = node->input_count - launch->loads.count;
    for (int i = 0; i < node->input_count; i++) {
        Use use = constant_of(node->in[i]) ? USE_WEIGHTS : USE_ACTIVATION;
        if (use == USE_WEIGHTS && i >= first_load && !launch->loads.items[i - first_load].by_row)
            use = USE_BIAS;
        layer_argument(layer, "input", node->in[i]->type,
                       planner_locate(layer->planner, node->in[i]), use);
    }
}

static void build(LayerBuilder *layer, const Match *match)
{
    LaunchCall *call = NEW(match->cx, LaunchCall);
    call->launch = *launch_of(match->anchor);
    layer->layer->call = layer->call = &call->call;
    add_inputs(layer, match->anchor);
    Transfers *stores = &call->launch.stores;
    int64_t cells = 0;
    for (int i = 0; i < stores->count; i++) {
        const Node *result = stores->items[i].node;
        cells += stores->items[i].terms ? type_count(result->type) : 0;
        if (i == 0)
            continue;
        int position = layer_argument(layer, "side_result", result->type,
                                      planner_locate(layer->planner, result), USE_ACTIVATION);
        layer->layer->arguments.items[position].written = true;
    }
    layer_scratch(layer, cells * CELL_BYTES);
    /* A part of a concatenation may start anywhere. */
    if (layer->result.layout.offset % VECTOR_WIDTH)
        stores->items[0].pattern = PATTERN_SCATTERED;
}

static const Kernel kernel_launch = {"launch", accepts, match, .build = build};
static const Kernel *const kernels[] = {&kernel_anchor, &kernel_launch, NULL};

/* A cache line, and what the loads of a whole warp cover. */
enum { ALIGNMENT = 128 };

/* f16 and tf32 have 11 significant bits, and bf16 has 8. */
#define GPU(architecture)                                                                        \
    .takes = {.float16 = true},                                                                  \
    .plan =                                                                                      \
        &(const PlanTarget){kernels, ALIGNMENT, .details = &(const Architecture){architecture},  \
                            .device = "gpu", .prepare = cuda_prepare},                           \
    .decide = cuda_decide, .emit = cuda_emit, .extensions = {".h", ".cu"},                       \
    .next_step = "nvcc -I$CUTLASS_PATH/include@cflags@ -c @name@.cu", .obstacle = cuda_obstacle, \
    .run = cuda_run, .float_error = {1e-2, 8e-2}

const Target target_cuda_sm80 = {"cuda-sm80", "NVIDIA GPUs from the A100 on, with CUTLASS",
                                 GPU(SM80)};
const Target target_cuda_sm90 = {"cuda-sm90", "NVIDIA H100 and H200, with CUTLASS, TMA and wgmma",
                                 GPU(SM90)};

Architecture architecture_of(const PlanTarget *target)
{
    return *(const Architecture *)target->details;
}
