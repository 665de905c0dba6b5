/* Einsum, as one batched matrix product for each operand after the first. */
#include <string.h>

#include "import/onnx/translation.h"
#include "op/agree.h"
#include "op/gather.h"
#include "op/product.h"
#include "op/reduce.h"

/* The axes of an ellipsis take the first labels, counted from its end; then come A-Z and a-z. */
enum { FIRST_LETTER = MAX_RANK, LETTERS = 26, LABEL_COUNT = FIRST_LETTER + 2 * LETTERS };

typedef uint64_t LabelSet;

typedef struct {
    int rank;
    int of[MAX_RANK];
} Labels;

typedef struct {
    Node *value;
    Labels labels;
} Operand;

static LabelSet only(int label)
{
    return UINT64_C(1) << label;
}

static LabelSet set_of(Labels labels)
{
    LabelSet set = 0;
    for (int axis = 0; axis < labels.rank; axis++)
        set |= only(labels.of[axis]);
    return set;
}

static int axis_of(Labels labels, int label)
{
    int axis = 0;
    while (axis < labels.rank && labels.of[axis] != label)
        axis++;
    return axis;
}

static void add_label(Graph *g, Labels *labels, int label)
{
    if (labels->rank == MAX_RANK)
        graph_fail(g, "the equation needs more than %d axes, which is the limit", MAX_RANK);
    labels->of[labels->rank++] = label;
}

static void add_labels(Graph *g, Labels *labels, Labels from, LabelSet wanted)
{
    for (int axis = 0; axis < from.rank; axis++)
        if (wanted & only(from.of[axis]))
            add_label(g, labels, from.of[axis]);
}

/* Parsing */

static int letter_label(char letter)
{
    if (letter >= 'A' && letter <= 'Z')
        return FIRST_LETTER + letter - 'A';
    return letter >= 'a' && letter <= 'z' ? FIRST_LETTER + LETTERS + letter - 'a' : -1;
}

/* Reads one term, in which an ellipsis stands for `spread` axes. */
static Labels read_term(Graph *g, const char **text, int spread)
{
    Labels labels = {0};
    for (;; ++*text) {
        if (strncmp(*text, "...", 3) == 0) {
            for (int i = 0; i < spread; i++)
                add_label(g, &labels, FIRST_LETTER - spread + i);
            *text += 2;
        } else if (letter_label(**text) >= 0) {
            add_label(g, &labels, letter_label(**text));
        } else if (**text != ' ') {
            return labels;
        }
    }
}

static _Noreturn void refuse_equation(Call *call)
{
    graph_fail(call->g, "the equation '%s' does not fit its inputs",
               printable(call->cx, attribute_text(call, "equation", "")));
}

/* Labels the operands, and returns the labels of the result. */
static Labels read_equation(Call *call, Operand *operands)
{
    Graph *g = call->g;
    const char *text = attribute_text(call, "equation", "");
    int uses[LABEL_COUNT] = {0}, spread = 0;
    for (int i = 0; i < call->input_count; i++) {
        if (i && *text++ != ',')
            refuse_equation(call);
        Node *value = call_input(call, i);
        const char *ahead = text;
        int unnamed = value->type.rank - read_term(g, &ahead, 0).rank;
        operands[i] = (Operand){value, read_term(g, &text, unnamed)};
        if (operands[i].labels.rank != value->type.rank)
            refuse_equation(call);
        spread = unnamed > spread ? unnamed : spread;
        for (int axis = 0; axis < value->type.rank; axis++)
            uses[operands[i].labels.of[axis]]++;
    }
    Labels result = {0};
    if (strncmp(text, "->", 2) == 0) {
        text += 2;
        result = read_term(g, &text, spread);
    } else {
        for (int label = 0; label < LABEL_COUNT; label++)
            if (uses[label] == 1 || (uses[label] && label < FIRST_LETTER))
                add_label(g, &result, label);
    }
    for (int axis = 0; axis < result.rank; axis++)
        if (!uses[result.of[axis]] || axis_of(result, result.of[axis]) != axis)
            refuse_equation(call);
    if (*text)
        refuse_equation(call);
    return result;
}

/* Evaluation */

/* A label that an operand repeats takes a diagonal. */
static Operand without_repeats(Graph *g, Operand x)
{
    Labels distinct = {0};
    for (int axis = 0; axis < x.labels.rank; axis++)
        if (axis_of(x.labels, x.labels.of[axis]) == axis)
            add_label(g, &distinct, x.labels.of[axis]);
    if (distinct.rank == x.labels.rank)
        return x;
    Node *indices[MAX_RANK];
    for (int axis = 0; axis < x.labels.rank; axis++)
        indices[axis] = build_iota(g, distinct.rank, axis_of(distinct, x.labels.of[axis]),
                                   x.value->type.dims[axis]);
    return (Operand){build_gather(g, x.value, indices), distinct};
}

