/* TensorFlow Lite's bilinear resize of int8. The importer spells it as four weighted gathers. The
 * anchor is the cast at their end, and the kernel reads the image under them. */
#include "shapes/cortex_m/resize.h"
#include "graph/leaf.h"
#include "loop/range.h"
#include "op/gather.h"
#include "op/map.h"
#include "target/c/cortex_m/kernels.h"
#include "target/c/cortex_m/window.h"

enum { CORNERS = 4, LEAST_CHANNELS = 4, MOST_WEIGHT = 1 << 11, PIXEL_COST = 25, CALL_COST = 30 };

static const int64_t result_costs[] = {[CORE_PORTABLE] = 24, [CORE_DSP] = 14, [CORE_HELIUM] = 4};

/* Constants along one axis of the result, for the nearer and the farther neighbour. */
typedef struct {
    const Node *sources[2], *weights[2];
} Neighbours;

typedef struct {
    const Node *image;
    Neighbours along[2]; /* rows and columns */
} Resize;

/* Whether `node` is the first for its place, or the same as that. */
static bool agrees(const Node **place, const Node *node)
{
    *place = *place ? *place : node;
    return *place == node;
}

static bool is_table(const Node *node, Type result, int axis, Range values)
{
    return constant_of(node) && node->type.dims[axis] == result.dims[axis] &&
           type_count(node->type) == result.dims[axis] &&
           range_within(tensor_range(constant_of(node)), values);
}

static bool carries_axis(const Node *gather, int axis)
{
    const Node *index = gather->in[1 + axis];
    int64_t size = gather->in[0]->type.dims[axis];
    return size == gather->type.dims[axis] &&
           (size == 1 || (index->op == &op_iota && iota_axis(index) == axis));
}

/* `term` must be cast(gather(image, ...)) * row weights * column weights. */
static bool add_corner(Resize *resize, const Node *term, int corner, Type result)
{
    const Node *weights[2];
    for (int i = 1; i >= 0; i--, term = term->in[0]) {
        if (!map_is(term, SCALAR_MULTIPLY))
            return false;
        weights[i] = term->in[1];
    }
    const Node *gather = map_is(term, SCALAR_CAST) ? term->in[0] : term;
    if (gather->op != &op_gather || !type_equal(gather->type, result) ||
        gather->in[0]->type.rank != result.rank || !carries_axis(gather, 0) ||
        !carries_axis(gather, 3) || !agrees(&resize->image, gather->in[0]))
        return false;
    for (int i = 0; i < 2; i++) {
        int side = corner >> i & 1;
        const Node *sources = gather->in[2 + i];
        if (!agrees(&resize->along[i].sources[side], sources) ||
            !agrees(&resize->along[i].weights[side], weights[i]) ||
            !is_table(sources, result, 1 + i, (Range){0, resize->image->type.dims[1 + i] - 1}) ||
            !is_table(weights[i], result, 1 + i, (Range){-MOST_WEIGHT, MOST_WEIGHT}))
            return false;
    }
    return true;
}

static Between between(const Neighbours *neighbours, int64_t at)
{
    Between found;
    for (int side = 0; side < 2; side++) {
        found.sources[side] = (int32_t)tensor_integer(constant_of(neighbours->sources[side]), at);
        found.weights[side] = (int32_t)tensor_integer(constant_of(neighbours->weights[side]), at);
    }
    return found;
}

/* Then no sum overflows, and a ring of rows only moves on. */
static bool is_interpolation(const Neighbours *neighbours)
{
    Between last = between(neighbours, 0);
    for (int64_t i = 0; i < type_count(neighbours->sources[0]->type); i++) {
        Between next = between(neighbours, i);
        if (next.weights[0] + next.weights[1] != 1 << RESIZE_BITS / 2 ||
            next.sources[0] > next.sources[1] || next.sources[0] < last.sources[0] ||
            next.sources[1] < last.sources[1])
            return false;
        last = next;
    }
    return true;
}

