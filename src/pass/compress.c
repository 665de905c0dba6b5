/* Earlier passes see a file's 16-bit and dequantised weights as plain floats. This one gives
 * products, convolutions and gathers the compressed form back, and lays it out as the target wants.
 */
#include "graph/rewrite.h"
#include "op/block_product.h"
#include "op/gather.h"
#include "op/product.h"
#include "pass/compressible.h"
#include "pass/pass.h"

/* A panel is stored whole, so with fewer filters floats would take less. */
enum { LEAST_FILTERS = 4 };

typedef struct {
    int64_t width;
    bool only_single_rows;
    KernelTest *has_kernel, *packs_halves; /* the second may be NULL */
    const void *target;
    const Graph *given;
    const Graph *graph; /* once its products are compressed */
    const bool *live;
    Table known; /* to BlockMatrix, by the constant and how it is read */
} Compressing;

static bool is_dense_convolution(const Node *node)
{
    const Window *window = &convolution_of(node)->window;
    return convolution_of(node)->groups == 1 && window->rank <= 2 && window->axes[0].spread == 1 &&
           window->axes[window->rank - 1].spread == 1;
}

static bool has_one_row(const Node *product)
{
    return type_span(product->type, 0, product->type.rank - 1) == 1;
}

static const Node *compressed_operand(const Compressing *compressing, const Node *node)
{
    if (node->op == &op_gather && node->in[0]->type.rank == 2 && was_compressed(node->in[0]))
        return node->in[0];
    if (!is_product(node) || node->type.dtype != DTYPE_FLOAT32 || !was_compressed(node->in[1]) ||
        type_dim(node->type, -1) < LEAST_FILTERS ||
        (compressing->only_single_rows && !has_one_row(node)))
        return NULL;
    Type weights = node->in[1]->type;
    bool fits = node->op == &op_matmul ? type_span(weights, 0, weights.rank - 2) == 1
                                       : is_dense_convolution(node);
    return fits ? node->in[1] : NULL;
}

/* A matrix product has its filters along the last axis. */
static Tensor filters_first(const Tensor *matrix)
{
    int last = matrix->type.rank - 1;
    Tensor rows = *matrix;
    rows.type = TYPE(rows.type.dtype, matrix->type.dims[last], matrix->type.dims[last - 1]);
    rows.layout = (Layout){rows.layout.offset,
                           {matrix->layout.strides[last], matrix->layout.strides[last - 1]}};
    return rows;
}

static Node *compressed(Graph *g, Compressing *compressing, Node *node)
{
    const Node *weights = compressed_operand(compressing, node);
    if (!weights)
        return NULL;
    int key[] = {weights->id, node->op == &op_matmul};
    BlockMatrix *matrix = table_get(&compressing->known, key, sizeof key);
    if (!matrix) {
        Tensor rows =
            node->op == &op_matmul ? filters_first(constant_of(weights)) : *constant_of(weights);
        matrix = NEW(g->cx, BlockMatrix);
        *matrix = compressed_again(g, &rows, node->op == &op_gather ? 1 : compressing->width);
        table_put(g->cx, &compressing->known, key, sizeof key, matrix);
    }
    if (!matrix->codes)
        return NULL;
    if (node->op == &op_convolution)
        return build_block_convolution(g, node->in[0], matrix, &convolution_of(node)->window);
    if (node->op == &op_matmul)
        return build_block_product(g, node->in[0], matrix, false);
    return build_block_gather(g, matrix, node->in[1], node->in[2], node->type.dtype);
}

/* Whether a node of this operator has the tensor, or a view of it, as that input. Without `live`,
 * every node counts. */
static bool is_read_by(const Graph *graph, const bool *live, const Operator *op, int input,
                       const Tensor *tensor)
{
    for (int id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        const Tensor *operand = node->op == op ? constant_of(node->in[input]) : NULL;
        if (operand && (!live || live[id]) && operand->data == tensor->data)
            return true;
    }
    return false;
}

