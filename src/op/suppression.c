#include "op/suppression.h"

#include "op/agree.h"
#include "op/bounds.h"
#include "op/heap.h"
#include "op/join.h"
#include "op/map.h"
#include "op/view.h"

/* The inputs. In the soft form, the rate -1 / (2 sigma) takes the limit's place. */
enum { BOXES, SCORES, LIMIT, RATE = LIMIT, OVERLAP_THRESHOLD, SCORE_THRESHOLD };

Node *build_ordered_corners(Graph *g, Node *boxes)
{
    if (boxes->type.rank == 0 || type_dim(boxes->type, -1) != 4)
        graph_fail(g, "the boxes %s should have 4 coordinates", type_text(g->cx, boxes->type));
    Node *one = build_slice_axis(g, boxes, -1, 0, 1, 2);
    Node *other = build_slice_axis(g, boxes, -1, 2, 1, 2);
    Node *corners[] = {build_binary(g, SCALAR_MINIMUM, one, other),
                       build_binary(g, SCALAR_MAXIMUM, one, other)};
    return build_concat(g, corners, 2, -1);
}

typedef struct {
    Expr *low[2], *high[2];
} Box;

static Box read_box(Lowering *lw, const Node *node, Expr *image, Expr *position)
{
    Box box;
    for (int i = 0; i < 4; i++) {
        Index at = {3, {image, position, index_literal(lw->cx, i)}};
        *(i < 2 ? &box.low[i] : &box.high[i - 2]) =
            lower_let(lw, i < 2 ? "low" : "high", lower_read(lw, node->in[BOXES], at));
    }
    return box;
}

static Expr *real(Context *cx, double value)
{
    return expr_literal(cx, DTYPE_FLOAT32, value_of_real(DTYPE_FLOAT32, value));
}

static Expr *area_of(Context *cx, Box box)
{
    Expr *sides[2];
    for (int i = 0; i < 2; i++)
        sides[i] =
            expr_binary(cx, SCALAR_MAXIMUM,
                        expr_binary(cx, SCALAR_SUBTRACT, box.high[i], box.low[i]), real(cx, 0));
    return expr_binary(cx, SCALAR_MULTIPLY, sides[0], sides[1]);
}

/* Unlike SCALAR_MINIMUM, which must pass a NaN on, this is one instruction. */
static Expr *plain_extreme(Context *cx, Expr *a, Expr *b, bool greatest)
{
    return expr_select(cx, expr_binary(cx, SCALAR_LESS, greatest ? b : a, greatest ? a : b), a, b);
}

static Expr *overlap_of(Lowering *lw, Box a, Box b)
{
    Context *cx = lw->cx;
    Box both;
    for (int i = 0; i < 2; i++) {
        both.low[i] = lower_let(lw, "low", plain_extreme(cx, a.low[i], b.low[i], true));
        both.high[i] = lower_let(lw, "high", plain_extreme(cx, a.high[i], b.high[i], false));
    }
    Expr *shared = lower_let(lw, "shared", area_of(cx, both));
    Expr *overlap = lower_variable(lw, "overlap", real(cx, 0));
    int level = lower_level(lw);
    lower_if(lw, expr_binary(cx, SCALAR_LESS, real(cx, 0), shared));
    Expr *areas = expr_binary(cx, SCALAR_ADD, area_of(cx, a), area_of(cx, b));
    Expr *covered = expr_binary(cx, SCALAR_SUBTRACT, areas, shared);
    lower_assign(lw, overlap, expr_binary(cx, SCALAR_DIVIDE, shared, covered));
    lower_close_to(lw, level);
    return overlap;
}

static Expr *read_scalar(Lowering *lw, const Node *node, int input, const char *name)
{
    return lower_let(lw, name, lower_read(lw, node->in[input], (Index){0}));
}

/* At worst, every candidate meets every pick. */
static int64_t suppression_reads(const Node *node)
{
    return type_count(node->in[SCORES]->type) * size_bound(type_dim(node->type, -1));
}

/* The plain form. Its result holds the count, the picks, and then a heap of one class's boxes. */

typedef struct {
    const Node *node;
    Index scores; /* of one class of one image */
    Expr *picked; /* how many, over all classes so far */
} Class;

static Expr *score_of(Lowering *lw, const Class *class, Expr *box)
{
    return lower_read(lw, class->node->in[SCORES], index_with(class->scores, 2, box));
}

static Expr *box_precedes(const Heap *heap, Expr *a, Expr *b)
{
    Context *cx = heap->lw->cx;
    Expr *first = lower_let(heap->lw, "score", score_of(heap->lw, heap->owner, a));
    Expr *second = lower_let(heap->lw, "score", score_of(heap->lw, heap->owner, b));
    return expr_select(cx, expr_binary(cx, SCALAR_EQUAL, first, second),
                       expr_binary(cx, SCALAR_LESS, a, b),
                       expr_binary(cx, SCALAR_LESS, second, first));
}

