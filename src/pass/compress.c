/* Earlier passes see a file's 16-bit and dequantised weights as plain floats. This one gives
 * products and gathers the compressed form back, and lays it out as the target wants. */
#include <string.h>

#include "graph/rewrite.h"
#include "op/block_product.h"
#include "op/gather.h"
#include "op/product.h"
#include "pass/compressible.h"
#include "pass/pass.h"

/* A panel is stored whole, so with fewer filters floats would take less. */
enum { LEAST_FILTERS = 4 };

static const Node *compressed_operand(const Node *node)
{
    if (node->op == &op_gather && node->in[0]->type.rank == 2 && was_compressed(node->in[0]))
        return node->in[0];
    if (node->op != &op_matmul || node->type.dtype != DTYPE_FLOAT32 || !was_compressed(node->in[1]))
        return NULL;
    Type weights = node->in[1]->type;
    bool is_matrix = type_span(weights, 0, weights.rank - 2) == 1;
    return is_matrix && type_dim(weights, -1) >= LEAST_FILTERS ? node->in[1] : NULL;
}

/* The last two axes of a constant, perhaps swapped. */
static Tensor rows_of(const Node *constant, bool is_transposed)
{
    Tensor rows = *constant_of(constant);
    const Size *strides = constant_of(constant)->layout.strides + rows.type.rank - 2;
    const Size *dims = constant->type.dims + rows.type.rank - 2;
    rows.type = TYPE(rows.type.dtype, dims[is_transposed], dims[!is_transposed]);
    rows.layout = (Layout){rows.layout.offset, {strides[is_transposed], strides[!is_transposed]}};
    return rows;
}

static Node *compress(Graph *g, Node *node)
{
    const Node *weights = compressed_operand(node);
    if (!weights)
        return NULL;
    Table *known = (Table *)g->rule_data;
    int key[] = {weights->id, node->op == &op_matmul};
    BlockMatrix *matrix = table_get(known, key, sizeof key);
    if (!matrix) {
        Tensor rows = rows_of(weights, node->op == &op_matmul);
        matrix = NEW(g->cx, BlockMatrix);
        *matrix = compressed_again(g, &rows);
        table_put(g->cx, known, key, sizeof key, matrix);
    }
    if (!matrix->codes)
        return NULL;
    return node->op == &op_matmul
               ? build_block_product(g, node->in[0], matrix, false)
               : build_block_gather(g, matrix, node->in[1], node->in[2], node->type.dtype);
}

typedef struct {
    const Graph *graph;
    int64_t width;
    Table done; /* to BlockMatrix, by the matrix of width 1 */
} Panels;

/* A row is quickest to gather where it is all in one place. But a table that is also a product's
 * weights must lie as those do, to be stored once. */
static bool is_multiplied(const Graph *graph, const Node *codes)
{
    for (int id = 0; id < graph->nodes.count; id++) {
        const Node *node = graph->nodes.items[id];
        const Node *other = node->op == &op_block_product ? block_matrix_of(node).codes : NULL;
        if (other && type_equal(other->type, codes->type) &&
            memcmp(tensor_bytes(graph->cx, constant_of(other)),
                   tensor_bytes(graph->cx, constant_of(codes)),
                   (size_t)type_bytes(codes->type)) == 0)
            return true;
    }
    return false;
}

static Node *into_panels(Graph *g, Node *node)
{
    Panels *panels = (Panels *)g->rule_data;
    if (!reads_block_matrix(node))
        return NULL;
    BlockMatrix matrix = block_matrix_of(node);
    if (block_matrix_width(&matrix) != 1 ||
        (node->op == &op_block_gather && !is_multiplied(panels->graph, matrix.codes)))
        return NULL;
    BlockMatrix *wide = table_get(&panels->done, &matrix, sizeof matrix);
    if (!wide) {
        wide = NEW(g->cx, BlockMatrix);
        *wide = block_matrix_in_panels(g, &matrix, panels->width);
        table_put(g->cx, &panels->done, &matrix, sizeof matrix, wide);
    }
    return build_with_block_matrix(g, node, wide);
}

Graph *pass_compress(const Graph *graph, int64_t width)
{
    static Rule *const compressing[] = {compress, NULL}, *const laying_out[] = {into_panels, NULL};
    bool has_compressed = false;
    for (int id = 0; id < graph->nodes.count; id++)
        has_compressed |= reads_block_matrix(graph->nodes.items[id]) ||
                          compressed_operand(graph->nodes.items[id]);
    if (!has_compressed)
        return (Graph *)graph;
    Graph *narrow = graph_rewrite(graph, compressing, &(Table){0});
    return width == 1 ? narrow
                      : graph_rewrite(narrow, laying_out, &(Panels){narrow, .width = width});
}