/* A gather could not share weights that a kernel has rounded. */
static bool stays_in_halves(const Compressing *compressing, const Node *product)
{
    const Tensor *weights = constant_of(product->in[1]);
    return compressing->packs_halves && weights && dtype_is_half(tensor_stored_dtype(weights)) &&
           compressing->packs_halves(compressing->target, product) &&
           !is_read_by(compressing->given, NULL, &op_gather, 0, weights);
}

/* Generated loops are many times slower than a tuned kernel, which no saving of space repays. */
static Node *compress_product(Graph *g, Node *node)
{
    Compressing *compressing = (Compressing *)g->rule_data;
    if (!is_product(node) || stays_in_halves(compressing, node))
        return NULL;
    Node *result = compressed(g, compressing, node);
    bool loses_kernel = result && compressing->has_kernel(compressing->target, node) &&
                        !compressing->has_kernel(compressing->target, result);
    return loses_kernel ? NULL : result;
}

/* A table that a product reads as floats stays so, to be stored once. */
static Node *compress_gather(Graph *g, Node *node)
{
    Compressing *compressing = (Compressing *)g->rule_data;
    if (node->op != &op_gather || !compressed_operand(compressing, node) ||
        is_read_by(compressing->graph, compressing->live, &op_matmul, 1, constant_of(node->in[0])))
        return NULL;
    return compressed(g, compressing, node);
}

typedef struct {
    const Graph *graph;
    int64_t width;
    Table done; /* to BlockMatrix, by the matrix as it was */
} Panels;

/* A row is quickest to gather where it is all in one place. But a table that is also a product's
 * weights must lie as those do, to be stored once. */
static const Node *multiplied_codes(const Graph *graph, const BlockMatrix *table)
{
    for (int id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        BlockMatrix other =
            node->op == &op_block_product ? block_matrix_of(node) : (BlockMatrix){0};
        if (other.codes && block_codes_are_equal(graph->cx, &other, table))
            return other.codes;
    }
    return NULL;
}

static Node *into_panels(Graph *g, Node *node)
{
    Panels *panels = (Panels *)g->rule_data;
    if (!reads_block_matrix(node))
        return NULL;
    BlockMatrix matrix = block_matrix_of(node);
    if (block_matrix_width(&matrix) == panels->width)
        return NULL;
    if (node->op == &op_block_gather) {
        const Node *shared = multiplied_codes(panels->graph, &matrix);
        if (!shared)
            return NULL;
        matrix.codes = build_constant(g, *constant_of(shared));
    }
    BlockMatrix *wide = table_get(&panels->done, &matrix, sizeof matrix);
    if (!wide) {
        wide = NEW(g->cx, BlockMatrix);
        *wide = block_matrix_in_panels(g, &matrix, panels->width);
        table_put(g->cx, &panels->done, &matrix, sizeof matrix, wide);
    }
    return build_with_block_matrix(g, node, wide);
}

Graph *pass_compress(const Graph *graph, int64_t width, bool only_single_rows,
                     KernelTest *has_kernel, KernelTest *packs_halves, const void *target)
{
    static Rule *const products[] = {compress_product, NULL};
    static Rule *const gathers[] = {compress_gather, NULL};
    static Rule *const laying_out[] = {into_panels, NULL};
    Compressing compressing = {width,        only_single_rows, has_kernel,
                               packs_halves, target,           .given = graph};
    bool has_compressed = false;
    for (int id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        has_compressed |= reads_block_matrix(node) || compressed_operand(&compressing, node);
    }
    if (!has_compressed)
        return (Graph *)graph;
    compressing.graph = graph_rewrite(graph, products, &compressing);
    compressing.live = graph_find_live(compressing.graph);
    compressing.known = (Table){0};
    Graph *narrow = graph_rewrite(compressing.graph, gathers, &compressing);
    return width == 1 ? narrow
                      : graph_rewrite(narrow, laying_out, &(Panels){narrow, .width = width});
}
