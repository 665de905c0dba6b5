/* TFLite Micro's Signal operators that keep samples from one run for the next. Each joins what it
 * kept to its input, and takes both its result and what to keep from that. */
#include <inttypes.h>

#include "base/integer.h"
#include "import/tflite/signal.h"
#include "import/tflite/variable.h"
#include "op/frames.h"
#include "op/join.h"

static Variable *zeros_at_first(const Step *step, const char *role, Type type)
{
    return variable_of_operator(step, role, build_filled(step->g, type, (Value){.integer = 0}));
}

/* Puts the `count` samples that came before each row in front of it. */
static Node *after_history(const Step *step, Node *rows, int64_t count)
{
    if (count == 0)
        return rows;
    Graph *g = step->g;
    Variable *history = zeros_at_first(step, "history", type_with_dim(rows->type, 1, count));
    Node *joined = build_concat(g, (Node *[]){history->value, rows}, 2, 1);
    history->value = build_slice_axis(g, joined, 1, rows->type.dims[1], 1, count);
    return joined;
}

static Node *convert_delay(Step *step)
{
    Graph *g = step->g;
    Node *x = signal_input(step, 0, DTYPE_INT16);
    int64_t delay = custom_between(step, "delay_length", 0, MAX_ELEMENTS);
    Node *joined = after_history(step, signal_rows(g, x), delay);
    return build_reshape(g, build_slice_axis(g, joined, 1, 0, 1, type_dim(x->type, -1)), x->type);
}

/* Counts down the runs until there is a result: `first` after a reset, and `later` after each. */
static Node *is_due(const Step *step, int64_t first, int64_t later)
{
    Graph *g = step->g;
    if (first == 0 && later == 0)
        return build_integer(g, DTYPE_BOOL, 1);
    Variable *wait = variable_of_operator(step, "wait", build_integer(g, DTYPE_INT32, first));
    Node *due = build_with(g, SCALAR_EQUAL, wait->value, 0);
    Node *shorter = build_with(g, SCALAR_SUBTRACT, wait->value, 1);
    wait->value = build_select(g, due, build_integer(g, DTYPE_INT32, later), shorter);
    return due;
}

/* Without a prefill of zeros, the first frame starts at the first sample, and comes out with the
 * step that completes it. */
static Node *convert_framer(Step *step)
{
    Graph *g = step->g;
    Node *x = signal_input(step, 0, DTYPE_INT16);
    bool prefill = custom_integer(step, "prefill");
    int64_t size = custom_between(step, "frame_size", 1, MAX_ELEMENTS);
    int64_t hop = custom_between(step, "frame_step", 1, prefill ? size : MAX_ELEMENTS);
    int64_t samples = type_dim(x->type, -1), count = samples / hop;
    if (samples % hop)
        graph_fail(g, "its %" PRId64 " samples are no multiple of its step, %" PRId64, samples,
                   hop);
    int64_t early_steps = prefill ? 0 : divide_up(size, hop) - 1;
    step_set_output(step, 1, is_due(step, divide_up(early_steps, count), 0));
    Node *joined = after_history(step, signal_rows(g, x), prefill ? size - hop : early_steps * hop);
    Node *frames = build_frames(g, build_unsqueeze(g, joined, 2), size, hop);
    Type shape = type_with_dim(build_unsqueeze(g, x, -1)->type, -1, size);
    return build_reshape(g, frames, type_with_dim(shape, -2, count));
}

/* The first frame also stands for those before it. */
static Node *convert_stacker(Step *step)
{
    Graph *g = step->g;
    Node *x = signal_vector(step, 0, DTYPE_INT16);
    int64_t channels = custom_between(step, "num_channels", x->type.dims[0], x->type.dims[0]);
    int64_t left = custom_between(step, "stacker_left_context", 0, MAX_ELEMENTS);
    int64_t right = custom_between(step, "stacker_right_context", 0, MAX_ELEMENTS);
    int64_t earlier = left + right, hop = custom_between(step, "stacker_step", 1, earlier + 1);
    step_set_output(step, 1, is_due(step, right, hop - 1));
    if (earlier == 0)
        return x;
    Type kept = type_checked(g->cx, step->origin, DTYPE_INT16, 2, (Size[]){earlier, channels});
    Variable *history = zeros_at_first(step, "history", kept);
    Variable *started = zeros_at_first(step, "started", type_scalar(DTYPE_BOOL));
    Node *frame = build_unsqueeze(g, x, 0);
    Node *before = build_select(g, started->value, history->value, frame);
    Node *stack = build_concat(g, (Node *[]){before, frame}, 2, 0);
    started->value = build_integer(g, DTYPE_BOOL, 1);
    history->value = build_slice_axis(g, stack, 0, 1, 1, earlier);
    return build_along_axis(g, stack, 1, 0);
}