static bool resize_of(const Node *node, Resize *resize)
{
    *resize = (Resize){.image = NULL};
    if (!map_is(node, SCALAR_CAST) || node->type.dtype != DTYPE_INT8 || node->type.rank != 4 ||
        node->in[0]->type.dtype != DTYPE_INT32 || !map_is(node->in[0], SCALAR_SHIFT_ROUND) ||
        !constant_equals(node->in[0]->in[1], RESIZE_BITS) || !type_count(node->type))
        return false;
    const Node *sum = node->in[0]->in[0];
    for (int corner = CORNERS - 1; corner > 0; corner--, sum = sum->in[0])
        if (!map_is(sum, SCALAR_ADD) || !add_corner(resize, sum->in[1], corner, node->type))
            return false;
    return add_corner(resize, sum, 0, node->type) && !type_varies(resize->image->type) &&
           is_interpolation(&resize->along[0]) && is_interpolation(&resize->along[1]);
}

static bool accepts(const PlanOptions *options, const Node *node)
{
    (void)options;
    Resize resize;
    return resize_of(node, &resize) && type_dim(node->type, -1) >= LEAST_CHANNELS;
}

static void match_image(Match *match)
{
    Resize *resize = NEW(match->cx, Resize);
    match->details = resize;
    resize_of(match->anchor, resize);
    match_read(match, resize->image);
}

static void pass_image(LayerBuilder *layer, const ResizeShape *shape, const Resize *resize,
                       Type result)
{
    int64_t from = resize->image->type.dims[1], to = result.dims[1], rows = result.dims[0] * to;
    Range *reached = NEW_ARRAY(layer_context(layer), Range, rows);
    for (int64_t row = 0; row < rows; row++) {
        Between y = between(&resize->along[0], row % to);
        reached[row] = (Range){row / to * from + y.sources[0], row / to * from + y.sources[1]};
    }
    layer_rows(layer, rows, rows);
    layer_ring_operand(layer, "input", resize->image, (RowWindow){from, to, 0, 0, from},
                       SHAPE_INTEGER(shape, input_rows));
    layer_rows_reached(layer, reached);
}

static void build(LayerBuilder *layer, const Match *match)
{
    const Resize *resize = match->details;
    Type image = resize->image->type, result = match->anchor->type;
    const ResizeShape *shape = LAYER_CALL(layer, "cortex_m/resize.h", "resize_rows", ResizeShape);
    SHAPE_SET(layer, shape, height, image.dims[1]);
    SHAPE_SET(layer, shape, width, image.dims[2]);
    SHAPE_SET(layer, shape, channels, image.dims[3]);
    SHAPE_SET(layer, shape, result_height, result.dims[1]);
    SHAPE_SET(layer, shape, result_width, result.dims[2]);
    SHAPE_SET(layer, shape, stride, layer_result_stride(layer));
    pass_image(layer, shape, resize, result);
    int64_t words =
        (result.dims[1] + result.dims[2]) * (int64_t)(sizeof(Between) / sizeof(int32_t));
    Between *table = layer_constant(layer, "table", USE_SCALE, DTYPE_INT32, words);
    layer_keep_in_code(layer);
    for (int i = 0; i < 2; i++)
        for (int64_t at = 0; at < result.dims[1 + i]; at++)
            *table++ = between(&resize->along[i], at);
    layer_ring_result(layer, SHAPE_INTEGER(shape, output_rows));
    int64_t pixel = result.dims[3] * result_costs[core_of(match)] + PIXEL_COST;
    layer_cost(layer, type_span(result, 0, 3) * pixel, CALL_COST);
}

const Kernel cortex_resize_i8 = {
    .name = "resize_i8",
    .accepts = accepts,
    .match = match_image,
    .build = build,
    .takes_epilogue = true,
    .writes_strided = true,
};
