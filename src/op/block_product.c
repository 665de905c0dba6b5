#include "op/block_product.h"

#include <inttypes.h>

#include "base/integer.h"
#include "graph/sum.h"
#include "op/agree.h"
#include "op/gather.h"
#include "op/map.h"

typedef struct {
    Window window;
    BlockFormat format;
    int64_t may_round;
} Attributes;

static const Attributes *attributes_of(const Node *node)
{
    return node->attributes;
}

bool reads_block_matrix(const Node *node)
{
    return node->op == &op_block_product || node->op == &op_block_convolution ||
           node->op == &op_block_gather;
}

bool block_product_may_round(const Node *node)
{
    return attributes_of(node)->may_round;
}

static int own_inputs(const Operator *op)
{
    return op == &op_block_gather ? 2 : 1;
}

BlockMatrix block_matrix_of(const Node *node)
{
    Node *const *parts = node->in + own_inputs(node->op);
    int count = node->input_count - own_inputs(node->op);
    return (BlockMatrix){attributes_of(node)->format, parts[0], count > 1 ? parts[1] : NULL,
                         count > 2 ? parts[2] : NULL};
}

static Node *add_reader(Graph *g, const Operator *op, Node *const *own, const BlockMatrix *matrix,
                        DType dtype, Attributes attributes)
{
    attributes.format = matrix->format;
    Node *parts[] = {matrix->codes, matrix->scales, matrix->zeros}, *in[2 + COUNT(parts)];
    int count = 0;
    for (; count < own_inputs(op); count++)
        in[count] = own[count];
    for (int i = 0; i < COUNT(parts) && parts[i]; i++)
        in[count++] = parts[i];
    return graph_add(g, (Node){.op = op,
                               .type = {.dtype = dtype},
                               .input_count = count,
                               .in = in,
                               .attributes = &attributes});
}

Node *build_with_block_matrix(Graph *g, const Node *node, const BlockMatrix *matrix)
{
    return add_reader(g, node->op, node->in, matrix, node->type.dtype, *attributes_of(node));
}

static void describe(Text *text, const Node *node)
{
    BlockFormat format = attributes_of(node)->format;
    text_print(text, "bits=%" PRId64 " block=%" PRId64, format.bits, format.block);
    if (format.zero != 0)
        text_print(text, " zero=%g", format.zero);
    if (block_product_may_round(node))
        text_add(text, " may_round");
    window_describe(text, &attributes_of(node)->window);
}

/* Product */

static Type product_infer(Context *cx, const Node *node)
{
    BlockFormat format = attributes_of(node)->format;
    Type x = node->in[0]->type;
    if (x.dtype != DTYPE_FLOAT32 || x.rank == 0 || type_dim(x, -1) != format.depth)
        fail_at(cx, node->origin, "cannot multiply %s by %s", type_text(cx, x),
                type_text(cx, TYPE(DTYPE_FLOAT32, format.depth, format.filters)));
    return type_with_dim(x, -1, format.filters);
}

/* The loops follow the order of the codes, so that no index needs a division. */
static Expr *sum_of_block(Lowering *lw, const Node *node, Index at, BlockPlace place)
{
    Context *cx = lw->cx;
    BlockMatrix weights = block_matrix_of(node);
    BlockFormat format = weights.format;
    int64_t in_word = codes_in_word(format.bits), bytes = smaller(in_word, WORD_BYTES);
    Sum sum = sum_begin(lw, "steps", SCALAR_ADD, DTYPE_FLOAT32, format.block, SHORT_PRODUCT);
    Expr *word = sum_for(&sum, "word", format.block / in_word);
    place.word = index_scale_add(cx, place.block, format.block / in_word, word);
    place.plane = sum_for(&sum, "plane", in_word / bytes);
    place.byte = sum_for(&sum, "byte", bytes);
    Expr *k = index_scale_add(cx, place.word, in_word,
                              index_scale_add(cx, place.plane, bytes, place.byte));
    if (format.depth % format.block)
        lower_if(lw, index_inside(cx, k, format.depth));
    Expr *x = lower_read(lw, node->in[0], index_with(at, -1, k));
    sum_add(&sum, expr_binary(cx, SCALAR_MULTIPLY, x, lower_block_steps(lw, &weights, place)));
    return lower_block_scaled(lw, &weights, place, sum_end(&sum));
}

static Expr *product_element(Lowering *lw, const Node *node, Index at)
{
    int64_t blocks = block_count(attributes_of(node)->format);
    BlockPlace place = {at.at[at.rank - 1], .block = index_literal(lw->cx, 0)};
    if (blocks == 1)
        return sum_of_block(lw, node, at, place);
    Sum sum = sum_begin(lw, "sum", SCALAR_ADD, DTYPE_FLOAT32, blocks, SHORT_PRODUCT);
    place.block = sum_for(&sum, "block", blocks);
    sum_add_in_order(&sum, sum_of_block(lw, node, at, place));
    return sum_end(&sum);
}

static int64_t product_macs(const Node *node)
{
    return type_count(node->type) * attributes_of(node)->format.depth;
}