static void gather_candidates(Heap *heap, const Class *class)
{
    Lowering *lw = heap->lw;
    int level = lower_level(lw);
    heap_begin(heap);
    Expr *box = lower_for(lw, "box", heap->candidates);
    if (class->node->input_count > SCORE_THRESHOLD)
        lower_if(lw, expr_binary(lw->cx, SCALAR_LESS,
                                 read_scalar(lw, class->node, SCORE_THRESHOLD, "least_score"),
                                 score_of(lw, class, box)));
    heap_add(heap, box);
    lower_close_to(lw, level);
    heap_arrange(heap);
}

/* Whether no pick from `first` on overlaps the box. `origin` is the position of the class. */
static Expr *is_clear(const Heap *heap, const Class *class, Expr *first, Expr *origin, Expr *box)
{
    Lowering *lw = heap->lw;
    Context *cx = lw->cx;
    Expr *image = class->scores.at[0];
    Box own = read_box(lw, class->node, image, box);
    Expr *threshold = read_scalar(lw, class->node, OVERLAP_THRESHOLD, "most_overlap");
    Expr *clear = lower_variable(lw, "clear", expr_integer(cx, DTYPE_BOOL, 1));
    int level = lower_level(lw);
    Expr *pick = lower_for_range(lw, "pick", first, class->picked);
    lower_if(lw, clear);
    Expr *position = expr_load(cx, heap->buffer, (Index){1, {index_affine(cx, pick, 1, 1)}});
    Expr *other = lower_position(lw, "other", expr_binary(cx, SCALAR_SUBTRACT, position, origin),
                                 heap->candidates);
    Expr *overlap = overlap_of(lw, own, read_box(lw, class->node, image, other));
    lower_assign(lw, clear, expr_not(cx, expr_binary(cx, SCALAR_LESS, threshold, overlap)));
    lower_close_to(lw, level);
    return clear;
}

static void pick_from_class(const Heap *heap, const Class *class)
{
    Lowering *lw = heap->lw;
    Context *cx = lw->cx;
    Layout layout = layout_dense(cx, class->node->in[SCORES]->type);
    Expr *origin = lower_let(lw, "origin", index_flatten(cx, class->scores, layout));
    Expr *first = lower_position(lw, "first", class->picked, class->node->type.dims[0]);
    Expr *candidates = lower_position(lw, "candidates", heap->count, heap->candidates);
    Expr *limit = read_scalar(lw, class->node, LIMIT, "limit");
    lower_for_range(lw, "turn", index_literal(cx, 0), candidates);
    lower_if(lw, expr_binary(cx, SCALAR_LESS,
                             expr_binary(cx, SCALAR_SUBTRACT, class->picked, first), limit));
    Expr *box = heap_take(heap);
    lower_if(lw, is_clear(heap, class, first, origin, box));
    lower_increment(lw, class->picked);
    lower_store(lw, heap->buffer, (Index){1, {class->picked}},
                expr_binary(cx, SCALAR_ADD, origin, box));
}

static void suppression_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    Type scores = node->in[SCORES]->type;
    Index start = {1, {index_literal(lw->cx, 0)}};
    Class class = {node, .picked = lower_position(lw, "picked", start.at[0], node->type.dims[0])};
    int level = lower_level(lw);
    class.scores = lower_for_each(lw, type_with_dim(scores, 2, 1));
    Heap heap = {lw, result, start, scores.dims[2], box_precedes, .owner = &class};
    gather_candidates(&heap, &class);
    pick_from_class(&heap, &class);
    lower_close_to(lw, level);
    lower_store(lw, result, start, class.picked);
}

const Operator op_suppression = {
    .name = "suppression",
    .kind = KIND_ANCHOR,
    .infer = infer_given,
    .fill = suppression_fill,
    .access = access_repeated,
    .reads = suppression_reads,
};

static Node *float_operand(Graph *g, Node *operand)
{
    operand = build_widened(g, operand);
    if (operand->type.dtype != DTYPE_FLOAT32)
        graph_fail(g, "boxes, scores and thresholds should be float32, not %s",
                   dtype_name(operand->type.dtype));
    return operand;
}

static Node *float_scalar(Graph *g, Node *operand)
{
    return operand ? build_reshape(g, float_operand(g, operand), type_scalar(DTYPE_FLOAT32)) : NULL;
}

