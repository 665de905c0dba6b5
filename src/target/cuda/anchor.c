#include "target/cuda/anchor.h"

#include "base/integer.h"
#include "loop/index.h"
#include "op/join.h"
#include "op/map.h"
#include "op/normalize.h"
#include "op/product.h"
#include "op/view.h"

/* CUTLASS's faster iterator keeps a bit for each tap of an axis. */
enum { MAX_MASKED_TAPS = 32 };
/* Tensor cores keep one float total, which past this drifts by more than their operands round. */
enum { MAX_PRODUCT_TERMS = 1 << 16 };

/* One filter to a group would leave the tensor cores idle, as in a depthwise convolution. */
static bool suits_implicit_gemm(const Node *node)
{
    const Convolution *convolution = convolution_of(node);
    Type weights = node->in[1]->type;
    for (int i = 0; i < convolution->window.rank; i++)
        if (convolution->window.axes[i].spread != 1)
            return false;
    return convolution->window.rank <= 2 &&
           (convolution->groups == 1 || weights.dims[0] / convolution->groups > 1);
}

bool anchor_has_kernel(const Node *node)
{
    if (node->type.dtype != DTYPE_FLOAT32 || !node->type.rank || !node->input_count ||
        !type_count(node->in[0]->type) || !type_count(node->type))
        return false;
    if (is_product(node) && node->op->macs(node) / type_count(node->type) > MAX_PRODUCT_TERMS)
        return false;
    if (node->op == &op_convolution)
        return suits_implicit_gemm(node);
    return node->op == &op_matmul || node->op == &op_softmax || node->op == &op_normalize;
}

static bool batches_are_rows(const Node *product)
{
    Type x = product->in[0]->type;
    Layout layout = storage_strided(product->in[0]).layout;
    int64_t stride;
    return type_span(product->in[1]->type, 0, x.rank - 2) == 1 &&
           layout_single_stride(NULL, &layout, x, 0, x.rank - 1, &stride);
}

static Expr *coordinate(Context *cx, const char *name, int64_t size)
{
    return expr_variable(cx, name, DTYPE_INT32, (Range){0, size - 1});
}

Frame anchor_frame(Context *cx, const Node *node, bool keep_batches, Index *at)
{
    Type type = node->type;
    int last = type.rank - 1;
    bool is_batched = node->op == &op_matmul && (keep_batches || !batches_are_rows(node));
    int first_row = is_batched ? last - 1 : 0;
    int64_t groups = node->op == &op_convolution ? convolution_of(node)->groups : 1;
    Frame frame = {groups * type_span(type, 0, first_row), type_span(type, first_row, last),
                   .columns = type.dims[last] / groups};
    frame.batch = coordinate(cx, "batch", frame.batches);
    frame.row = coordinate(cx, "row", frame.rows);
    frame.column = coordinate(cx, "column", frame.columns);
    *at = (Index){.rank = type.rank};
    index_unflatten(cx, at, type, 0, first_row, frame.batch);
    index_unflatten(cx, at, type, first_row, last, frame.row);
    index_unflatten(cx, at, type, last, type.rank,
                    index_scale_add(cx, frame.batch, groups > 1 ? frame.columns : 0, frame.column));
    return frame;
}

static int64_t alignment_of(const Narrowing *narrowing)
{
    return OPERAND_BYTES / (int64_t)dtype_size(narrowing->dtype);
}

/* `x` in memory, narrow and aligned, with its last axis padded with zeros to at least `depth`. */
static Strided staged(const Narrowing *narrowing, Node *x, int64_t depth, bool *padded)
{
    Graph *g = narrowing->g;
    Padding padding = {0};
    x = storage_narrowed(narrowing, x);
    padding.after[x->type.rank - 1] = depth - type_dim(x->type, -1);
    *padded |= depth > type_dim(x->type, -1);
    Strided dense = storage_dense(build_pad(g, x, padding, build_like(g, x, 0)));
    if (dense.layout.offset % alignment_of(narrowing) == 0)
        return dense;
    /* Only a copy can move a slice into alignment. */
    padding.after[0]++;
    Strided copy = storage_dense(build_pad(g, x, padding, build_like(g, x, 0)));
    copy.layout.strides[0] = dense.layout.strides[0];
    return copy;
}

/* Matrix products. Both operands are seen as [batches..., side, depth]. */

