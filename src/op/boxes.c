#include "op/boxes.h"

#include "graph/lower.h"

enum { ENCODINGS, ANCHORS };
enum { CENTRE = 0, SIZE = 2 };

static Expr *real(Context *cx, DType dtype, double value)
{
    return expr_literal(cx, dtype, value_of_real(dtype, value));
}

/* The y or x of a centre or a size, whichever suits the coordinate at `at`. */
static Expr *read_widened(Lowering *lw, const Node *rows, Index at, int pair)
{
    Context *cx = lw->cx;
    Expr *column = index_affine(cx, index_remainder(cx, at.at[1], 2), 1, pair);
    return expr_cast(cx, lower_read(lw, rows, index_with(at, 1, column)), DTYPE_FLOAT64);
}

static Expr *read_unscaled(Lowering *lw, const Node *node, Index at, int pair)
{
    Context *cx = lw->cx;
    const double *scales = ((const BoxScales *)node->attributes)->of + pair;
    Expr *is_y = expr_with(cx, SCALAR_EQUAL, index_remainder(cx, at.at[1], 2), 0);
    Expr *scale = expr_select(cx, is_y, real(cx, DTYPE_FLOAT64, scales[0]),
                              real(cx, DTYPE_FLOAT64, scales[1]));
    return expr_binary(cx, SCALAR_DIVIDE, read_widened(lw, node->in[ENCODINGS], at, pair), scale);
}

/* TensorFlow Lite finds centres and sizes in float64, and their last bit can decide an overlap. */
static Expr *decode_boxes_element(Lowering *lw, const Node *node, Index at)
{
    Context *cx = lw->cx;
    Expr *unit = lower_let(lw, "anchor_size", read_widened(lw, node->in[ANCHORS], at, SIZE));
    Expr *move = expr_binary(cx, SCALAR_MULTIPLY, read_unscaled(lw, node, at, CENTRE), unit);
    Expr *centre =
        expr_binary(cx, SCALAR_ADD, move, read_widened(lw, node->in[ANCHORS], at, CENTRE));
    centre = lower_let(lw, "centre", expr_cast(cx, centre, DTYPE_FLOAT32));
    Expr *logarithm = read_unscaled(lw, node, at, SIZE);
    Expr *size = expr_binary(cx, SCALAR_MULTIPLY, expr_apply(cx, SCALAR_EXP, &logarithm), unit);
    size = lower_let(lw, "size", expr_cast(cx, size, DTYPE_FLOAT32));
    Expr *side = expr_select(cx, expr_with(cx, SCALAR_LESS, at.at[1], 2),
                             real(cx, DTYPE_FLOAT32, -0.5), real(cx, DTYPE_FLOAT32, 0.5));
    return expr_binary(cx, SCALAR_ADD, centre, expr_binary(cx, SCALAR_MULTIPLY, side, size));
}

const Operator op_decode_boxes = {
    .name = "decode_boxes",
    .kind = KIND_MOVEMENT, /* since it reads other columns than it writes */
    .attribute_size = sizeof(BoxScales),
    .infer = infer_given,
    .element = decode_boxes_element,
    /* Each number serves two coordinates, but dequantising it twice costs less than storing all. */
    .access = access_once,
};

Node *build_decoded_boxes(Graph *g, Node *encodings, Node *anchors, BoxScales scales)
{
    return graph_add(g, (Node){.op = &op_decode_boxes,
                               .type = type_with_dim(encodings->type, 1, BOX_NUMBERS),
                               .input_count = 2,
                               .in = (Node *[]){encodings, anchors},
                               .attributes = &scales});
}