/* Gives the node's inputs, but for the limit. */
static Node **checked_inputs(Graph *g, Candidates candidates)
{
    Node *boxes = float_operand(g, candidates.boxes), *scores = float_operand(g, candidates.scores);
    Type wanted = TYPE(DTYPE_FLOAT32, scores->type.dims[0], scores->type.dims[2], 4);
    if (scores->type.rank == 3)
        boxes = build_same_shape(g, boxes, wanted);
    if (scores->type.rank != 3 || !type_equal(boxes->type, wanted))
        graph_fail(g, "the boxes %s do not fit the scores %s", type_text(g->cx, boxes->type),
                   type_text(g->cx, scores->type));
    Node *in[] = {boxes, scores, NULL, float_scalar(g, candidates.overlap_threshold),
                  float_scalar(g, candidates.score_threshold)};
    return duplicate(g->cx, in, sizeof in);
}

Selection build_suppression(Graph *g, Candidates candidates)
{
    Context *cx = g->cx;
    Node **in = checked_inputs(g, candidates);
    Type scores = in[SCORES]->type;
    Node *limit = build_cast(g, candidates.limit, DTYPE_INT64);
    limit = build_clamp(g, limit, 0, (double)size_bound(scores.dims[2]));
    in[LIMIT] = build_cast(g, limit, DTYPE_INT32);
    Size each = size_minimum(cx, scores.dims[2], proved_range(g, in[LIMIT]).high);
    Size capacity = size_multiply(cx, type_extent(cx, scores, 0, 2), each);
    if (capacity == 0)
        return selection_in(g, build_filled(g, TYPE(DTYPE_INT32, 1), (Value){.integer = 0}), 0);
    Size length = size_add(cx, size_add(cx, capacity, scores.dims[2]), 1);
    Node *list = graph_add(g, (Node){.op = &op_suppression,
                                     .type = TYPE(DTYPE_INT32, length),
                                     .input_count = SCORE_THRESHOLD + (in[SCORE_THRESHOLD] != NULL),
                                     .in = in});
    return selection_in(g, list, capacity);
}

/* The soft form. Its float result holds the count, the picks' positions, their scores, and then
 * each box's score so far, which for a dropped box is the score threshold. */

typedef struct {
    Lowering *lw;
    const Node *node;
    const Buffer *result;
    Size length, boxes;
    Expr *floor; /* the score threshold */
} Soft;

enum { PICKED_POSITIONS, PICKED_SCORES, CURRENT_SCORES };

static Expr *soft_cell(const Soft *soft, int part, Expr *position)
{
    Context *cx = soft->lw->cx;
    Expr *at = index_affine(cx, position, 1, size_affine(cx, soft->length, part, 1));
    return expr_load(cx, soft->result, (Index){1, {at}});
}

static Expr *given_score(const Soft *soft, Expr *box)
{
    Expr *zero = index_literal(soft->lw->cx, 0);
    return lower_read(soft->lw, soft->node->in[SCORES], (Index){3, {zero, zero, box}});
}

/* Opens a loop over the boxes that are not dropped. */
static Expr *for_each_remaining(const Soft *soft)
{
    Expr *box = lower_for(soft->lw, "box", soft->boxes);
    lower_if(soft->lw, expr_binary(soft->lw->cx, SCALAR_LESS, soft->floor,
                                   soft_cell(soft, CURRENT_SCORES, box)));
    return box;
}

/* Gives the number of candidates. */
static Expr *soft_begin(const Soft *soft)
{
    Lowering *lw = soft->lw;
    int level = lower_level(lw);
    lower_store(lw, soft->result, lower_for_each(lw, soft->node->type), real(lw->cx, 0));
    lower_close_to(lw, level);
    Expr *box = lower_for(lw, "box", soft->boxes);
    lower_assign(lw, soft_cell(soft, CURRENT_SCORES, box), given_score(soft, box));
    lower_close_to(lw, level);
    Expr *count = lower_position(lw, "candidates", index_literal(lw->cx, 0), soft->boxes);
    for_each_remaining(soft);
    lower_increment(lw, count);
    lower_close_to(lw, level);
    return count;
}

/* Opens a level that runs if any box remains, and gives the best. Scaling raises a negative score,
 * but does not move its box ahead. */
static Expr *if_best_remains(const Soft *soft)
{
    Lowering *lw = soft->lw;
    Context *cx = lw->cx;
    Expr *best = lower_position(lw, "best", index_literal(cx, 0), soft->boxes);
    Expr *highest = lower_variable(lw, "highest", soft->floor);
    int level = lower_level(lw);
    Expr *box = for_each_remaining(soft), *current = soft_cell(soft, CURRENT_SCORES, box);
    Expr *score =
        lower_let(lw, "score", expr_binary(cx, SCALAR_MINIMUM, current, given_score(soft, box)));
    lower_if(lw, expr_binary(cx, SCALAR_LESS, highest, score));
    lower_assign(lw, highest, score);
    lower_assign(lw, best, box);
    lower_close_to(lw, level);
    lower_if(lw, expr_binary(cx, SCALAR_LESS, soft->floor, highest));
    return best;
}