typedef struct {
    Type type;
    Strided place;
    Matrices matrices;
} Factor;

/* Axes from `first` up to the depth make the side. wgmma transposes only 16-bit operands. */
static bool find_strides(Factor *factor, int first, int64_t alignment)
{
    Type type = factor->type;
    const Layout *layout = &factor->place.layout;
    int last = type.rank - 1;
    int64_t side = type_span(type, first, last), side_stride;
    if (!layout_single_stride(NULL, layout, type, first, last, &side_stride))
        return false;
    bool along_depth = layout->strides[last] == 1;
    int64_t leading = !along_depth ? layout->strides[last]
                      : side > 1   ? side_stride
                                   : type.dims[last];
    factor->matrices = (Matrices){layout->offset, leading, .along_depth = along_depth};
    for (int axis = 0; axis < first; axis++)
        if (layout->strides[axis] < 0 || layout->strides[axis] % alignment)
            return false;
    return layout->offset % alignment == 0 && leading > 0 && leading % alignment == 0 &&
           (along_depth || (side_stride == 1 && side % alignment == 0 && alignment == 8));
}

static Factor factor_of(const Narrowing *narrowing, Launch *launch, Node *x, int first, bool copy)
{
    Factor factor = {.type = x->type};
    if (!copy && type_dim(x->type, -1) == launch->depth) {
        factor.place = storage_strided(storage_narrowed(narrowing, x));
        if (find_strides(&factor, first, alignment_of(narrowing)))
            return factor;
    }
    factor.type = type_with_dim(x->type, -1, launch->depth);
    factor.place = staged(narrowing, x, launch->depth, &launch->padded);
    find_strides(&factor, first, alignment_of(narrowing));
    return factor;
}

static Factor packed_factor(const Narrowing *narrowing, const Launch *launch, const Node *weights)
{
    Node *packed = storage_packed(narrowing, weights, weights->type.rank - 2, launch->depth);
    Factor factor = {packed->type, .place = storage_dense(packed)};
    find_strides(&factor, packed->type.rank - 2, alignment_of(narrowing));
    return factor;
}

static bool split_at(Factor *factor, Type result, int split, int end)
{
    const Layout *layout = &factor->place.layout;
    return layout_single_stride(NULL, layout, result, 0, split, &factor->matrices.outer_batch) &&
           layout_single_stride(NULL, layout, result, split, end, &factor->matrices.inner_batch);
}

/* Two levels of batch serve attention, whose heads lie within each sequence's rows. */
static bool split_batches(Launch *launch, Factor *a, Factor *b, Type result, int end)
{
    for (int split = 0; split <= end; split++) {
        launch->inner_batches = type_span(result, split, end);
        if (split_at(a, result, split, end) && split_at(b, result, split, end))
            return true;
    }
    return false;
}

static Node *with_all_batches(Graph *g, Node *x, Type result, int end)
{
    Type type = x->type;
    for (int axis = 0; axis < end; axis++)
        type.dims[axis] = result.dims[axis];
    return storage_converted(g, build_broadcast(g, storage_behind(x), type), x->type.dtype);
}

/* `in[1]` is [..., columns, depth]. */
static void feed_gemm(const Narrowing *narrowing, Type result, Launch *launch, Node **in)
{
    int end = launch->frame.batches > 1 ? result.rank - 2 : 0; /* of the batch axes */
    Factor a, b;
    for (bool copy = false;; copy = true) {
        a = factor_of(narrowing, launch, in[0], end, copy);
        b = launch->interleaved ? packed_factor(narrowing, launch, in[1])
                                : factor_of(narrowing, launch, in[1], end, copy);
        if (split_batches(launch, &a, &b, result, end))
            break;
        for (int i = 0; i < 2; i++)
            in[i] = with_all_batches(narrowing->g, in[i], result, end);
    }
    launch->a = a.matrices;
    launch->b = b.matrices;
    in[0] = a.place.base;
    in[1] = b.place.base;
}

/* Convolutions */

static ImageAxis image_axis(const Node *node, int from_end)
{
    const Window *window = &convolution_of(node)->window;
    int i = (int)window->rank - 1 - from_end;
    if (i < 0)
        return (ImageAxis){1, 1, 1, 1, 1, 0};
    WindowAxis axis = window->axes[i];
    return (ImageAxis){node->in[0]->type.dims[1 + i],
                       node->type.dims[1 + i],
                       axis.size,
                       axis.stride,
                       axis.dilation,
                       axis.before};
}

