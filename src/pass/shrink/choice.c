#include "pass/shrink/choice.h"

#include "base/integer.h"
#include "graph/scope.h"
#include "op/block_product.h"
#include "op/gather.h"
#include "op/map.h"
#include "op/product.h"
#include "pass/compressible.h"
#include "pass/named.h"
#include "pass/shrink/rounding.h"
#include "pass/shrink/strip.h"

/* Smaller weights save about as much as the code takes that widens them. */
enum { LEAST_WEIGHTS = 1024 };
/* A panel is stored whole, and so is a block. A short row is more likely a box than a word. */
enum { LEAST_FILTERS = 4, LEAST_DEPTH = 8, LEAST_TABLE_DEPTH = 16 };
enum { SHORT_BLOCK = 32, LONG_BLOCK = 128 };

typedef struct {
    Graph *g;
    const ShrinkOptions *options;
    Readings readings;
    /* By node id. */
    bool *has_other_use; /* a constant that is read as something else than weights too */
    bool *is_factor;     /* a gather whose result multiplies values of the run */
} Choosing;

Node *build_block_reader(Graph *g, const Node *reader, Node *const *in, const BlockMatrix *matrix)
{
    const Scope *around = g->open_scope;
    g->open_scope = scope_deeper(around, reader->scope);
    g->origin = reader->origin;
    Node *result = reader->op == &op_convolution
                       ? build_block_convolution(g, in[0], matrix, &convolution_of(reader)->window)
                   : reader->op == &op_matmul
                       ? build_block_product(g, in[0], matrix, false)
                       : build_block_gather(g, matrix, in[1], in[2], reader->type.dtype);
    g->open_scope = around;
    return result;
}

/* Finding */

static int weights_position(const Node *reader)
{
    return reader->op == &op_gather ? 0 : 1;
}

static const Node *weights_node(const Node *reader)
{
    return reader->in[weights_position(reader)];
}

static bool reads_weights(const Node *node)
{
    if (!is_product(node) && !(node->op == &op_gather && node->in[0]->type.rank == 2))
        return false;
    const Tensor *weights = constant_of(weights_node(node));
    if (!weights || type_varies(weights->type) || type_count(weights->type) < LEAST_WEIGHTS ||
        !type_equal(tensor_distinct(weights).type, weights->type))
        return false;
    /* Quantised ones are as small as their file made them. */
    if (dtype_is_half(node->type.dtype))
        return node->op == &op_gather;
    return node->type.dtype == DTYPE_FLOAT32 &&
           (dtype_is_half(tensor_stored_dtype(weights)) || !was_compressed(weights_node(node)));
}

static bool has_batches(const Node *reader)
{
    Type weights = weights_node(reader)->type;
    return reader->op == &op_matmul && type_span(weights, 0, weights.rank - 2) != 1;
}

/* A matrix product has its filters along the last axis. */
static Tensor rows_of(const Node *reader)
{
    const Tensor *matrix = constant_of(weights_node(reader));
    if (reader->op != &op_matmul || has_batches(reader))
        return *matrix;
    int last = matrix->type.rank - 1;
    Tensor rows = *matrix;
    rows.type = TYPE(rows.type.dtype, matrix->type.dims[last], matrix->type.dims[last - 1]);
    rows.layout = (Layout){rows.layout.offset,
                           {matrix->layout.strides[last], matrix->layout.strides[last - 1]}};
    return rows;
}

static void add_reader(Choosing *c, const Node *reader)
{
    Context *cx = c->g->cx;
    Tensor rows = rows_of(reader);
    int at = 0;
    while (at < c->readings.count &&
           !rows_are_alike(cx, &c->readings.items[at].weight->rows, &rows))
        at++;
    if (at == c->readings.count) {
        Weight *weight = duplicate(cx, &(Weight){rows, .origin = reader->origin}, sizeof *weight);
        list_push(cx, &c->readings, (Reading){.weight = weight});
    }
    Reading *reading = &c->readings.items[at];
    if (dtype_is_half(rows.type.dtype))
        reading->weight->rows = rows; /* the narrower type limits the rounded values */
    list_push(cx, &reading->readers, reader);
}

