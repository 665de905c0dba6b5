/* MediaPipe's custom operators for attention: a model crops its features around some landmarks, and
 * maps what it finds there back. A crop is a 4x4 matrix, of which only this part counts:
 *
 *     x' = m[0][0] * x + m[0][1] * y + m[0][3]
 *     y' = m[1][0] * x + m[1][1] * y + m[1][3]
 *
 * Here a point is a vector (x, y) along the last axis. */
#include "import/tflite/custom.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/reduce.h"

enum { X, Y, SHIFT = 3, MATRIX_SIZE };

/* MediaPipe itself runs no other version, and no batch. */
static Node *single_input(const Step *step, int rank)
{
    if (step->source->version != 2)
        step_refuse_option(step, "a version other than 2");
    Node *x = step_input_of_rank(step, 0, rank);
    if (x->type.dtype != DTYPE_FLOAT32 || x->type.dims[0] != 1)
        step_refuse_option(step, "an input other than float32 with a batch size of 1");
    return build_squeeze(step->g, x, 1);
}

static Node *part(Graph *g, Node *vectors, int position)
{
    return build_slice_axis(g, vectors, -1, position, 1, 1);
}

static Node *pair(Graph *g, double x, double y)
{
    return build_array(g, TYPE(DTYPE_FLOAT32, 2), (float[]){(float)x, (float)y});
}

/* Where the x and y axes go, and the origin. */
typedef struct {
    Node *across, *down, *origin;
} Transform;

static Node *matrix_column(const Step *step, int column)
{
    Node *matrix =
        build_reshape(step->g, step_input(step, 1), TYPE(DTYPE_FLOAT32, MATRIX_SIZE, MATRIX_SIZE));
    Slice top = {{0, column}, {1, 1}};
    return build_squeeze(step->g, build_slice(step->g, matrix, top, TYPE(DTYPE_FLOAT32, 2, 1)), 2);
}

static Transform read_transform(const Step *step)
{
    Node *across = matrix_column(step, X), *down = matrix_column(step, Y);
    return (Transform){across, down, matrix_column(step, SHIFT)};
}

/* The origin may be NULL. */
static Node *transformed(Graph *g, Transform transform, Node *x, Node *y)
{
    Node *along_x = build_multiply(g, x, transform.across);
    Node *sum = build_add(g, along_x, build_multiply(g, y, transform.down));
    return transform.origin ? build_add(g, sum, transform.origin) : sum;
}

static Node *transformed_points(Graph *g, Transform transform, Node *points)
{
    Node *x = part(g, points, X);
    return transformed(g, transform, x, part(g, points, Y));
}

/* A third coordinate passes unchanged. */
static Node *convert_transform_landmarks(Step *step)
{
    Graph *g = step->g;
    Node *landmarks = single_input(step, 3);
    Size coordinates = landmarks->type.dims[1];
    if (coordinates != 2 && coordinates != 3)
        step_refuse_option(step, "a landmark with other than 2 or 3 coordinates");
    Node *parts[2] = {transformed_points(g, read_transform(step), landmarks)};
    parts[1] = build_slice_axis(g, landmarks, 1, 2, 1, coordinates - 2);
    return build_unsqueeze(g, build_concat(g, parts, (int)coordinates - 1, 1), 0);
}

/* The crop around landmarks */

static Node *crop_size(const Step *step)
{
    int64_t width = custom_integer(step, "output_width");
    int64_t height = custom_integer(step, "output_height");
    if (width < 1 || height < 1)
        graph_fail(step->g, "its crop is empty");
    return pair(step->g, (double)width, (double)height);
}

static Transform rotation(Graph *g, Node *angle)
{
    Node *cosine = build_unary(g, SCALAR_COS, angle), *sine = build_unary(g, SCALAR_SIN, angle);
    Node *across = build_concat(g, (Node *[]){cosine, sine}, 2, 0);
    Node *down = build_concat(g, (Node *[]){build_unary(g, SCALAR_NEGATE, sine), cosine}, 2, 0);
    return (Transform){across, down, NULL};
}

static Node *landmark_named_by(const Step *step, Node *landmarks, const char *option)
{
    Node *index = build_integer(step->g, DTYPE_INT32, custom_integer(step, option));
    return build_checked_rows(step->g, landmarks, index, FROM_START_ONLY);
}

/* By how much the landmarks must turn for two of them to lie at the wanted angle. */
static Node *turn_to_target(const Step *step, Node *landmarks)
{
    Graph *g = step->g;
    Node *left = landmark_named_by(step, landmarks, "left_rotation_idx");
    Node *line = build_subtract(g, landmark_named_by(step, landmarks, "right_rotation_idx"), left);
    Node *rise = part(g, line, Y), *angle = build_binary(g, SCALAR_ATAN2, rise, part(g, line, X));
    return build_subtract(g, build_like(g, angle, custom_real(step, "target_rotation_radians")),
                          angle);
}

static Node *as_matrix(Graph *g, Transform transform)
{
    static const float bottom[2][MATRIX_SIZE] = {{0, 0, 1, 0}, {0, 0, 0, 1}};
    Node *columns[MATRIX_SIZE] = {transform.across, transform.down, pair(g, 0, 0),
                                  transform.origin};
    for (int i = 0; i < MATRIX_SIZE; i++)
        columns[i] = build_along_axis(g, columns[i], 3, 1);
    Node *halves[2] = {build_concat(g, columns, MATRIX_SIZE, 2)};
    halves[1] = build_array(g, TYPE(DTYPE_FLOAT32, 1, 2, MATRIX_SIZE), bottom);
    return build_concat(g, halves, 2, 1);
}

