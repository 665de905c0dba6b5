#include "target/rtl/kernel.h"

#include <string.h>

#include "plan/layer/layer.h"
#include "target/rtl/mapping.h"

enum { DEFAULT_LANES = 8, MAX_ARRAY_SIDE = 32 };

static bool is_side(int lanes)
{
    return lanes >= 2 && lanes <= MAX_ARRAY_SIDE && !(lanes & (lanes - 1));
}

Lanes rtl_lanes(Context *cx, Lanes given)
{
    if (!given.rows)
        return (Lanes){DEFAULT_LANES, DEFAULT_LANES};
    if (!is_side(given.rows) || !is_side(given.columns))
        fail(cx, STATUS_BAD_USAGE,
             "error: the accelerator cannot have --lanes %dx%d\n"
             "  help: give RxC, as 8x8, where each is 2, 4, 8, 16 or 32",
             given.rows, given.columns);
    return given;
}

static bool rtl_accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    Operation operation;
    const char *objection;
    return operation_of(node, &operation, &objection);
}

static const char *rtl_objection(Context *cx, const PlanTarget *target, const Node *node)
{
    (void)cx, (void)target;
    Operation operation;
    const char *objection;
    operation_of(node, &operation, &objection);
    return objection;
}

static void rtl_match(Match *match)
{
    Operation *operation = match->details = NEW(match->cx, Operation);
    const char *objection;
    operation_of(match->anchor, operation, &objection);
    for (const Node *node = match->anchor->in[0]; node != operation->inputs[0]; node = node->in[0])
        list_push(match->cx, &match->covered, node);
    for (int i = 0; i < 2 && operation->inputs[i]; i++)
        match_read(match, operation->inputs[i]);
}

static void pass_rows(LayerBuilder *layer, const char *name, Use use, const Text *rows)
{
    memcpy(layer_constant(layer, name, use, DTYPE_UINT8, (int64_t)rows->size), rows->data,
           rows->size);
}

/* The arguments start with the inputs. */
static void rtl_build(LayerBuilder *layer, const Match *match)
{
    const Operation *operation = match->details;
    const Lanes *lanes = match->options->target->details;
    const Mapping *mapping = mapping_of(match->cx, operation, *lanes);
    layer_call(layer, NULL, operation_name(operation));
    if (operation->residual) {
        layer_overwritable_operand(layer, "first", operation->inputs[0]);
        layer_overwritable_operand(layer, "second", operation->inputs[1]);
    } else {
        layer_operand(layer, "input", operation->inputs[0]);
    }
    pass_rows(layer, "weights", USE_WEIGHTS, &mapping->weights);
    pass_rows(layer, "scales", USE_SCALE, &mapping->scales);
    layer->layer->details = mapping;
}

const Device *rtl_device(Context *cx, Lanes lanes)
{
    static const Kernel kernel = {
        .name = "rtl", .accepts = rtl_accepts, .match = rtl_match, .build = rtl_build};
    static const Kernel *const list[] = {&kernel, NULL};
    PlanTarget target = {.kernels = list,
                         .alignment = lanes.columns,
                         .details = duplicate(cx, &lanes, sizeof lanes)};
    return duplicate(cx, &(Device){target, true, rtl_objection}, sizeof(Device));
}
