#include "op/suppression.h"

#include "op/agree.h"
#include "op/bounds.h"
#include "op/gather.h"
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

/* Unlike SCALAR_MAXIMUM, this is one instruction. It gives `b` if either is NaN. */
static Expr *plain_extreme(Context *cx, Expr *a, Expr *b, bool greatest)
{
    return expr_select(cx, expr_binary(cx, SCALAR_LESS, greatest ? b : a, greatest ? a : b), a, b);
}

static Expr *area_of(Lowering *lw, Box box)
{
    Context *cx = lw->cx;
    Expr *sides[2];
    for (int i = 0; i < 2; i++) {
        sides[i] = lower_let(lw, "side", expr_binary(cx, SCALAR_SUBTRACT, box.high[i], box.low[i]));
        sides[i] = plain_extreme(cx, real(cx, 0), sides[i], true);
    }
    return lower_let(lw, "area", expr_binary(cx, SCALAR_MULTIPLY, sides[0], sides[1]));
}

/* Intersection over union. */
static Expr *overlap_of(Lowering *lw, Box a, Box b)
{
    Context *cx = lw->cx;
    Box both;
    for (int i = 0; i < 2; i++) {
        both.low[i] = lower_let(lw, "low", plain_extreme(cx, a.low[i], b.low[i], true));
        both.high[i] = lower_let(lw, "high", plain_extreme(cx, a.high[i], b.high[i], false));
    }
    Expr *shared = area_of(lw, both);
    Expr *overlap = lower_variable(lw, "overlap", real(cx, 0));
    int level = lower_level(lw);
    lower_if(lw, expr_binary(cx, SCALAR_LESS, real(cx, 0), shared));
    Expr *area = area_of(lw, a), *areas = expr_binary(cx, SCALAR_ADD, area, area_of(lw, b));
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

/* The plain form. Its result holds the count, and then the picks. */

typedef struct {
    Size most;       /* picks for one class */
    int64_t as_soft; /* it drops boxes and repeats them as the soft form does */
    int64_t fills_up;
} Suppression;

/* One class of one image, while its boxes are picked. */
typedef struct {
    Lowering *lw;
    const Node *node;
    Index scores;
    const Buffer *kept; /* the picked boxes, with each coordinate in a row of its own */
    Expr *count;        /* of those */
    bool as_soft;
} Class;

static Expr *kept_cell(const Class *class, int coordinate, Expr *pick)
{
    Context *cx = class->lw->cx;
    return expr_load(cx, class->kept, (Index){2, {index_literal(cx, coordinate), pick}});
}

/* An item is the greater for a higher score, and then for an earlier box: it counts those from the
 * end. Applied twice, this gives the box again. */
static Expr *from_end(const Class *class, Expr *box)
{
    return index_affine(class->lw->cx, box, -1,
                        size_subtract(class->lw->cx, class->node->in[SCORES]->type.dims[2], 1));
}

static Expr *score_of(const Class *class, Expr *box)
{
    Index at = index_with(class->scores, 2, box);
    return lower_let(class->lw, "score", lower_read(class->lw, class->node->in[SCORES], at));
}

static Expr *box_in(const Class *class, Expr *item)
{
    Size boxes = class->node->in[SCORES]->type.dims[2];
    Expr *box = from_end(class, heap_item_position(class->lw, item, boxes));
    return lower_position(class->lw, "box", box, boxes);
}

/* For items that hold no score. */
static Expr *scores_higher(const Heap *heap, Expr *a, Expr *b)
{
    Context *cx = heap->lw->cx;
    Expr *first = score_of(heap->owner, box_in(heap->owner, a));
    Expr *second = score_of(heap->owner, box_in(heap->owner, b));
    return expr_select(cx, expr_binary(cx, SCALAR_EQUAL, first, second),
                       expr_binary(cx, SCALAR_LESS, b, a),
                       expr_binary(cx, SCALAR_LESS, second, first));
}

static Heap heap_for(const Class *class)
{
    Lowering *lw = class->lw;
    Type scores = class->node->in[SCORES]->type;
    bool ranks = heap_can_rank(lw, scores.dtype);
    Type room = TYPE(ranks ? DTYPE_INT64 : DTYPE_INT32, scores.dims[2]);
    Index start = {1, {index_literal(lw->cx, 0)}};
    return (Heap){lw, lower_scratch(lw, "heap", room), start, ranks ? NULL : scores_higher,
                  .owner = class};
}

static void gather_candidates(Heap *heap, const Class *class)
{
    Lowering *lw = heap->lw;
    const Node *node = class->node, *scores = node->in[SCORES];
    int level = lower_level(lw);
    heap_begin(heap);
    Expr *least = node->input_count > SCORE_THRESHOLD
                      ? read_scalar(lw, node, SCORE_THRESHOLD, "least_score")
                      : NULL;
    Expr *box = lower_for(lw, "box", scores->type.dims[2]);
    Expr *score = score_of(class, box), *item = from_end(class, box);
    if (least)
        lower_if(lw, expr_binary(lw->cx, SCALAR_LESS, least, score));
    heap_add(heap, heap->is_above ? item : heap_ranked_item(lw, score, false, item));
    lower_close_to(lw, level);
    heap_arrange(heap);
}

static Expr *drops(const Class *class, Expr *threshold, Box a, Box b)
{
    return expr_binary(class->lw->cx, class->as_soft ? SCALAR_LESS_EQUAL : SCALAR_LESS, threshold,
                       overlap_of(class->lw, a, b));
}

/* Whether no pick overlaps the box too much. Picks are met in blocks, without a branch inside one,
 * so that vectors can do the work. */
static Expr *is_clear(const Class *class, Expr *threshold, Box own)
{
    enum { BLOCK = 64 };
    Lowering *lw = class->lw;
    Context *cx = lw->cx;
    Expr *hits = lower_variable(lw, "hits", real(cx, 0));
    Expr *clear = expr_binary(cx, SCALAR_EQUAL, hits, real(cx, 0));
    int level = lower_level(lw);
    Expr *blocks = index_divide(cx, index_affine(cx, class->count, 1, BLOCK - 1), BLOCK);
    Expr *block = lower_for_range(lw, "block", index_literal(cx, 0), blocks);
    lower_if(lw, clear);
    Expr *end =
        expr_binary(cx, SCALAR_MINIMUM, index_affine(cx, block, BLOCK, BLOCK), class->count);
    Expr *pick = lower_for_range(lw, "pick", index_affine(cx, block, BLOCK, 0),
                                 lower_let(lw, "block_end", end));
    Box other;
    for (int i = 0; i < 2; i++) {
        other.low[i] = lower_let(lw, "low", kept_cell(class, i, pick));
        other.high[i] = lower_let(lw, "high", kept_cell(class, 2 + i, pick));
    }
    Expr *hit = expr_select(cx, drops(class, threshold, own, other), real(cx, 1), real(cx, 0));
    lower_accumulate(lw, level, SCALAR_ADD, hits, hit);
    lower_close_to(lw, level);
    return clear;
}

static void keep(const Class *class, Box box)
{
    for (int i = 0; i < 2; i++) {
        lower_assign(class->lw, kept_cell(class, i, class->count), box.low[i]);
        lower_assign(class->lw, kept_cell(class, 2 + i, class->count), box.high[i]);
    }
    lower_increment(class->lw, class->count);
}

/* `picked` counts over all classes. */
static void pick_from_class(const Heap *heap, Class *class, const Buffer *result, Expr *picked)
{
    Lowering *lw = heap->lw;
    Context *cx = lw->cx;
    const Node *node = class->node;
    Type scores = node->in[SCORES]->type;
    Size most = class->kept->type.dims[1];
    class->count = lower_position(lw, "count", index_literal(cx, 0), most);
    Expr *candidates = lower_position(lw, "candidates", heap->count, scores.dims[2]);
    Expr *limit = read_scalar(lw, node, LIMIT, "limit");
    Expr *threshold = read_scalar(lw, node, OVERLAP_THRESHOLD, "most_overlap");
    lower_for_range(lw, "turn", index_literal(cx, 0), candidates);
    lower_if(lw, expr_binary(cx, SCALAR_LESS, class->count, limit));
    Expr *box = box_in(class, heap_take(heap));
    Box own = read_box(lw, node, class->scores.at[0], box);
    lower_if(lw, is_clear(class, threshold, own));
    if (class->as_soft) {
        /* A pick stays a candidate, so one that does not drop itself takes all further turns. */
        Expr *once = expr_with(cx, SCALAR_ADD, class->count, 1);
        Expr *end = expr_select(cx, drops(class, threshold, own, own), once, limit);
        Expr *start = lower_position(lw, "start", class->count, most);
        lower_for_range(lw, "repeat", start, lower_position(lw, "stop", end, most));
    }
    keep(class, own);
    lower_increment(lw, picked);
    lower_store(lw, result, (Index){1, {picked}},
                index_flatten(cx, index_with(class->scores, 2, box), layout_dense(cx, scores)));
}

static void suppression_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    Type scores = node->in[SCORES]->type;
    const Suppression *suppression = node->attributes;
    Index start = {1, {index_literal(lw->cx, 0)}};
    Expr *picked = lower_position(lw, "picked", start.at[0], node->type.dims[0]);
    Class class = {lw, node,
                   .kept = lower_scratch(lw, "kept", TYPE(DTYPE_FLOAT32, 4, suppression->most)),
                   .as_soft = suppression->as_soft};
    Heap heap = heap_for(&class);
    int level = lower_level(lw);
    if (suppression->fills_up) {
        lower_store(lw, result, lower_for_each(lw, node->type), index_literal(lw->cx, 0));
        lower_close_to(lw, level);
    }
    class.scores = lower_for_each(lw, type_with_dim(scores, 2, 1));
    gather_candidates(&heap, &class);
    pick_from_class(&heap, &class, result, picked);
    lower_close_to(lw, level);
    lower_store(lw, result, start, picked);
}