static bool is_pointwise(ImageAxis axis)
{
    return axis.taps == 1 && axis.stride == 1 && !axis.padding && axis.size == axis.result_size;
}

static void feed_convolution(const Narrowing *narrowing, const Node *node, Launch *launch,
                             Node **in)
{
    Graph *g = narrowing->g;
    int64_t groups = launch->frame.batches, channels = type_dim(in[1]->type, -1);
    int64_t step = 4 * alignment_of(narrowing), taps = launch->down.taps * launch->across.taps;
    launch->kind = LAUNCH_CONVOLUTION;
    launch->images = node->type.dims[0];
    launch->within_taps = larger(launch->down.taps, launch->across.taps) <= MAX_MASKED_TAPS &&
                          round_up(launch->depth, step) * 4 <= launch->depth * 5;
    Type pixels = TYPE(DTYPE_FLOAT32, type_count(in[0]->type) / channels, channels);
    Strided image = staged(narrowing, build_reshape(g, storage_behind(in[0]), pixels),
                           launch->depth, &launch->padded);
    Node *filters =
        build_reshape(g, storage_behind(in[1]),
                      TYPE(DTYPE_FLOAT32, groups, launch->frame.columns, taps, channels));
    Strided weights = launch->interleaved
                          ? storage_dense(storage_packed(narrowing, filters, 1, launch->depth))
                          : staged(narrowing, filters, launch->depth, &launch->padded);
    launch->a.offset = image.layout.offset;
    launch->b.offset = weights.layout.offset;
    in[0] = image.base;
    in[1] = weights.base;
}

static void feed_product(const Narrowing *narrowing, const Node *node, Launch *launch, Node **in)
{
    Graph *g = narrowing->g;
    bool is_matmul = node->op == &op_matmul;
    launch->macs = node->op->macs(node);
    launch->depth = round_up(type_dim(in[1]->type, is_matmul ? -2 : -1), alignment_of(narrowing));
    launch->interleaved = constant_of(in[1]) != NULL;
    launch->columns = round_up(launch->frame.columns, launch->interleaved ? SLAB_COLUMNS : 1);
    if (is_matmul) {
        in[1] = build_move_axis(g, storage_behind(in[1]), -1, -2);
        feed_gemm(narrowing, node->type, launch, in);
        return;
    }
    launch->down = image_axis(node, 1);
    launch->across = image_axis(node, 0);
    if (launch->frame.batches > 1 || !is_pointwise(launch->down) || !is_pointwise(launch->across)) {
        feed_convolution(narrowing, node, launch, in);
        return;
    }
    Type matrix = TYPE(DTYPE_FLOAT32, launch->frame.columns, type_dim(in[1]->type, -1));
    in[1] = build_reshape(g, storage_behind(in[1]), matrix);
    feed_gemm(narrowing, node->type, launch, in);
}

static void feed_rows(Context *cx, const Node *node, Launch *launch, Node **in)
{
    Strided source = storage_strided(storage_behind(in[0]));
    Index at = {.rank = node->type.rank};
    index_unflatten(cx, &at, node->type, 0, at.rank - 1, launch->frame.row);
    at.at[at.rank - 1] = launch->frame.column;
    launch->source = transfer_at(&launch->frame, index_flatten(cx, at, source.layout));
    launch->source.node = in[0] = source.base;
    launch->kind = node->op == &op_softmax ? LAUNCH_SOFTMAX : LAUNCH_NORMALIZE;
    launch->epsilon = node->op == &op_softmax ? 0 : normalize_epsilon(node);
    /* With up to three vectors each, few lanes are idle and several loads are under way. */
    launch->lanes = 1;
    while (launch->lanes < WARP_LANES && launch->lanes * 3L * VECTOR_WIDTH < launch->frame.columns)
        launch->lanes *= 2;
}

void anchor_feed(const Narrowing *narrowing, Architecture architecture, const Node *node,
                 Launch *launch, Node **in)
{
    launch->kind = architecture == SM90 ? LAUNCH_GEMM_SM90 : LAUNCH_GEMM_SM80;
    if (is_product(node))
        feed_product(narrowing, node, launch, in);
    else
        feed_rows(narrowing->g->cx, node, launch, in);
}
