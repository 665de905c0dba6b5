/* Operators that move blocks of an image into its channels or its batch, and back. */
#include "op/blocks.h"
#include "import/tflite/product.h"
#include "import/tflite/quantized.h"
#include "op/join.h"

static Node *convert_space_to_depth(Step *step)
{
    return build_space_to_depth(step->g, step_input_of_rank(step, 0, 4), step_option_int(step, 0),
                                false);
}

static Node *convert_depth_to_space(Step *step)
{
    return build_depth_to_space(step->g, step_input_of_rank(step, 0, 4), step_option_int(step, 0),
                                false);
}

/* The operands of SPACE_TO_BATCH_ND or its inverse, on an image of four axes. */
typedef struct {
    int64_t sizes[2];
    Padding border; /* the padding, or what is cropped */
} Blocks;

/* A sequence of three axes counts as an image whose other spatial axis has size 1. */
static Blocks read_blocks(const Step *step, int sequence_axis)
{
    Type type = step_input(step, 0)->type;
    if (type.rank != 3 && type.rank != 4)
        graph_fail(step->g, "%s should have 3 or 4 axes", type_text(step->g->cx, type));
    int count = type.rank - 2, first = count == 1 ? sequence_axis : 1;
    KnownIntegers sizes = step_exactly(step, 1, count, "the block shape");
    KnownIntegers border = step_exact_sizes(step, 2, 2 * count, "the border");
    Blocks blocks = {.sizes = {1, 1}};
    for (int i = 0; i < border.count; i++) {
        graph_require_at_most(step->g, 1, sizes.values[i / 2], "a block is empty");
        graph_require_at_most(step->g, 0, border.values[i], "a border is negative");
        blocks.sizes[first - 1 + i / 2] = sizes.values[i / 2];
        (i % 2 ? blocks.border.after : blocks.border.before)[first + i / 2] = border.values[i];
    }
    return blocks;
}

static Node *as_image(Graph *g, Node *x, int sequence_axis)
{
    return x->type.rank == 4 ? x : build_unsqueeze(g, x, 3 - sequence_axis);
}

/* Gives an image the rank of the step's input again. */
static Node *from_image(const Step *step, Node *image, int sequence_axis)
{
    bool is_sequence = step_input(step, 0)->type.rank == 3;
    return build_squeeze(step->g, image, is_sequence ? 1U << (3 - sequence_axis) : 0);
}

static Padding less(Context *cx, Padding padding, Padding cropped)
{
    for (int axis = 1; axis <= 2; axis++) {
        padding.before[axis] = size_subtract(cx, padding.before[axis], cropped.before[axis]);
        padding.after[axis] = size_subtract(cx, padding.after[axis], cropped.after[axis]);
    }
    return padding;
}

static Node *convert_space_to_batch(Step *step)
{
    Graph *g = step->g;
    Blocks blocks = read_blocks(step, 1);
    Node *x = as_image(g, step_input(step, 0), 1);
    x = build_pad(g, x, blocks.border, step_input_zero(step, 0));
    const int64_t *dims = x->type.dims, *sizes = blocks.sizes;
    Size height = whole_blocks(g, dims[1], sizes[0]), width = whole_blocks(g, dims[2], sizes[1]);
    Type split = type_checked(g->cx, step->origin, x->type.dtype, 6,
                              (int64_t[]){dims[0], height, sizes[0], width, sizes[1], dims[3]});
    Size batch = size_multiply(g->cx, sizes[0] * sizes[1], dims[0]);
    x = build_rearranged(g, x, split, ORDER(2, 4, 0, 1, 3, 5),
                         TYPE(x->type.dtype, batch, height, width, dims[3]));
    return from_image(step, x, 1);
}

/* The operator that wrote a step's first input, looking past those that only reshape. */
static const Step *writer_before_reshapes(const Step *step)
{
    do
        step = step_input_binding(step, 0)->writer;
    while (step_is(step, "RESHAPE") || step_is(step, "EXPAND_DIMS") || step_is(step, "SQUEEZE"));
    return step;
}

static Type written_type(const Step *step)
{
    return step->frame->bindings[model_index(step->source->outputs, 0)].node->type;
}

/* Whether `image` is `type`, or the image that stands for that sequence. */
static bool is_image_of(Type image, Type type, int sequence_axis)
{
    if (type.rank == 3 && image.dims[3 - sequence_axis] == 1)
        image = type_without_axis(image, 3 - sequence_axis);
    return type_same_shape(image, type);
}

/* TensorFlow spells a dilated convolution as a plain one between these two operators. Returns the
 * result of `gather` as one convolution, or NULL if it is not of that form. */
static Node *dilated_convolution(const Step *gather)
{
    Graph *g = gather->g;
    const Step *convolution = writer_before_reshapes(gather);
    if (!product_can_dilate(convolution))
        return NULL;
    const Step *scatter = writer_before_reshapes(convolution);
    if (!step_is(scatter, "SPACE_TO_BATCH_ND"))
        return NULL;
    Type image = step_input(convolution, 0)->type, gathered = step_input(gather, 0)->type;
    int axis = image.dims[1] == 1 ? 2 : 1;
    Blocks out = read_blocks(scatter, axis), back = read_blocks(gather, axis);
    if (out.sizes[0] != back.sizes[0] || out.sizes[1] != back.sizes[1] ||
        !is_image_of(image, written_type(scatter), axis) ||
        !is_image_of(written_type(convolution), gathered, axis))
        return NULL;

    g->origin = convolution->origin;
    Node *x = as_image(g, step_input(scatter, 0), axis);
    x = build_pad(g, x, less(g->cx, out.border, back.border), step_input_zero(scatter, 0));
    return from_image(gather, product_dilated(convolution, x, out.sizes), axis);
}

static Node *convert_batch_to_space(Step *step)
{
    Graph *g = step->g;
    Blocks blocks = read_blocks(step, 1);
    Node *x = as_image(g, step_input(step, 0), 1);
    const int64_t *dims = x->type.dims, *sizes = blocks.sizes;
    Size batch = whole_blocks(g, whole_blocks(g, dims[0], sizes[0]), sizes[1]);
    x = build_rearranged(g, x,
                         TYPE(x->type.dtype, sizes[0], sizes[1], batch, dims[1], dims[2], dims[3]),
                         ORDER(2, 3, 0, 4, 1, 5),
                         TYPE(x->type.dtype, batch, size_multiply(g->cx, dims[1], sizes[0]),
                              size_multiply(g->cx, dims[2], sizes[1]), dims[3]));
    x = build_pad(g, x, less(g->cx, (Padding){0}, blocks.border), build_like(g, x, 0));
    Node *dilated = type_count(x->type) ? dilated_convolution(step) : NULL;
    return dilated ? dilated : from_image(step, x, 1);
}

enum { OPTIONS_SPACE_TO_DEPTH = OPTIONS(19, 1), OPTIONS_DEPTH_TO_SPACE = OPTIONS(94, 1) };

const Builtin tflite_blocks[] = {
    {"SPACE_TO_DEPTH", convert_space_to_depth, 0, OPTIONS_SPACE_TO_DEPTH, .any_size = true},
    {"DEPTH_TO_SPACE", convert_depth_to_space, 0, OPTIONS_DEPTH_TO_SPACE, .any_size = true},
    {"SPACE_TO_BATCH_ND", convert_space_to_batch, 0, NO_OPTIONS, .any_size = true,
     .notes = "around a convolution, the pair becomes a dilation"},
    {"BATCH_TO_SPACE_ND", convert_batch_to_space, 0, NO_OPTIONS, .any_size = true},
    {0},
};
