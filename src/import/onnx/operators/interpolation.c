#include "import/onnx/operators/interpolation.h"

Interpolation onnx_interpolation(Call *call, Interpolation otherwise)
{
    if (!attribute_given(call, "mode"))
        return otherwise;
    int mode = attribute_choice(call, "mode",
                                CHOICES("nearest", "linear", "cubic", "bilinear", "bicubic"));
    return (Interpolation)(mode > INTERPOLATE_CUBIC ? mode - INTERPOLATE_CUBIC : mode);
}

/* Keys' kernel, factored so that it is exactly 0 at whole distances:
 * (d - 1)((a + 2)d^2 - d - 1) up to 1, and a(d - 1)(d - 2)^2 from there to 2. */
static Node *cubic_weight(Graph *g, Node *d, double a)
{
    Node *inner = build_with(g, SCALAR_SUBTRACT, build_with(g, SCALAR_MULTIPLY, d, a + 2), 1);
    inner = build_with(g, SCALAR_SUBTRACT, build_multiply(g, inner, d), 1);
    Node *outer = build_with(g, SCALAR_SUBTRACT, d, 2);
    outer = build_with(g, SCALAR_MULTIPLY, build_multiply(g, outer, outer), a);
    Node *factor = build_select(g, build_with(g, SCALAR_LESS_EQUAL, d, 1), inner, outer);
    return build_multiply(g, build_with(g, SCALAR_SUBTRACT, d, 1), factor);
}

Node *onnx_interpolation_weight(Graph *g, Interpolation kind, Node *distance, double sharpness)
{
    if (kind == INTERPOLATE_NEAREST)
        return build_like(g, distance, 1);
    distance = build_with(g, SCALAR_MINIMUM, build_unary(g, SCALAR_ABSOLUTE, distance), kind);
    if (kind == INTERPOLATE_CUBIC)
        return cubic_weight(g, distance, sharpness);
    return build_subtract(g, build_like(g, distance, 1), distance);
}

Node *onnx_float_size(Graph *g, Size size)
{
    return build_cast(g, build_size(g, DTYPE_INT32, size), DTYPE_FLOAT32);
}

static Node *held_near(Graph *g, Node *coordinate, Size size, int margin)
{
    coordinate = build_with(g, SCALAR_MAXIMUM, coordinate, -margin);
    return build_with_size(g, SCALAR_MINIMUM, coordinate, size_add(g->cx, size, margin - 1));
}

Node *onnx_held_coordinate(Graph *g, Node *coordinate, Size size)
{
    return held_near(g, coordinate, size, 0);
}

Node *onnx_held_index(Graph *g, Node *coordinate, Size size)
{
    return onnx_held_coordinate(g, build_cast(g, coordinate, DTYPE_INT32), size);
}

Node *onnx_is_within(Graph *g, Node *coordinate, Size size, int margin)
{
    return build_binary(g, SCALAR_EQUAL, coordinate, held_near(g, coordinate, size, margin));
}

Node *onnx_where_within(Graph *g, Node *coordinate, Size size, Node *value, double otherwise)
{
    Node *within = onnx_is_within(g, coordinate, size, 0);
    return build_select(g, within, value, build_like(g, value, otherwise));
}