/* Fills the last axis of rows up to `length`, of which the first `before` are zeros. */
static Node *placed(Graph *g, Node *rows, int64_t before, int64_t length)
{
    int axis = rows->type.rank - 1;
    Padding zeros = {0};
    zeros.before[axis] = before;
    zeros.after[axis] = length - before - rows->type.dims[axis];
    return build_pad(g, rows, zeros, build_like(g, rows, 0));
}

static Node *add_saturating(Graph *g, Node *a, Node *b)
{
    if (dtype_is_float(a->type.dtype))
        return build_add(g, a, b);
    a = build_cast(g, a, DTYPE_INT32);
    Node *sum = build_add(g, a, build_cast(g, b, DTYPE_INT32));
    return build_cast(g, build_clamp(g, sum, INT16_MIN, INT16_MAX), DTYPE_INT16);
}

/* Frames are cut into parts of one step: [rows, frames, parts, step]. Part p of frame f lands on
 * step f + p of the total. Sums saturate, so earlier frames must come first. That holds for one
 * frame at a time, and also for one part of all frames at a time, from the last part back. */
static Node *add_parts(Graph *g, Node *total, Node *parts)
{
    int axis = parts->type.dims[1] <= parts->type.dims[2] ? 1 : 2;
    int64_t turns = parts->type.dims[axis], hop = parts->type.dims[3];
    Type run = TYPE(parts->type.dtype, parts->type.dims[0], parts->type.dims[3 - axis] * hop);
    for (int64_t turn = 0; turn < turns; turn++) {
        int64_t at = axis == 1 ? turn : turns - 1 - turn;
        Node *piece = build_reshape(g, build_slice_axis(g, parts, axis, at, 1, 1), run);
        total = add_saturating(g, total, placed(g, piece, at * hop, total->type.dims[1]));
    }
    return total;
}

static Node *convert_overlap_add(Step *step)
{
    Graph *g = step->g;
    DType dtype = step_input(step, 0)->type.dtype == DTYPE_FLOAT32 ? DTYPE_FLOAT32 : DTYPE_INT16;
    Node *x = signal_input(step, 0, dtype);
    if (x->type.rank < 2)
        graph_fail(g, "its input %s should have an axis of frames", type_text(g->cx, x->type));
    int64_t size = type_dim(x->type, -1), frames = type_dim(x->type, -2);
    int64_t rows = type_count(x->type) / size / frames;
    int64_t hop = custom_between(step, "frame_step", 1, size), count = divide_up(size, hop);
    Type shape = type_with_dim(x->type, -2, frames * hop);
    shape.rank--;
    if (hop == size)
        return build_reshape(g, x, shape);
    Variable *tail = zeros_at_first(step, "tail", TYPE(dtype, rows, size - hop));
    Node *parts =
        build_reshape(g, placed(g, x, 0, count * hop), TYPE(dtype, rows, frames, count, hop));
    Node *total = add_parts(g, placed(g, tail->value, 0, (frames + count - 1) * hop), parts);
    tail->value = build_slice_axis(g, total, 1, frames * hop, 1, size - hop);
    return build_reshape(g, build_slice_axis(g, total, 1, 0, 1, frames * hop), shape);
}

const Builtin tflite_signal_streams[] = {
    SIGNAL("Delay", convert_delay, ""),
    SIGNAL("Framer", convert_framer, ""),
    SIGNAL("Stacker", convert_stacker, ""),
    SIGNAL("OverlapAdd", convert_overlap_add, ""),
    {0},
};