static Operand summed_to(Graph *g, Operand x, LabelSet kept)
{
    AxisSet axes = 0;
    for (int axis = 0; axis < x.labels.rank; axis++)
        axes |= (AxisSet) !(kept & only(x.labels.of[axis])) << axis;
    Operand sum = {.value = build_squeeze(g, build_reduce(g, x.value, SCALAR_ADD, axes), axes)};
    add_labels(g, &sum.labels, x.labels, kept);
    return sum;
}

static Node *arranged(Graph *g, Operand x, Labels labels)
{
    AxisOrder order = {{0}};
    for (int axis = 0; axis < labels.rank; axis++)
        order.from[axis] = axis_of(x.labels, labels.of[axis]);
    return build_transpose(g, x.value, order);
}

/* `x` as [batch, rows, columns], with its axes in the order of `labels` and broadcast to `sizes`.
 */
static Node *as_matrices(Graph *g, Operand x, Labels labels, const Size *sizes, LabelSet batch,
                         LabelSet rows)
{
    Type full = {.dtype = x.value->type.dtype, .rank = labels.rank};
    for (int axis = 0; axis < labels.rank; axis++)
        full.dims[axis] = sizes[labels.of[axis]];
    Node *value = build_broadcast(g, arranged(g, x, labels), full);
    int first_row = __builtin_popcountll(batch), first_column = __builtin_popcountll(batch | rows);
    return build_reshape(g, value,
                         TYPE(full.dtype, type_extent(g->cx, full, 0, first_row),
                              type_extent(g->cx, full, first_row, first_column),
                              type_extent(g->cx, full, first_column, full.rank)));
}

static void note_sizes(Graph *g, Size *sizes, Operand x)
{
    for (int axis = 0; axis < x.labels.rank; axis++)
        sizes[x.labels.of[axis]] =
            broadcast_size(g, sizes[x.labels.of[axis]], x.value->type.dims[axis]);
}

/* The product of two operands, summed over the labels that are not `needed` afterwards. */
static Operand contract(Graph *g, Operand a, Operand b, LabelSet needed)
{
    a = summed_to(g, a, needed | set_of(b.labels));
    b = summed_to(g, b, needed | set_of(a.labels));
    Size sizes[LABEL_COUNT];
    for (int label = 0; label < LABEL_COUNT; label++)
        sizes[label] = 1;
    note_sizes(g, sizes, a);
    note_sizes(g, sizes, b);
    LabelSet shared = set_of(a.labels) & set_of(b.labels), batch = shared & needed;
    LabelSet rows = set_of(a.labels) & ~shared, inner = shared & ~needed;

    Labels right = {0};
    add_labels(g, &right, a.labels, batch);
    Labels result = right;
    add_labels(g, &result, a.labels, rows);
    Labels left = result;
    add_labels(g, &left, a.labels, inner);
    add_labels(g, &right, a.labels, inner);
    add_labels(g, &right, b.labels, ~shared);
    add_labels(g, &result, b.labels, ~shared);

    Node *x = as_matrices(g, a, left, sizes, batch, rows);
    Node *product = build_matmul(g, x, as_matrices(g, b, right, sizes, batch, inner), 0);
    Type shape = {.rank = result.rank};
    for (int axis = 0; axis < result.rank; axis++)
        shape.dims[axis] = sizes[result.of[axis]];
    return (Operand){build_reshape(g, build_cast(g, product, x->type.dtype), shape), result};
}

static Node *einsum(Call *call)
{
    Graph *g = call->g;
    int count = call->input_count;
    attribute_require(call, "equation");
    Operand *operands = NEW_ARRAY(call->cx, Operand, count);
    Labels result = read_equation(call, operands);
    LabelSet *needed_after = NEW_ARRAY(call->cx, LabelSet, count), needed = set_of(result);
    for (int i = count - 1; i >= 0; i--) {
        needed_after[i] = needed;
        needed |= set_of(operands[i].labels);
    }
    Operand total = without_repeats(g, operands[0]);
    for (int i = 1; i < count; i++)
        total = contract(g, total, without_repeats(g, operands[i]), needed_after[i]);
    return arranged(g, summed_to(g, total, set_of(result)), result);
}

const Translation onnx_einsum[] = {
    {"Einsum", einsum, .inputs = ANY_COUNT, .any_size = true, .widens = true},
    {0},
};