/* The crop is the box around a subset of the turned landmarks, enlarged about its centre. */
static Node *convert_landmarks_to_matrix(Step *step)
{
    Graph *g = step->g;
    Node *landmarks = single_input(step, 3), *size = crop_size(step);
    Node *subset = build_constant(g, custom_integers(step, "subset_idxs"));
    if (landmarks->type.dims[1] != 3 || !type_count(subset->type))
        graph_fail(g, "it needs some landmarks, each with 3 coordinates");
    Node *angle = turn_to_target(step, landmarks);
    Node *points = build_checked_rows(g, landmarks, subset, FROM_START_ONLY);
    points = transformed_points(g, rotation(g, angle), points);
    Node *least = build_reduce(g, points, SCALAR_MINIMUM, 1);
    Node *most = build_reduce(g, points, SCALAR_MAXIMUM, 1);

    Transform back = rotation(g, build_unary(g, SCALAR_NEGATE, angle));
    Node *centre = build_with(g, SCALAR_MULTIPLY, build_add(g, least, most), 0.5);
    centre = transformed_points(g, back, centre);
    double scale_x = custom_real(step, "scale_x");
    Node *enlargement = pair(g, scale_x, custom_real(step, "scale_y"));
    Node *pitch =
        build_divide(g, build_multiply(g, enlargement, build_subtract(g, most, least)), size);
    back.across = build_multiply(g, back.across, part(g, pitch, X));
    back.down = build_multiply(g, back.down, part(g, pitch, Y));
    Node *to_corner = transformed_points(g, back, build_with(g, SCALAR_MULTIPLY, size, -0.5));
    back.origin = build_add(g, to_corner, centre);
    return as_matrix(g, back);
}

/* Sampling */

static Node *blended(Graph *g, Node *first, Node *second, Node *fraction)
{
    Node *kept = build_multiply(g, first, build_subtract(g, build_like(g, first, 1), fraction));
    return build_add(g, kept, build_multiply(g, second, fraction));
}

/* A pixel past the edge has no weight, so the gather may hold it inside. */
static Node *sampled(Graph *g, Node *image, Node *points)
{
    Node *floors = build_unary(g, SCALAR_FLOOR, points);
    Node *fractions = build_subtract(g, points, floors);
    Node *corner = build_with(g, SCALAR_MAXIMUM, build_cast(g, floors, DTYPE_INT32), 0);
    Node *at[3] = {[2] = build_iota(g, 3, 2, image->type.dims[2])}, *rows[2], *pixels[2];
    for (int down = 0; down < 2; down++) {
        at[0] = build_with(g, SCALAR_ADD, part(g, corner, Y), down);
        for (int across = 0; across < 2; across++) {
            at[1] = build_with(g, SCALAR_ADD, part(g, corner, X), across);
            pixels[across] = build_gather(g, image, at);
        }
        rows[down] = blended(g, pixels[0], pixels[1], part(g, fractions, X));
    }
    return blended(g, rows[0], rows[1], part(g, fractions, Y));
}

/* The matrix maps the centres of pixels. A point outside the image gives 0. */
static Node *convert_transform_image(Step *step)
{
    Graph *g = step->g;
    Node *image = single_input(step, 4);
    Type shape = model_tensor_type(g->cx, step_output_tensor(step, 0));
    if (shape.rank != 4)
        graph_fail(g, "its output %s is no image", type_text(g->cx, shape));
    Transform transform = read_transform(step);
    Node *to_centre = build_add(g, transform.across, transform.down);
    to_centre = build_with(g, SCALAR_SUBTRACT, build_with(g, SCALAR_MULTIPLY, to_centre, 0.5), 0.5);
    transform.origin = build_add(g, transform.origin, to_centre);
    Node *y = build_cast(g, build_iota(g, 3, 0, shape.dims[1]), DTYPE_FLOAT32);
    Node *x = build_cast(g, build_iota(g, 3, 1, shape.dims[2]), DTYPE_FLOAT32);
    Node *points = transformed(g, transform, x, y);

    Node *last = pair(g, (double)image->type.dims[1] - 1, (double)image->type.dims[0] - 1);
    Node *is_before = build_with(g, SCALAR_LESS, points, 0);
    Node *is_outside =
        build_binary(g, SCALAR_OR, is_before, build_binary(g, SCALAR_LESS, last, points));
    is_outside = build_reduce(g, is_outside, SCALAR_OR, 1U << 2);
    Node *values = sampled(g, image, points);
    return build_unsqueeze(g, build_select(g, is_outside, build_like(g, image, 0), values), 0);
}

static const char MEDIAPIPE[] = "custom, from MediaPipe; version 2";

const Builtin tflite_mediapipe_landmarks[] = {
    {"Landmarks2TransformMatrix", convert_landmarks_to_matrix, .is_custom = true,
     .notes = MEDIAPIPE},
    {"TransformTensorBilinear", convert_transform_image, .is_custom = true, .notes = MEDIAPIPE},
    {"TransformLandmarks", convert_transform_landmarks, .is_custom = true, .notes = MEDIAPIPE},
    {0},
};