/* `tables` has, for each earlier node, the gather whose result it only moves. */
static void follow_rows(const Choosing *c, const Node *node, const Node **tables)
{
    if (node->op == &op_gather && reads_weights(node))
        tables[node->id] = node;
    else if (node->op->kind == KIND_MOVEMENT || map_is(node, SCALAR_CAST))
        tables[node->id] = tables[node->in[0]->id];
    for (int i = 0; map_is(node, SCALAR_MULTIPLY) && i < 2; i++) {
        const Node *table = tables[node->in[i]->id], *other = node->in[1 - i];
        if (table && other != node->in[i] && other->unknown && type_dim(other->type, -1) != 1)
            c->is_factor[table->id] = true;
    }
}

static void find_readers(Choosing *c)
{
    const Graph *g = c->g;
    const bool *live = graph_find_live(g);
    const Node **tables = NEW_ARRAY(g->cx, const Node *, g->nodes.count);
    for (int id = 0; id < g->nodes.count; id++) {
        const Node *node = g->nodes.items[id];
        if (!live[id])
            continue;
        bool is_reader = reads_weights(node);
        if (is_reader)
            add_reader(c, node);
        for (int i = 0; i < node->input_count; i++)
            c->has_other_use[node->in[i]->id] |= !is_reader || i != weights_position(node);
        follow_rows(c, node, tables);
    }
}

/* What stays as it is */

static const char *convolution_obstacle(const Node *reader)
{
    const Window *window = &convolution_of(reader)->window;
    if (convolution_of(reader)->groups != 1)
        return "the convolution has groups";
    if (window->rank > 2)
        return "the convolution has more than two dimensions";
    if (window->axes[0].spread != 1 || window->axes[window->rank - 1].spread != 1)
        return "the convolution is transposed";
    return NULL;
}

static const char *reader_obstacle(const Choosing *c, const Node *reader, const Tensor *rows)
{
    for (int i = 0; i < c->options->kept.count; i++)
        if (node_is_named(reader, c->options->kept.items[i]))
            return "--keep-float names it";
    if (c->has_other_use[weights_node(reader)->id])
        return "another operator needs it as floats";
    if (reader->op == &op_gather)
        return c->is_factor[reader->id] ? "its rows are factors, as a rotary embedding's are"
               : rows_depth(rows) < LEAST_TABLE_DEPTH ? "its rows are too short"
                                                      : NULL;
    if (has_batches(reader))
        return "it is a batch of matrices";
    if (reader->op == &op_convolution && convolution_obstacle(reader))
        return convolution_obstacle(reader);
    if (rows->type.dims[0] < LEAST_FILTERS || rows_depth(rows) < LEAST_DEPTH)
        return "its filters are too few or too short";
    if (c->options->only_single_rows && type_span(reader->type, 0, reader->type.rank - 1) != 1)
        return "with --ram, a product of several rows needs the float kernel";
    return NULL;
}

/* Formats */

static BlockFormat format_of(const Tensor *rows, WeightForm form, int64_t block)
{
    BlockFormat format = {rows->type.dims[0], rows_depth(rows), HALF_BITS, .block = 0};
    if (form == FORM_INT8 || form == FORM_INT4) {
        format.bits = form == FORM_INT8 ? 8 : 4;
        format.zero = 1 << (format.bits - 1);
    }
    int64_t whole_row = round_up(format.depth, codes_in_word(format.bits));
    format.block = format.bits == HALF_BITS ? whole_row : smaller(block, whole_row);
    return format;
}

/* Enough of a matrix to ask the target about. */
static BlockMatrix blank_matrix(Graph *g, WeightForm form, BlockFormat format)
{
    BlockMatrix matrix;
    BlockFormat one = format;
    one.filters = 1;
    if (format.bits == HALF_BITS) {
        Type type = TYPE(form == FORM_F16 ? DTYPE_FLOAT16 : DTYPE_BFLOAT16, 1, format.depth);
        matrix = block_matrix_of_halves(g, constant_of(build_filled(g, type, (Value){0})), 1);
    } else {
        BlockDraft draft = block_draft(g->cx, one, 1);
        matrix = block_matrix_of_draft(g, &draft);
    }
    matrix.format = format;
    return matrix;
}

