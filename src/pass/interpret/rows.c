/* Elementwise work, views, joins and reductions, a row of the last axis at a time. */
#include <assert.h>
#include <math.h>
#include <string.h>

#include "base/integer.h"
#include "graph/sum.h"
#include "op/join.h"
#include "op/map.h"
#include "op/quantize.h"
#include "op/reduce.h"
#include "pass/interpret/shortcuts.h"

enum { MAX_LANES = 1 + MAX_SCALAR_ARITY };

/* One tensor's part in a row. */
typedef struct {
    char *at;
    int64_t step; /* in bytes; 0 where it is broadcast */
    DType dtype;
} Lane;

/* Lane 0 is written. */
typedef void RowWork(const Node *node, const Lane *lanes, int64_t width);

static int64_t byte_stride(const Tensor *tensor, int axis)
{
    if (axis < 0 || tensor->type.dims[axis] == 1)
        return 0;
    return tensor->layout.strides[axis] * (int64_t)dtype_size(tensor->type.dtype);
}

/* Walks tensors that broadcast to `shape`, in row-major order. */
static void for_each_row(const Node *node, Type shape, const Tensor *tensors, int count,
                         RowWork *work)
{
    assert(shape.rank <= MAX_RANK && count <= MAX_LANES);
    Lane lanes[MAX_LANES] = {0};
    int64_t strides[MAX_LANES][MAX_RANK] = {0}, at[MAX_RANK] = {0};
    int last = shape.rank - 1;
    for (int i = 0; i < count; i++) {
        DType dtype = tensors[i].type.dtype;
        int64_t start = tensors[i].layout.offset * (int64_t)dtype_size(dtype);
        lanes[i] = (Lane){(char *)tensors[i].data + start, byte_stride(&tensors[i], last), dtype};
        for (int axis = 0; axis < last; axis++)
            strides[i][axis] = byte_stride(&tensors[i], axis);
    }
    int64_t width = last < 0 ? 1 : shape.dims[last];
    for (int64_t left = type_count(shape); left > 0; left -= width) {
        work(node, lanes, width);
        for (int axis = last - 1; axis >= 0; axis--) {
            int64_t move = at[axis] + 1 < shape.dims[axis] ? 1 : -at[axis];
            at[axis] += move;
            for (int i = 0; i < count; i++)
                lanes[i].at += move * strides[i][axis];
            if (move == 1)
                break;
        }
    }
}

static Value lane_value(const Lane *lane, int64_t i)
{
    return value_load(lane->dtype, lane->at + i * lane->step);
}

/* Four bytes at any address. */
#define LANE_READ(T, lane, i) (*(T *)memcpy(&(T){0}, (lane).at + (i) * (lane).step, sizeof(T)))

#define COMBINE_FLOATS(expression)                                           \
    for (int64_t i = 0; i < width; i++) {                                    \
        float a = LANE_READ(float, left, i), b = LANE_READ(float, right, i); \
        memcpy(out.at + i * out.step, &(float){expression}, sizeof(float));  \
    }                                                                        \
    return true

/* It passes a NaN on, unlike fminf. */
static float least(float a, float b)
{
    return isnan(b) || b < a ? b : a;
}

static bool combine_floats(ScalarOp op, const Lane *lanes, int64_t width)
{
    Lane out = lanes[0], left = lanes[1], right = lanes[2];
    switch ((int)op) {
    case SCALAR_ADD:
        COMBINE_FLOATS(a + b);
    case SCALAR_SUBTRACT:
        COMBINE_FLOATS(a - b);
    case SCALAR_MULTIPLY:
        COMBINE_FLOATS(a * b);
    case SCALAR_DIVIDE:
        COMBINE_FLOATS(a / b);
    case SCALAR_MINIMUM:
        COMBINE_FLOATS(least(a, b));
    case SCALAR_MAXIMUM:
        COMBINE_FLOATS(-least(-a, -b));
    }
    return false;
}

static void apply_row(ScalarOp op, const Lane *lanes, int64_t width)
{
    if (lanes[0].dtype == DTYPE_FLOAT32 && combine_floats(op, lanes, width))
        return;
    int arity = scalar_arity(op);
    DType dtype = lanes[arity].dtype;
    for (int64_t i = 0; i < width; i++) {
        Value operands[MAX_SCALAR_ARITY] = {0};
        for (int j = 0; j < arity; j++)
            operands[j] = lane_value(&lanes[1 + j], i);
        value_store(lanes[0].dtype, lanes[0].at + i * lanes[0].step,
                    op == SCALAR_CAST ? value_cast(operands[0], dtype, lanes[0].dtype)
                                      : scalar_apply(op, dtype, operands));
    }
}

static void map_row(const Node *node, const Lane *lanes, int64_t width)
{
    apply_row(map_operation(node), lanes, width);
}

static void reduce_row(const Node *node, const Lane *lanes, int64_t width)
{
    apply_row(reduction_of(node)->combine, lanes, width);
}

static void requantize_row(const Node *node, const Lane *lanes, int64_t width)
{
    const Narrowing *to = narrowing_of(node);
    for (int64_t i = 0; i < width; i++) {
        FixedScale scale = {LANE_READ(int32_t, lanes[2], i), LANE_READ(int32_t, lanes[3], i)};
        int64_t steps = fixed_rescale(LANE_READ(int32_t, lanes[1], i), scale) + to->zero;
        value_store(lanes[0].dtype, lanes[0].at + i * lanes[0].step,
                    (Value){.integer = clamped(steps, to->low, to->high)});
    }
}

