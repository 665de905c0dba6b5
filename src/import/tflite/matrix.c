/* Diagonals of matrices, and the rotation that LiteRT's quantiser puts before rotated weights. */
#include <inttypes.h>
#include <math.h>

#include "base/integer.h"
#include "import/tflite/custom.h"
#include "import/tflite/quantized.h"
#include "op/gather.h"
#include "op/product.h"

static Node *is_on_diagonal(Graph *g, Size rows, Size columns)
{
    Node *row = build_iota(g, 2, 0, rows);
    return build_binary(g, SCALAR_EQUAL, row, build_iota(g, 2, 1, columns));
}

/* The reference stores 0 beside the diagonal, whatever the zero point. */
static Node *convert_diagonal(Step *step)
{
    Graph *g = step->g;
    Node *diagonal = step_input(step, 0);
    Size size = diagonal->type.dims[checked_axis(g, -1, diagonal->type.rank)];
    Node *chosen = is_on_diagonal(g, size, size), *column = build_unsqueeze(g, diagonal, -1);
    return build_select(g, chosen, column, build_like(g, diagonal, 0));
}

static Node *convert_set_diagonal(Step *step)
{
    Graph *g = step->g;
    Node *matrices = step_input(step, 0);
    Type type = matrices->type;
    Size rows = type.dims[checked_axis(g, -2, type.rank)], columns = type_dim(type, -1);
    Type shape = type_with_dim(type_without_axis(type, -1), -1, size_minimum(g->cx, rows, columns));
    Node *diagonal = build_reshape(g, step_input(step, 1), shape);
    /* A gather holds the rows below a tall matrix's diagonal inside it. */
    Node *by_row = build_take(g, diagonal, build_iota(g, 2, 0, rows), -1);
    return build_select(g, is_on_diagonal(g, rows, columns), by_row, matrices);
}

/* Sylvester's matrix, with every element `scale` or its negative. */
static Node *hadamard_matrix(Graph *g, int size, float scale)
{
    float *values = NEW_ARRAY(g->cx, float, (int64_t)size *size);
    for (int i = 0; i < size * size; i++) {
        values[i] = scale;
        for (int common = i / size & i % size; common; common &= common - 1)
            values[i] = -values[i];
    }
    return build_constant(g, tensor_view(TYPE(DTYPE_FLOAT32, size, size), values));
}

/* A large matrix is the Kronecker product of small ones, so each digit of a position is transformed
 * in turn: the last, which then moves to the front. */
static Node *convert_hadamard(Step *step)
{
    enum { LARGEST_FACTOR = 32 };
    Graph *g = step->g;
    Node *x = step_plain_input(step, 0);
    Type type = x->type;
    int64_t size = custom_integer(step, "hadamard_size");
    Size width = type.dims[checked_axis(g, -1, type.rank)];
    if (size < 1 || size & (size - 1) || size_varies(width) || width % size)
        graph_fail(g, "cannot rotate %s in groups of %" PRId64, type_text(g->cx, type), size);
    Size groups = size_divide_down(g->cx, type_elements(g->cx, type), size);
    for (int64_t left = size; left > 1; left /= LARGEST_FACTOR) {
        int factor = (int)smaller(left, LARGEST_FACTOR);
        x = build_reshape(g, x, TYPE(type.dtype, groups, size / factor, factor));
        x = build_matmul(g, x, hadamard_matrix(g, factor, 1 / sqrtf((float)factor)), 0);
        x = build_move_axis(g, x, 2, 1);
    }
    return build_reshape(g, x, type);
}

const Builtin tflite_matrices[] = {
    {"MATRIX_DIAG", convert_diagonal, 0, NO_OPTIONS, .any_size = true},
    {"MATRIX_SET_DIAG", convert_set_diagonal, 0, NO_OPTIONS, .any_size = true},
    {"aeq.hadamard_rotation", convert_hadamard, .any_size = true, .is_custom = true,
     .notes = "custom, from AI Edge Quantizer"},
    {0},
};