static void lower_scores_near(const Soft *soft, Expr *best)
{
    Lowering *lw = soft->lw;
    Context *cx = lw->cx;
    Expr *zero = index_literal(cx, 0), *rate = read_scalar(lw, soft->node, RATE, "rate");
    Expr *threshold = read_scalar(lw, soft->node, OVERLAP_THRESHOLD, "most_overlap");
    Box picked = read_box(lw, soft->node, zero, best);
    Expr *box = for_each_remaining(soft), *score = soft_cell(soft, CURRENT_SCORES, box);
    Expr *overlap = overlap_of(lw, read_box(lw, soft->node, zero, box), picked);
    Expr *exponent =
        expr_binary(cx, SCALAR_MULTIPLY, expr_binary(cx, SCALAR_MULTIPLY, rate, overlap), overlap);
    Expr *scaled =
        constant_equals(soft->node->in[RATE], 0)
            ? score
            : expr_binary(cx, SCALAR_MULTIPLY, score, expr_apply(cx, SCALAR_EXP, &exponent));
    Expr *drops = expr_binary(cx, SCALAR_LESS_EQUAL, threshold, overlap);
    lower_assign(lw, score, expr_select(cx, drops, soft->floor, scaled));
}

static void soft_suppression_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    Context *cx = lw->cx;
    Soft soft = {lw,
                 node,
                 result,
                 *(const Size *)node->attributes,
                 node->in[SCORES]->type.dims[2],
                 read_scalar(lw, node, SCORE_THRESHOLD, "least_score")};
    Expr *zero = index_literal(cx, 0);
    Expr *most = expr_binary(cx, SCALAR_MINIMUM, soft_begin(&soft), size_expr(cx, soft.length));
    Expr *picked = lower_position(lw, "picked", zero, soft.length);
    int level = lower_level(lw);
    Expr *turn = lower_for_range(lw, "turn", zero, lower_let(lw, "most", most));
    lower_if(lw, expr_binary(cx, SCALAR_EQUAL, picked, turn));
    Expr *best = if_best_remains(&soft);
    lower_assign(lw, soft_cell(&soft, PICKED_POSITIONS, turn), expr_cast(cx, best, DTYPE_FLOAT32));
    lower_assign(lw, soft_cell(&soft, PICKED_SCORES, turn), soft_cell(&soft, CURRENT_SCORES, best));
    lower_increment(lw, picked);
    lower_scores_near(&soft, best);
    lower_close_to(lw, level);
    lower_store(lw, result, (Index){1, {zero}}, expr_cast(cx, picked, DTYPE_FLOAT32));
}

const Operator op_soft_suppression = {
    .name = "soft_suppression",
    .kind = KIND_ANCHOR,
    .attribute_size = sizeof(Size),
    .size_count = 1,
    .infer = infer_given,
    .fill = soft_suppression_fill,
    .access = access_repeated,
    .reads = suppression_reads,
};

SoftSelection build_soft_suppression(Graph *g, Candidates candidates, Node *sigma, Size length)
{
    enum { EXACT_IN_FLOAT = 1 << 24 };
    Context *cx = g->cx;
    candidates.boxes = build_unsqueeze(g, candidates.boxes, 0);
    candidates.scores = build_unsqueeze(g, build_unsqueeze(g, candidates.scores, 0), 0);
    Node **in = checked_inputs(g, candidates);
    Size boxes = in[SCORES]->type.dims[2];
    if (size_bound(boxes) > EXACT_IN_FLOAT)
        graph_fail(g, "it has too many boxes; the limit is %d", EXACT_IN_FLOAT);
    graph_require_at_most(g, 0, length, "the number of boxes to pick is negative");
    sigma = float_scalar(g, sigma);
    Node *zero = build_like(g, sigma, 0);
    in[RATE] = build_select(g, build_binary(g, SCALAR_LESS, zero, sigma),
                            build_divide(g, build_like(g, sigma, -0.5), sigma), zero);
    Size total = size_add(cx, size_affine(cx, length, 2, 1), boxes);
    Node *list = graph_add(g, (Node){.op = &op_soft_suppression,
                                     .type = TYPE(DTYPE_FLOAT32, total),
                                     .input_count = SCORE_THRESHOLD + 1,
                                     .in = in,
                                     .attributes = &length});
    Selection picks = selection_in(g, list, length);
    return (SoftSelection){build_cast(g, picks.items, DTYPE_INT32),
                           build_slice_axis(g, list, 0, size_add(cx, length, 1), 1, length),
                           build_cast(g, picks.count, DTYPE_INT32)};
}