static void copy_row(const Node *node, const Lane *lanes, int64_t width)
{
    (void)node;
    int64_t size = (int64_t)dtype_size(lanes[0].dtype);
    int64_t run = lanes[0].step == size && lanes[1].step == size ? width : 1;
    for (int64_t i = 0; i < width; i += run)
        memcpy(lanes[0].at + i * lanes[0].step, lanes[1].at + i * lanes[1].step,
               (size_t)(run * size));
}

static Tensor result_of(const Task *task)
{
    return tensor_view(task->node->type, task->result);
}

static void run_elementwise(const Task *task)
{
    const Node *node = task->node;
    Tensor tensors[MAX_LANES] = {result_of(task)};
    memcpy(tensors + 1, task->in, (size_t)node->input_count * sizeof *tensors);
    for_each_row(node, node->type, tensors, 1 + node->input_count,
                 node->op == &op_map ? map_row : requantize_row);
}

/* Copies `from` to the block of the result that has its shape and starts at `corner`. */
static void copy_block(const Task *task, Tensor from, Type shape, const int64_t *corner)
{
    Tensor to = result_of(task);
    to.type = shape;
    for (int axis = 0; corner && axis < shape.rank; axis++)
        to.layout.offset += corner[axis] * to.layout.strides[axis];
    for_each_row(task->node, shape, (Tensor[]){to, from}, 2, copy_row);
}

static void fill_result(const Task *task, const void *element)
{
    Type type = task->node->type;
    copy_block(task, (Tensor){.type = type, .data = element}, type, NULL);
}

static void run_view(const Task *task)
{
    copy_block(task, *(const Tensor *)task->details, task->node->type, NULL);
}

static void run_concat(const Task *task)
{
    int axis = concat_axis(task->node);
    int64_t corner[MAX_RANK] = {0};
    for (int i = 0; i < task->node->input_count; i++) {
        copy_block(task, task->in[i], task->in[i].type, corner);
        corner[axis] += task->in[i].type.dims[axis];
    }
}

static void run_pad(const Task *task)
{
    Value element;
    value_store(task->node->type.dtype, &element, tensor_value(&task->in[1], 0));
    fill_result(task, &element);
    copy_block(task, task->in[0], task->in[0].type, padding_of(task->node)->before);
}

static void run_reduce(const Task *task)
{
    const Node *node = task->node;
    Value element;
    value_store(node->type.dtype, &element,
                scalar_identity(reduction_of(node)->combine, node->type.dtype));
    fill_result(task, &element);
    Tensor totals = result_of(task);
    for_each_row(node, task->in[0].type, (Tensor[]){totals, totals, task->in[0]}, 3, reduce_row);
}

static bool is_long_sum(const Node *node)
{
    return node->op == &op_reduce && node->type.dtype == DTYPE_FLOAT32 &&
           reduction_of(node)->combine == SCALAR_ADD &&
           reduction_length(NULL, node->in[0]->type, reduction_of(node)->axes) > SHORT_SUM;
}

static void add_row_to_doubles(const Node *node, const Lane *lanes, int64_t width)
{
    (void)node;
    for (int64_t i = 0; i < width; i++)
        *(double *)(lanes[0].at + i * lanes[0].step) += LANE_READ(float, lanes[1], i);
}

/* A float total would drift. */
static void run_long_sum(const Task *task)
{
    Type type = type_with_dtype(task->node->type, DTYPE_FLOAT64);
    double *totals = memset(task->details, 0, (size_t)type_bytes(type));
    for_each_row(task->node, task->in[0].type, (Tensor[]){tensor_view(type, totals), task->in[0]},
                 2, add_row_to_doubles);
    for (int64_t i = 0, count = type_count(type); i < count; i++)
        ((float *)task->result)[i] = (float)totals[i];
}

static bool only_adds(const Padding *padding)
{
    for (int axis = 0; axis < MAX_RANK; axis++)
        if (padding->before[axis] < 0 || padding->after[axis] < 0)
            return false;
    return true;
}

static bool prepare_view(Context *cx, Task *task)
{
    Tensor viewed = task->in[0];
    viewed.type = task->node->type;
    if (!task->node->op->view(cx, task->node, &viewed.layout))
        return false;
    task->details = duplicate(cx, &viewed, sizeof viewed);
    return true;
}

bool shortcut_rows(Context *cx, Task *task)
{
    const Node *node = task->node;
    if (is_long_sum(node))
        task->details = NEW_ARRAY(cx, double, type_count(node->type));
    if (node->op == &op_map || (node->op == &op_requantize && !requantize_is_float(node)))
        task->run = run_elementwise;
    else if (node->op == &op_reduce)
        task->run = is_long_sum(node) ? run_long_sum : run_reduce;
    else if (node->op == &op_concat)
        task->run = run_concat;
    else if (node->op == &op_pad && only_adds(padding_of(node)))
        task->run = run_pad;
    else if (node->op->view && prepare_view(cx, task))
        task->run = run_view;
    return task->run != NULL;
}
