/* TFLite_Detection_PostProcess, the end of an SSD detector. It decodes a box for each anchor,
 * suppresses those that overlap a better one, and lists the rest in outputs of fixed length. */
#include <float.h>
#include <inttypes.h>
#include <math.h>

#include "base/integer.h"
#include "import/tflite/custom.h"
#include "import/tflite/quantized.h"
#include "op/boxes.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/partial_sort.h"
#include "op/reduce.h"
#include "op/suppression.h"

enum { ENCODINGS, SCORES, ANCHORS };
enum { OUTPUT_CLASSES = 1, OUTPUT_SCORES, OUTPUT_COUNT };
enum { DEFAULT_PER_CLASS = 100 };

/* Each tensor has a row for each anchor, and encodings and scores may still be quantised. */
typedef struct {
    const Step *step;
    Node *in[ANCHORS + 1];
    int64_t anchors, classes, most_boxes, classes_per_box;
} Detector;

/* Each of these has a row for each box that may be listed. Classes and scores have a column for
 * each of that box's classes. */
typedef struct {
    Node *anchors, *classes, *scores;
    Node *count;
} Detections;

/* `part` was taken from this input. */
static Node *real_values(const Detector *detector, int input, Node *part)
{
    Graph *g = detector->step->g;
    if (part->type.dtype == DTYPE_FLOAT32)
        return part;
    Affine affine = step_input_affine(detector->step, input);
    Node *scale = build_real(g, DTYPE_FLOAT32, affine.scale);
    return build_dequantize(g, part, scale, build_integer(g, part->type.dtype, affine.zero));
}

/* Float64 is slow on a microcontroller, so this is left for each reader to do for the boxes that it
 * needs. `encodings` and `anchors` are rows of the detector's own. */
static Node *decoded(const Detector *detector, Node *encodings, Node *anchors)
{
    static const char *const options[BOX_NUMBERS] = {"y_scale", "x_scale", "h_scale", "w_scale"};
    BoxScales scales;
    for (int i = 0; i < BOX_NUMBERS; i++)
        scales.of[i] = (float)custom_real(detector->step, options[i]);
    return build_decoded_boxes(detector->step->g, real_values(detector, ENCODINGS, encodings),
                               anchors, scales);
}

/* Gives `otherwise` in the rows from `count` on. */
static Node *first_rows(Graph *g, Node *x, Node *count, double otherwise)
{
    Node *rows = build_iota(g, x->type.rank, 0, x->type.dims[0]);
    Node *is_first = build_binary(g, SCALAR_LESS, rows, count);
    return build_select(g, is_first, x, build_like(g, x, otherwise));
}

/* For scores [classes, anchors]. A score that equals the threshold counts. */
static Selection suppressed(const Detector *detector, Node *scores, int64_t limit)
{
    const Step *step = detector->step;
    Graph *g = step->g;
    float overlap = (float)custom_real(step, "nms_iou_threshold");
    float least = (float)custom_real(step, "nms_score_threshold");
    if (!(overlap > 0 && overlap <= 1))
        graph_fail(g, "its option 'nms_iou_threshold' should be above 0 and at most 1");
    /* Some processors take the float just below 0 for 0. */
    float below = least == 0 ? -FLT_MIN : nextafterf(least, -INFINITY);
    Node *boxes = decoded(detector, detector->in[ENCODINGS], detector->in[ANCHORS]);
    Candidates candidates = {.boxes = build_unsqueeze(g, boxes, 0), .fills_up = true};
    candidates.scores = build_unsqueeze(g, real_values(detector, SCORES, scores), 0);
    candidates.limit = build_integer(g, DTYPE_INT32, limit);
    candidates.overlap_threshold = build_real(g, DTYPE_FLOAT32, overlap);
    candidates.score_threshold = build_real(g, DTYPE_FLOAT32, below);
    return build_suppression(g, candidates);
}

/* The fast mode: boxes of all classes compete, each with its best score. */
static Detections detect_together(const Detector *detector)
{
    Graph *g = detector->step->g;
    Node *scores = detector->in[SCORES];
    Node *best = build_reduce(g, scores, SCALAR_MAXIMUM, 1U << 1);
    Selection picks = suppressed(detector, build_along_axis(g, best, 2, 1), detector->most_boxes);
    scores = build_take(g, scores, picks.items, 0);
    int64_t listed = smaller(detector->classes_per_box, detector->classes);
    Node *classes = detector->classes_per_box == 1 ? build_arg_reduce(g, scores, 1, true, false)
                                                   : build_partial_sort(g, scores, listed);
    scores = build_gather(g, scores, indices_along_axis(g, scores->type, classes, 1));
    return (Detections){picks.items, classes, real_values(detector, SCORES, scores), picks.count};
}

/* The regular mode: each class is suppressed by itself, and the best of all are listed. Of equal
 * scores the earlier class comes first, and then the earlier box. */