/* Generated loops are many times slower than a tuned kernel, which no saving of space repays. */
static bool keeps_kernels(const Choosing *c, const Reading *reading)
{
    const ShrinkOptions *options = c->options;
    BlockMatrix blank = blank_matrix(c->g, reading->weight->form, reading->weight->format);
    for (int i = 0; i < reading->readers.count; i++) {
        const Node *reader = reading->readers.items[i];
        if (is_product(reader) && options->has_kernel(options->target, reader) &&
            !options->has_kernel(options->target,
                                 build_block_reader(c->g, reader, reader->in, &blank)))
            return false;
    }
    return true;
}

/* Takes the most accurate blocks that the target is quick with; failing that, 8 bits for 4. */
static bool choose_format(const Choosing *c, const Reading *reading, WeightForm form)
{
    static const int64_t blocks[] = {SHORT_BLOCK, LONG_BLOCK, INT64_MAX};
    Weight *weight = reading->weight;
    for (int i = 0; i < COUNT(blocks); i++) {
        weight->form = form;
        weight->format = format_of(&weight->rows, form, blocks[i]);
        /* One scale for a long filter leaves 4 bits too few. */
        bool is_coarse = form == FORM_INT4 && weight->format.block > LONG_BLOCK;
        if (!is_coarse && keeps_kernels(c, reading))
            return true;
    }
    return form == FORM_INT4 && choose_format(c, reading, FORM_INT8);
}

static bool is_multiplied(const Reading *reading)
{
    for (int i = 0; i < reading->readers.count; i++)
        if (reading->readers.items[i]->op != &op_gather)
            return true;
    return false;
}

/* No sum averages out the error in a table's rows, and one that is also a product's weights gives a
 * language model's scores directly. Those get 8 bits, as does a table that costs little. */
static bool deserves_more_bits(const Reading *reading, int64_t all_weights)
{
    enum { SMALL_SHARE = 16 };
    bool is_gathered = false;
    for (int i = 0; i < reading->readers.count; i++)
        is_gathered |= reading->readers.items[i]->op == &op_gather;
    return is_gathered && (is_multiplied(reading) ||
                           type_count(reading->weight->rows.type) < all_weights / SMALL_SHARE);
}

/* Returns why the weight stays as it is, or NULL. */
static const char *choose_form(const Choosing *c, const Reading *reading, int64_t all_weights)
{
    const Tensor *rows = &reading->weight->rows;
    WeightForm form = c->options->form;
    if ((form == FORM_F16 || form == FORM_BF16) && dtype_is_half(tensor_stored_dtype(rows)))
        return "it has 16 bits already";
    for (int i = 0; i < reading->readers.count; i++) {
        const char *obstacle = reader_obstacle(c, reading->readers.items[i], rows);
        if (obstacle)
            return obstacle;
    }
    if (form == FORM_INT4 && deserves_more_bits(reading, all_weights))
        form = FORM_INT8;
    reading->weight->width = is_multiplied(reading) ? c->options->width : 1;
    if (!choose_format(c, reading, form))
        return "the target has no quick kernel for it in that form";
    return rounding_obstacle(c->g->cx, rows, reading->weight->form);
}

Readings choose_weights(Graph *g, const ShrinkOptions *options)
{
    Choosing c = {g, options, .has_other_use = NEW_ARRAY(g->cx, bool, g->nodes.count),
                  .is_factor = NEW_ARRAY(g->cx, bool, g->nodes.count)};
    find_readers(&c);
    int64_t all_weights = 0;
    for (int i = 0; i < c.readings.count; i++)
        all_weights += type_count(c.readings.items[i].weight->rows.type);
    for (int i = 0; i < c.readings.count; i++)
        c.readings.items[i].weight->reason = choose_form(&c, &c.readings.items[i], all_weights);
    return c.readings;
}

Weight **weights_by_reader(const Graph *graph, const Readings *readings)
{
    Weight **weights = NEW_ARRAY(graph->cx, Weight *, graph->nodes.count);
    for (int i = 0; i < readings->count; i++) {
        const Reading *reading = &readings->items[i];
        for (int j = 0; j < reading->readers.count && !reading->weight->reason; j++)
            weights[reading->readers.items[j]->id] = reading->weight;
    }
    return weights;
}
