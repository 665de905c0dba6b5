/* Operators that pick out some of their input, where the data decides how much. */
#include "import/operand_sizes.h"
#include "import/tflite/quantized.h"
#include "op/agree.h"
#include "op/gather.h"
#include "op/suppression.h"

/* As in the reference, a quantised element counts unless it is stored as 0. */
static Node *convert_where(Step *step)
{
    Graph *g = step->g;
    Node *x = step_input(step, 0);
    if (x->type.rank == 0)
        graph_fail(g, "its condition should have at least one axis");
    Node *positions = import_selected(step_import(step), build_true_positions(g, x),
                                      "the number of true elements");
    return build_cast(g, build_coordinates(g, positions, x->type), DTYPE_INT64);
}

static Node *convert_unique(Step *step)
{
    Graph *g = step->g;
    Node *x = step_input_of_rank(step, 0, 1);
    Distinct distinct = build_distinct(g, x, false);
    DType dtype = model_tensor_dtype(g->cx, step_output_tensor(step, 1));
    step_set_output(step, 1, build_cast(g, distinct.groups, dtype));
    Node *firsts =
        import_selected(step_import(step), distinct.firsts, "the number of distinct elements");
    return build_take(g, x, firsts, 0);
}

/* Non-maximum suppression */

enum { BOXES, SCORES, LIMIT, OVERLAP_THRESHOLD, SCORE_THRESHOLD, SIGMA };
enum { HARD, SOFT };

static Node *real_input(const Step *step, int position, int rank)
{
    Node *x = step_input_of_rank(step, position, rank);
    if (step_plain_input(step, position)->type.dtype != DTYPE_FLOAT32)
        graph_fail(step->g, "input %d is %s, but should be float32", position,
                   type_text(step->g->cx, x->type));
    return x;
}

static Candidates read_candidates(const Step *step)
{
    Graph *g = step->g;
    Node *boxes = real_input(step, BOXES, 2), *scores = real_input(step, SCORES, 1);
    const char *misfit = format(g->cx, "the boxes %s do not fit the scores %s",
                                type_text(g->cx, boxes->type), type_text(g->cx, scores->type));
    graph_require_equal(g, boxes->type.dims[0], scores->type.dims[0], misfit);
    graph_require_equal(g, boxes->type.dims[1], 4, misfit);
    boxes = build_same_shape(g, boxes, TYPE(DTYPE_FLOAT32, scores->type.dims[0], 4));
    Candidates candidates = {.boxes = build_ordered_corners(g, boxes), .scores = scores};
    candidates.overlap_threshold = real_input(step, OVERLAP_THRESHOLD, 0);
    candidates.score_threshold = real_input(step, SCORE_THRESHOLD, 0);
    return candidates;
}

/* The results are padded to the limit. The converter cuts them to the count with a SLICE. */
static Node *convert_suppression(Step *step)
{
    Graph *g = step->g;
    bool is_soft = step->builtin->variant == SOFT;
    Candidates candidates = read_candidates(step);
    Node *sigma = is_soft ? real_input(step, SIGMA, 0) : build_real(g, DTYPE_FLOAT32, 0);
    Size limit = step_size(step, LIMIT, "the limit");
    graph_require_at_most(g, 0, limit, "the limit is negative");
    SoftSelection picked = build_soft_suppression(g, candidates, sigma, limit);
    if (is_soft)
        step_set_output(step, 1, picked.scores);
    step_set_output(step, is_soft ? 2 : 1, picked.count);
    return picked.positions;
}

enum { OPTIONS_UNIQUE = OPTIONS(80, 1) };

const Builtin tflite_selections[] = {
    {"WHERE", convert_where, 0, NO_OPTIONS, .any_size = true},
    {"UNIQUE", convert_unique, 0, OPTIONS_UNIQUE, .any_size = true},
    {"NON_MAX_SUPPRESSION_V4", convert_suppression, HARD, NO_OPTIONS, .any_size = true,
     .notes = "not quantised"},
    {"NON_MAX_SUPPRESSION_V5", convert_suppression, SOFT, NO_OPTIONS, .any_size = true,
     .notes = "not quantised"},
    {0},
};
