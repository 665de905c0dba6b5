#include "target/c/offload.h"

#include "op/map.h"
#include "op/product.h"
#include "plan/layer/layer.h"

static const char *const symbols[OFFLOAD_KERNEL_COUNT] = {
    [OFFLOAD_ADD] = "verilator_add",
    [OFFLOAD_BIAS_ADD] = "verilator_bias_add",
    [OFFLOAD_MATMUL] = "ingot_device_matmul",
    [OFFLOAD_CONVOLUTION] = "ingot_device_convolution",
};

const char *offload_symbol(OffloadKernel kernel)
{
    return symbols[kernel];
}

static void add_size(OffloadCall *call, int64_t size)
{
    call->sizes[call->size_count++] = (int32_t)size;
}

/* Positions and zero points are the compiler's own sums, and none of the model's. */
static bool is_bookkeeping(const Node *whole, const Node *other)
{
    bool is_offset = constant_of(other) && type_count(other->type) == 1 &&
                     type_count(whole->type) > 1 && !is_product(whole);
    return is_offset || whole->op == &op_iota || other->op == &op_iota;
}

static const char *sum_as_call(const Node *node, OffloadCall *call)
{
    Type type = node->type;
    int swap = !type_same_shape(node->in[0]->type, type), first = 0;
    const Node *whole = node->in[swap], *other = node->in[!swap];
    while (first < type.rank && other->type.dims[first] == 1)
        first++;
    int64_t period = type_span(type, first, type.rank);
    if (type.dtype != DTYPE_INT32)
        return "the device adds only int32";
    if (is_bookkeeping(whole, other))
        return "the sum only offsets positions or a zero point";
    if (!type_same_shape(whole->type, type) || type_count(other->type) != period)
        return "the device broadcasts only along the leading axes";

    bool is_bias = period < type_count(type) || (is_product(whole) && constant_of(other));
    *call = (OffloadCall){is_bias ? OFFLOAD_BIAS_ADD : OFFLOAD_ADD, .operands = {whole, other}};
    if (!is_bias) {
        int64_t width = type.rank ? type_dim(type, -1) : 1;
        add_size(call, period / width);
        add_size(call, width);
        return NULL;
    }
    int64_t batch = first > 2 ? type.dims[0] : 1, width = first > 1 ? type.dims[first - 1] : 1;
    add_size(call, batch);
    add_size(call, period);
    add_size(call, type_count(type) / period / batch / width);
    add_size(call, width);
    return NULL;
}

static const char *matmul_as_call(const Node *node, OffloadCall *call)
{
    Type weights = node->in[1]->type;
    if (type_span(weights, 0, weights.rank - 2) != 1)
        return "the device has no batched product";
    add_size(call, type_span(node->type, 0, node->type.rank - 1));
    add_size(call, type_dim(weights, -2));
    add_size(call, type_dim(weights, -1));
    return NULL;
}

static const char *convolution_as_call(const Node *node, OffloadCall *call)
{
    const Convolution *convolution = convolution_of(node);
    Type input = node->in[0]->type;
    int rank = (int)convolution->window.rank;
    if (rank > 2)
        return "the device's images have at most two axes";
    add_size(call, input.dims[0]);
    add_size(call, type_dim(input, -1));
    add_size(call, type_dim(node->type, -1));
    add_size(call, convolution->groups);
    for (int axis = rank - 2; axis < rank; axis++) {
        WindowAxis window =
            axis < 0 ? (WindowAxis){1, 1, 1, 0, 0, 1} : convolution->window.axes[axis];
        if (window.spread != 1)
            return "the device has no transposed convolution";
        add_size(call, axis < 0 ? 1 : input.dims[axis + 1]);
        add_size(call, axis < 0 ? 1 : node->type.dims[axis + 1]);
        add_size(call, window.size);
        add_size(call, window.stride);
        add_size(call, window.dilation);
        add_size(call, window.before);
    }
    return NULL;
}

static const char *product_as_call(const Node *node, OffloadCall *call)
{
    if (node->in[0]->type.dtype != DTYPE_INT8 || node->in[1]->type.dtype != DTYPE_INT8)
        return "the device multiplies only int8";
    bool is_matmul = node->op == &op_matmul;
    *call = (OffloadCall){is_matmul ? OFFLOAD_MATMUL : OFFLOAD_CONVOLUTION,
                          .operands = {node->in[0], node->in[1]}};
    const char *objection =
        is_matmul ? matmul_as_call(node, call) : convolution_as_call(node, call);
    add_size(call, product_input_zero(node));
    return objection;
}

/* Whether the ABI has a kernel for the node. If not, there may be an objection. */
static bool node_as_call(const Node *node, OffloadCall *call, const char **objection)
{
    *objection = NULL;
    if ((!is_product(node) && !map_is(node, SCALAR_ADD)) || !type_count(node->in[0]->type))
        return false;
    *objection = is_product(node) ? product_as_call(node, call) : sum_as_call(node, call);
    return !*objection;
}

const char *offload_lacking_symbol(const Offload *offload, const Node *node)
{
    OffloadCall call;
    const char *objection;
    bool lacks = node_as_call(node, &call, &objection) && !offload->exports[call.kernel];
    return lacks ? symbols[call.kernel] : NULL;
}

static bool library_takes(const Offload *offload, const OffloadCall *call)
{
    return offload->exports[call->kernel] &&
           (!offload->accepts[call->kernel] || offload->accepts[call->kernel](call->sizes));
}

static const char *offload_objection(Context *cx, const PlanTarget *target, const Node *node)
{
    const Offload *offload = target->details;
    OffloadCall call;
    const char *objection;
    if (!node_as_call(node, &call, &objection) || library_takes(offload, &call))
        return objection;
    return offload->exports[call.kernel]
               ? "the device declined its shape"
               : format(cx, "the library has no %s", symbols[call.kernel]);
}

static bool offload_accepts(const PlanOptions *options, const Node *node)
{
    OffloadCall call;
    const char *objection;
    return node_as_call(node, &call, &objection) && library_takes(options->target->details, &call);
}

static void offload_match(Match *match)
{
    OffloadCall *call = NEW(match->cx, OffloadCall);
    const char *objection;
    node_as_call(match->anchor, call, &objection);
    match_read(match, call->operands[0]);
    match_read(match, call->operands[1]);
    match->details = call;
}

static void offload_build(LayerBuilder *layer, const Match *match)
{
    const OffloadCall *call = match->details;
    layer_call(layer, "offload/ingot_device.h", symbols[call->kernel]);
    layer->layer->details = call;
}

const Device *offload_device(Context *cx, const Offload *offload)
{
    static const Kernel kernel = {.name = "offload",
                                  .accepts = offload_accepts,
                                  .match = offload_match,
                                  .build = offload_build};
    static const Kernel *const list[] = {&kernel, NULL};
    Device device = {{.kernels = list, .details = offload}, .objection = offload_objection};
    return duplicate(cx, &device, sizeof device);
}