const Operator op_block_product = {
    .name = "block_product",
    .kind = KIND_ANCHOR,
    .attribute_size = sizeof(Attributes),
    .infer = product_infer,
    .element = product_element,
    .access = access_repeated,
    .macs = product_macs,
    .describe = describe,
};

Node *build_block_product(Graph *g, Node *x, const BlockMatrix *weights, bool may_round)
{
    if (x->type.rank)
        x = build_same_size(g, x, -1, weights->format.depth);
    return add_reader(g, &op_block_product, &x, weights, DTYPE_FLOAT32,
                      (Attributes){.may_round = may_round});
}

/* Convolution */

const Window *block_convolution_window(const Node *node)
{
    return &attributes_of(node)->window;
}

static Type convolution_infer(Context *cx, const Node *node)
{
    Type result =
        window_output(cx, node->origin, block_convolution_window(node), node->in[0]->type);
    return type_with_dim(result, -1, attributes_of(node)->format.filters);
}

static BlockPlace place_of(Context *cx, BlockFormat format, Expr *filter, Expr *k)
{
    int64_t in_word = codes_in_word(format.bits);
    Expr *block =
        block_count(format) == 1 ? index_literal(cx, 0) : index_divide(cx, k, format.block);
    return (BlockPlace){filter, block, index_divide(cx, k, in_word),
                        index_divide(cx, index_remainder(cx, k, in_word), WORD_BYTES),
                        index_remainder(cx, k, smaller(in_word, WORD_BYTES))};
}

static Expr *convolution_element(Lowering *lw, const Node *node, Index at)
{
    Context *cx = lw->cx;
    const Window *window = block_convolution_window(node);
    BlockMatrix filters = block_matrix_of(node);
    Type image = node->in[0]->type;
    Expr *filter = at.at[at.rank - 1], *k = index_literal(cx, 0);
    Sum sum = sum_begin(lw, "sum", SCALAR_ADD, DTYPE_FLOAT32, filters.format.depth, SHORT_PRODUCT);
    Index tap = at;
    window_lower(&sum, window, image, &at, &tap);
    for (int i = 0; i < window->rank; i++)
        k = index_scale_add(cx, k, window->axes[i].size, tap.at[1 + i]);
    Expr *channel = sum_for(&sum, "channel", type_dim(image, -1));
    BlockPlace place =
        place_of(cx, filters.format, filter, index_scale_add(cx, k, type_dim(image, -1), channel));
    bool has_one_scale = block_count(filters.format) == 1;
    Expr *weight = lower_block_steps(lw, &filters, place);
    weight = has_one_scale ? weight : lower_block_scaled(lw, &filters, place, weight);
    Expr *x = lower_read(lw, node->in[0], index_with(at, -1, channel));
    sum_add(&sum, expr_binary(cx, SCALAR_MULTIPLY, x, weight));
    Expr *total = sum_end(&sum);
    return has_one_scale ? lower_block_scaled(lw, &filters, place, total) : total;
}

const Operator op_block_convolution = {
    .name = "block_convolution",
    .kind = KIND_ANCHOR,
    .attribute_size = sizeof(Attributes),
    .size_count = WINDOW_SIZES,
    .infer = convolution_infer,
    .element = convolution_element,
    .access = access_repeated,
    .macs = product_macs,
    .describe = describe,
};

Node *build_block_convolution(Graph *g, Node *image, const BlockMatrix *filters,
                              const Window *window)
{
    return add_reader(g, &op_block_convolution, &image, filters, DTYPE_FLOAT32,
                      (Attributes){.window = *window});
}

/* Gather */

static Type gather_infer(Context *cx, const Node *node)
{
    Node indices = *node;
    indices.input_count = own_inputs(node->op);
    return type_with_dtype(infer_broadcast(cx, &indices, 0), node->type.dtype);
}

static Expr *held_index(Lowering *lw, const char *name, const Node *index, Index at, int64_t size)
{
    return lower_let(lw, name, lower_held_index(lw, lower_read_broadcast(lw, index, at), size));
}

static Expr *gather_element(Lowering *lw, const Node *node, Index at)
{
    BlockMatrix table = block_matrix_of(node);
    Expr *row = held_index(lw, "row", node->in[0], at, table.format.filters);
    Expr *column = held_index(lw, "column", node->in[1], at, table.format.depth);
    BlockPlace place = place_of(lw->cx, table.format, row, column);
    Expr *weight = lower_block_scaled(lw, &table, place, lower_block_steps(lw, &table, place));
    return expr_cast(lw->cx, weight, node->type.dtype);
}

static Access gather_access(const Node *node, int input)
{
    return input < own_inputs(node->op) ? access_elementwise(node, input) : ACCESS_REPEATED;
}

const Operator op_block_gather = {
    .name = "block_gather",
    .kind = KIND_MOVEMENT,
    .attribute_size = sizeof(Attributes),
    .infer = gather_infer,
    .element = gather_element,
    .access = gather_access,
    .describe = describe,
};

Node *build_block_gather(Graph *g, const BlockMatrix *table, Node *rows, Node *columns, DType dtype)
{
    Node *indices[] = {rows, columns};
    align_to_broadcast(g, indices, COUNT(indices));
    return add_reader(g, &op_block_gather, indices, table, dtype, (Attributes){0});
}