/* A box is read when its turn comes in a class, and most never have one. */
static Access suppression_access(const Node *node, int input)
{
    return input == BOXES && node->in[SCORES]->type.dims[1] == 1 ? ACCESS_ONCE : ACCESS_REPEATED;
}

const Operator op_suppression = {
    .name = "suppression",
    .kind = KIND_ANCHOR,
    .attribute_size = sizeof(Suppression),
    .size_count = 1,
    .infer = infer_given,
    .fill = suppression_fill,
    .access = suppression_access,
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

static Selection add_suppression(Graph *g, Node **in, Suppression suppression)
{
    Context *cx = g->cx;
    Size capacity = size_multiply(cx, type_extent(cx, in[SCORES]->type, 0, 2), suppression.most);
    if (capacity == 0)
        return selection_in(g, build_filled(g, TYPE(DTYPE_INT32, 1), (Value){.integer = 0}), 0);
    Node *list = graph_add(g, (Node){.op = &op_suppression,
                                     .type = TYPE(DTYPE_INT32, size_add(cx, capacity, 1)),
                                     .input_count = SCORE_THRESHOLD + (in[SCORE_THRESHOLD] != NULL),
                                     .in = in,
                                     .attributes = &suppression});
    return selection_in(g, list, capacity);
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
    return add_suppression(g, in, (Suppression){.most = each, .fills_up = candidates.fills_up});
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
    Expr *scaled = expr_binary(cx, SCALAR_MULTIPLY, score, expr_apply(cx, SCALAR_EXP, &exponent));
    Expr *is_dropped = expr_binary(cx, SCALAR_LESS_EQUAL, threshold, overlap);
    lower_assign(lw, score, expr_select(cx, is_dropped, soft->floor, scaled));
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

/* Without scaling, scores keep their order, so the plain form can do it and need not meet every
 * box. */
static SoftSelection unscaled_suppression(Graph *g, Node **in, Size length)
{
    in[LIMIT] = build_size(g, DTYPE_INT32, length);
    Selection picks =
        add_suppression(g, in, (Suppression){length, .as_soft = true, .fills_up = true});
    Node *is_picked = build_binary(g, SCALAR_LESS, build_iota(g, 1, 0, length), picks.count);
    Node *scores = build_along_axis(g, in[SCORES], 1, 0);
    Node *zero = build_like(g, scores, 0);
    /* A gather needs something to read, even if nothing is picked. */
    Padding spare = {.after = {size_range(g->cx, scores->type.dims[0]).low < 1}};
    scores = build_take(g, build_pad(g, scores, spare, zero), picks.items, 0);
    return (SoftSelection){picks.items, build_select(g, is_picked, scores, zero), picks.count};
}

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
    if (constant_equals(sigma, 0))
        return unscaled_suppression(g, in, length);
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