static Detections detect_by_class(const Detector *detector)
{
    const Step *step = detector->step;
    Graph *g = step->g;
    int64_t limit = custom_has(step, "detections_per_class")
                        ? custom_between(step, "detections_per_class", 1, INT32_MAX)
                        : DEFAULT_PER_CLASS;
    Node *by_class = build_move_axis(g, detector->in[SCORES], 1, 0);
    Selection picks = suppressed(detector, by_class, smaller(limit, detector->most_boxes));
    Node *scores = build_take(g, build_along_axis(g, by_class, 1, 0), picks.items, 0);
    scores = first_rows(g, real_values(detector, SCORES, scores), picks.count, -INFINITY);
    int64_t listed = smaller(detector->most_boxes, scores->type.dims[0]);
    Node *order = build_top_k(g, scores, 0, listed, true);
    Node *items = build_take(g, picks.items, order, 0);

    Detections found = {.count = build_with(g, SCALAR_MINIMUM, picks.count, (double)listed)};
    found.anchors = build_with(g, SCALAR_REMAINDER, items, (double)detector->anchors);
    Node *classes = build_with(g, SCALAR_DIVIDE, items, (double)detector->anchors);
    found.classes = build_unsqueeze(g, classes, 1);
    found.scores = build_unsqueeze(g, build_take(g, scores, order, 0), 1);
    return found;
}

/* Lays out [boxes, classes, ...] with room for `slots` classes a box, and fills up with zeros. */
static Node *as_output(const Detector *detector, Node *x, Node *count, int64_t slots)
{
    Graph *g = detector->step->g;
    Node *zero = build_real(g, DTYPE_FLOAT32, 0);
    x = first_rows(g, build_cast(g, x, DTYPE_FLOAT32), count, 0);
    x = build_pad(g, x, (Padding){.after = {0, slots - x->type.dims[1]}}, zero);
    Type flat = type_with_dim(type_with_dim(x->type, 0, 1), 1, x->type.dims[0] * slots);
    int64_t rest = detector->most_boxes * detector->classes_per_box - flat.dims[1];
    return build_pad(g, build_reshape(g, x, flat), (Padding){.after = {0, rest}}, zero);
}

static Node *checked_input(const Step *step, int position, int rank)
{
    Node *x = step_input_of_rank(step, position, rank);
    DType dtype = x->type.dtype;
    if (dtype != DTYPE_FLOAT32 && dtype != DTYPE_UINT8 && dtype != DTYPE_INT8)
        graph_fail(step->g, "input %d is %s, but should be float32 or have 8 bits", position,
                   dtype_name(dtype));
    if (rank == 3 && x->type.dims[0] != 1)
        graph_fail(step->g, "it takes one image at a time, not %" PRId64, x->type.dims[0]);
    return rank == 3 ? build_squeeze(step->g, x, 1U) : x;
}

/* Encodings may go on with key points, and scores may start with one for the background. */
static Detector detector_of(const Step *step)
{
    Graph *g = step->g;
    Detector detector = {.step = step};
    Type types[ANCHORS + 1];
    for (int i = ENCODINGS; i <= ANCHORS; i++) {
        detector.in[i] = checked_input(step, i, i == ANCHORS ? 2 : 3);
        types[i] = detector.in[i]->type;
    }
    int64_t anchors = detector.anchors = types[ENCODINGS].dims[0], width = types[SCORES].dims[1];
    if (!anchors || types[SCORES].dims[0] != anchors || types[ANCHORS].dims[0] < anchors ||
        types[ENCODINGS].dims[1] < BOX_NUMBERS || types[ANCHORS].dims[1] != BOX_NUMBERS)
        graph_fail(g, "the boxes %s, the scores %s and the anchors %s do not fit",
                   type_text(g->cx, types[ENCODINGS]), type_text(g->cx, types[SCORES]),
                   type_text(g->cx, types[ANCHORS]));
    detector.classes = custom_between(step, "num_classes", larger(width - 1, 1), width);
    detector.in[SCORES] =
        build_slice_axis(g, detector.in[SCORES], 1, width - detector.classes, 1, detector.classes);
    Node *used = build_slice_axis(g, detector.in[ANCHORS], 0, 0, 1, anchors);
    detector.in[ANCHORS] = real_values(&detector, ANCHORS, used);
    detector.most_boxes = custom_between(step, "max_detections", 1, MAX_ELEMENTS);
    detector.classes_per_box =
        custom_between(step, "max_classes_per_detection", 1, MAX_ELEMENTS / detector.most_boxes);
    return detector;
}

static Node *convert_detection(Step *step)
{
    Graph *g = step->g;
    Detector detector = detector_of(step);
    bool by_class = custom_has(step, "use_regular_nms") && custom_integer(step, "use_regular_nms");
    Detections found = (by_class ? detect_by_class : detect_together)(&detector);
    int64_t slots = by_class ? 1 : detector.classes_per_box;
    step_set_output(step, OUTPUT_CLASSES, as_output(&detector, found.classes, found.count, slots));
    step_set_output(step, OUTPUT_SCORES, as_output(&detector, found.scores, found.count, slots));
    step_set_output(step, OUTPUT_COUNT,
                    build_with_rank(g, build_cast(g, found.count, DTYPE_FLOAT32), 1));

    Node *encodings = build_take(g, detector.in[ENCODINGS], found.anchors, 0);
    Node *anchors = build_take(g, detector.in[ANCHORS], found.anchors, 0);
    Node *boxes = build_unsqueeze(g, decoded(&detector, encodings, anchors), 1);
    boxes = build_broadcast(g, boxes, type_with_dim(boxes->type, 1, found.classes->type.dims[1]));
    return as_output(&detector, boxes, found.count, slots);
}

const Builtin tflite_detections[] = {
    {"TFLite_Detection_PostProcess", convert_detection, .is_custom = true,
     .notes = "custom; places past the count of detections are 0"},
    {0},
};
