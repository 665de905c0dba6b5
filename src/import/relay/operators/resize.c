/* Upsampling and resizing, one axis at a time. Coordinates are float32, as TVM's are, because
 * their rounding decides which neighbour is the nearest. */
#include <math.h>

#include "base/integer.h"
#include "import/relay/operators/image.h"
#include "op/gather.h"

typedef enum { NEAREST, LINEAR, CUBIC } Method;
typedef enum { HALF_PIXEL, ALIGN_CORNERS, ASYMMETRIC, PYTORCH_HALF_PIXEL, HALF_PIXEL_FOR_NN } Grid;
typedef enum { ROUND, PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL } Nearest;

enum { MAX_RESIZED = 1 << 20 };

typedef struct {
    Method method;
    Grid grid;
    Nearest nearest;
    float cubic_alpha;
    bool excludes_outside;
} Resize;

static float source_position(Grid grid, int64_t place, int64_t from, int64_t to)
{
    float scale = (float)from / (float)to, x = (float)place;
    if (to == 1 && (grid == ALIGN_CORNERS || grid == PYTORCH_HALF_PIXEL))
        return 0;
    if (grid == ALIGN_CORNERS)
        return (float)(from - 1) / (float)(to - 1) * x;
    if (grid == ASYMMETRIC)
        return scale * x;
    float centre = (x + 0.5F) * scale;
    return grid == HALF_PIXEL_FOR_NN ? centre : centre - 0.5F;
}

static float nearest_position(Nearest nearest, float x)
{
    const float choices[] = {[ROUND] = roundf(x),
                             [PREFER_FLOOR] = ceilf(x - 0.5F),
                             [PREFER_CEIL] = floorf(x + 0.5F),
                             [FLOOR] = floorf(x + 1e-5F),
                             [CEIL] = ceilf(x - 1e-5F)};
    return choices[nearest];
}

static float tap_weight(const Resize *resize, float distance)
{
    float a = resize->cubic_alpha, d = fabsf(distance);
    if (resize->method == LINEAR)
        return 1 - d;
    return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : ((d - 5) * d + 8) * d * a - 4 * a;
}

static Node *taken(Graph *g, Node *image, int axis, const int32_t *positions, int64_t count)
{
    return build_take(g, image, build_array(g, TYPE(DTYPE_INT32, count), positions), axis);
}

static Node *resize_nearest(Graph *g, Node *image, int axis, int64_t size, const Resize *resize)
{
    int64_t from = image->type.dims[axis];
    int32_t *positions = NEW_ARRAY(g->cx, int32_t, size);
    bool repeats = size % from == 0;
    /* For a whole factor on this grid, TVM ignores the rounding method. */
    Nearest nearest = repeats && resize->grid == ASYMMETRIC ? FLOOR : resize->nearest;
    for (int64_t i = 0; i < size; i++) {
        float x = nearest_position(nearest, source_position(resize->grid, i, from, size));
        positions[i] = (int32_t)clamped((int64_t)x, 0, from - 1);
        repeats = repeats && positions[i] == i / (size / from);
    }
    return repeats ? build_repeat_elements(g, image, axis, size / from)
                   : taken(g, image, axis, positions, size);
}

static Node *interpolate(Graph *g, Node *image, int axis, int64_t size, const Resize *resize)
{
    int64_t from = image->type.dims[axis], taps = resize->method == CUBIC ? 4 : 2;
    int32_t *positions = NEW_ARRAY(g->cx, int32_t, taps * size);
    float *weights = NEW_ARRAY(g->cx, float, taps *size);
    for (int64_t i = 0; i < size; i++) {
        float x = source_position(resize->grid, i, from, size), total = 0;
        for (int64_t tap = 0; tap < taps; tap++) {
            int64_t at = (int64_t)floorf(x) + tap + 1 - taps / 2, held = clamped(at, 0, from - 1);
            positions[tap * size + i] = (int32_t)held;
            if (at == held || !resize->excludes_outside)
                total += weights[tap * size + i] = tap_weight(resize, x - (float)at);
        }
        for (int64_t tap = 0; tap < taps && resize->excludes_outside; tap++)
            weights[tap * size + i] /= total;
    }
    Node *sum = NULL;
    for (int64_t tap = 0; tap < taps; tap++) {
        Node *weight = build_array(g, TYPE(DTYPE_FLOAT32, size), weights + tap * size);
        weight = build_along_axis(g, weight, image->type.rank, axis);
        Node *term = build_multiply(g, taken(g, image, axis, positions + tap * size, size), weight);
        sum = sum ? build_add(g, sum, term) : term;
    }
    return sum;
}

static Node *resized(const RelayCall *call, Node *image, const double *sizes, const Resize *resize)
{
    Graph *g = call->g;
    DType dtype = attr_dtype(call, "out_dtype", image->type.dtype);
    if (resize->method != NEAREST)
        image = build_cast(g, image, DTYPE_FLOAT32);
    for (int axis = 2; axis >= 1; axis--) {
        double size = sizes[axis - 1];
        if (!(size >= 1 && size <= MAX_RESIZED) || !image->type.dims[axis])
            graph_fail(g, "cannot resize an axis to %g; the limit is from 1 to %d", size,
                       MAX_RESIZED);
        image = (resize->method == NEAREST ? resize_nearest : interpolate)(g, image, axis,
                                                                           (int64_t)size, resize);
    }
    return relay_image_result(call, build_cast(g, image, dtype));
}

static Method stated_method(const RelayCall *call, Method otherwise)
{
    if (!attr_text(call, "method", NULL))
        return otherwise;
    return (Method)(attr_choice(
                        call, "method",
                        "nearest_neighbor, linear, cubic, NEAREST_NEIGHBOR, bilinear, bicubic") %
                    3);
}

static Node *upsampling(RelayCall *call)
{
    Node *image = relay_image(call, 2);
    bool aligned = attr_flag(call, "align_corners", false);
    Resize resize = {stated_method(call, NEAREST), aligned ? ALIGN_CORNERS : ASYMMETRIC,
                     aligned ? ROUND : FLOOR, -0.5F, false};
    double sizes[2];
    for (int i = 0; i < 2; i++)
        sizes[i] = round((double)image->type.dims[1 + i] *
                         attr_required_real(call, i ? "scale_w" : "scale_h"));
    return resized(call, image, sizes, &resize);
}

static Node *resized_to_size(const RelayCall *call, const Resize *resize)
{
    Node *image = relay_image(call, 2);
    (void)attr_require(call, "size");
    double sizes[2];
    for (int i = 0; i < 2; i++)
        sizes[i] = (double)relay_spatial_value(call, "size", 2, i, 0);
    return resized(call, image, sizes, resize);
}

static Node *resize_2d(RelayCall *call)
{
    Resize resize = {.method = stated_method(call, LINEAR)};
    resize.grid = (Grid)attr_choice(
        call, "coordinate_transformation_mode",
        "half_pixel, align_corners, asymmetric, pytorch_half_pixel, tf_half_pixel_for_nn");
    resize.nearest = (Nearest)attr_choice(
        call, "rounding_method", "round, round_prefer_floor, round_prefer_ceil, floor, ceil");
    /* An empty method, unlike an absent one, depends on the grid. */
    if (attr_find(call, "rounding_method") && !attr_text(call, "rounding_method", NULL))
        resize.nearest = resize.grid == ALIGN_CORNERS ? ROUND : FLOOR;
    resize.cubic_alpha = (float)attr_real(call, "cubic_alpha", -0.5);
    resize.excludes_outside = resize.method == CUBIC && attr_flag(call, "cubic_exclude", false);
    return resized_to_size(call, &resize);
}

/* TVM 0.6 has align_corners, which is true unless stated, where 0.7 has a grid. Neither has a
 * nearest neighbour by half pixels. */
static Node *old_resize(RelayCall *call)
{
    const char *grid = "coordinate_transformation_mode";
    Resize resize = {.method = stated_method(call, LINEAR), .cubic_alpha = -0.5F};
    resize.grid = (Grid)attr_choice(call, grid, "half_pixel, align_corners, asymmetric");
    if (attr_find(call, "align_corners") ||
        (call->evaluator->program.era == TVM_0_6 && !attr_find(call, grid)))
        resize.grid = attr_flag(call, "align_corners", true) ? ALIGN_CORNERS : ASYMMETRIC;
    if (resize.method == NEAREST && resize.grid == HALF_PIXEL)
        resize.grid = ASYMMETRIC;
    resize.nearest = resize.grid == ALIGN_CORNERS ? ROUND : FLOOR;
    return resized_to_size(call, &resize);
}

const RelayOperator relay_resizes[] = {
    {"image.resize", old_resize, .operands = 1,
     "size, layout, method, align_corners, coordinate_transformation_mode, out_dtype",
     .notes = "as TVM 0.6 and 0.7 define it"},
    {"image.resize2d", resize_2d, .operands = 1,
     "size, roi, layout, method, coordinate_transformation_mode, rounding_method, cubic_alpha, "
     "cubic_exclude, extrapolation_value, out_dtype",
     .notes = "not tf_crop_and_resize"},
    {"nn.upsampling", upsampling, .operands = 1, "scale_h, scale_w, layout, method, align_corners"},
    {0},
};
