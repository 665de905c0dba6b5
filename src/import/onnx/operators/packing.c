/* Pack and Unpack. Small codes are the digits of groups, and the groups lie end to end in a stream
 * of bits, lowest first, which is cut into words. */
#include "base/integer.h"
#include "import/onnx/translation.h"
#include "op/agree.h"
#include "op/gather.h"
#include "op/join.h"

enum { MAX_DIGITS = 63, MAX_RADIX = 256 };

typedef struct {
    int axis;
    int64_t radix, digits, bits;    /* a group has this many digits, in this many bits */
    int64_t powers[MAX_DIGITS + 1]; /* of the radix */
    DType working;                  /* holds a group, and a word */
} Grouping;

static Grouping read_grouping(Call *call, int rank)
{
    Grouping grouping = {attribute_axis(call, "axis", -1, rank), .digits = 1, .bits = 1,
                         .powers = {1}};
    if (attribute_given(call, "bits")) {
        grouping.radix = INT64_C(1) << smaller(attribute_count(call, "bits", 0), 32);
    } else {
        grouping.radix = attribute_count(call, "radix", 0);
        grouping.digits = attribute_count(call, "group_size", 0);
    }
    if (grouping.radix < 2 || grouping.radix > MAX_RADIX)
        graph_fail(call->g, "a code should have from 1 to 8 bits, or a radix from 2 to 256");
    for (int i = 0; i < grouping.digits; i++) {
        if (grouping.powers[i] > INT64_MAX / grouping.radix)
            graph_fail(call->g, "a group of codes should fit in an int64");
        grouping.powers[i + 1] = grouping.powers[i] * grouping.radix;
    }
    while ((grouping.powers[grouping.digits] - 1) >> grouping.bits)
        grouping.bits++;
    grouping.working = grouping.bits > 32 ? DTYPE_UINT64 : DTYPE_UINT32;
    return grouping;
}

static int64_t word_bits(const Call *call, DType dtype)
{
    if (dtype != DTYPE_UINT8 && dtype != DTYPE_UINT32)
        graph_fail(call->g, "packed words should be uint8 or uint32, not %s", dtype_name(dtype));
    return 8 * (int64_t)dtype_size(dtype);
}

static Node *with_zeros_after(Graph *g, Node *x, int axis, Size count)
{
    Padding padding = {0};
    padding.after[axis] = count;
    return build_pad(g, x, padding, build_like(g, x, 0));
}

/* The stream of bits in items of `from` bits, as `count` items of `to` bits. Past the end of the
 * stream, its last item repeats. */
static Node *recut(Graph *g, Node *x, const Grouping *grouping, int64_t from, int64_t to,
                   Size count)
{
    DType dtype = grouping->working;
    Node *start = build_with(g, SCALAR_MULTIPLY,
                             build_cast(g, build_iota(g, 1, 0, count), DTYPE_INT64), (double)to);
    Node *first = build_with(g, SCALAR_DIVIDE, start, (double)from);
    Node *skipped = build_cast(g, build_with(g, SCALAR_REMAINDER, start, (double)from), dtype);
    skipped = build_along_axis(g, skipped, x->type.rank, grouping->axis);
    int64_t most_skipped = from % to == 0 ? from - to : to % from == 0 ? 0 : from - 1;
    Node *result = NULL;
    for (int64_t i = 0; i * from < most_skipped + to; i++) {
        Node *item = build_take(g, x, build_with(g, SCALAR_ADD, first, (double)i), grouping->axis);
        item = build_cast(g, item, dtype);
        Node *rise = build_subtract(g, build_integer(g, dtype, i * from), skipped);
        result =
            i ? build_binary(g, SCALAR_OR, result, build_binary(g, SCALAR_SHIFT_LEFT, item, rise))
              : build_binary(g, SCALAR_SHIFT_RIGHT, item, skipped);
    }
    return build_binary(g, SCALAR_AND, result, build_integer(g, dtype, INT64_MAX >> (63 - to)));
}

static Size words_for(Context *cx, const Grouping *grouping, Size codes, int64_t bits)
{
    Size groups = size_divide_up(cx, codes, grouping->digits);
    return size_divide_up(cx, size_multiply(cx, groups, grouping->bits), bits);
}

static Node *pack(Call *call)
{
    Graph *g = call->g;
    Node *x = call_ranked(call, 0, 1, MAX_RANK);
    Grouping grouping = read_grouping(call, x->type.rank);
    DType dtype = attribute_dtype(call, "output_type", DTYPE_UINT8);
    int64_t bits = word_bits(call, dtype);
    Size length = x->type.dims[grouping.axis];
    /* One more group, of zeros, fills the last word. */
    Size count = size_add(g->cx, size_divide_up(g->cx, length, grouping.digits), 1);
    x = with_zeros_after(g, x, grouping.axis, 2 * grouping.digits - 1);
    Node *groups = build_integer(g, grouping.working, 0);
    for (int i = 0; i < grouping.digits; i++) {
        Node *digit = build_slice_axis(g, x, grouping.axis, i, grouping.digits, count);
        digit = build_cast(g, digit, grouping.working);
        groups = build_add(
            g, groups,
            build_multiply(g, digit, build_integer(g, grouping.working, grouping.powers[i])));
    }
    Size words = words_for(g->cx, &grouping, length, bits);
    return build_cast(g, recut(g, groups, &grouping, grouping.bits, bits, words), dtype);
}

static Node *unpack(Call *call)
{
    Graph *g = call->g;
    Node *x = call_ranked(call, 0, 1, MAX_RANK);
    Grouping grouping = read_grouping(call, x->type.rank);
    int64_t bits = word_bits(call, x->type.dtype);
    Size length = call_known_size(call, 1, "the count");
    graph_require_at_most(g, 0, length, "the count is negative");
    graph_require_equal(g, words_for(g->cx, &grouping, length, bits), x->type.dims[grouping.axis],
                        "the count does not fit the number of words");
    x = recut(g, x, &grouping, bits, grouping.bits, size_divide_up(g->cx, length, grouping.digits));
    if (grouping.digits > 1) {
        Node *place = build_iota(g, 1, 0, length);
        Node *powers = build_array(g, TYPE(DTYPE_INT64, grouping.digits), grouping.powers);
        powers = build_take(g, build_cast(g, powers, grouping.working),
                            build_with(g, SCALAR_REMAINDER, place, (double)grouping.digits), 0);
        x = build_take(g, x, build_with(g, SCALAR_DIVIDE, place, (double)grouping.digits),
                       grouping.axis);
        x = build_divide(g, x, build_along_axis(g, powers, x->type.rank, grouping.axis));
        x = build_with(g, SCALAR_REMAINDER, x, (double)grouping.radix);
    }
    return build_cast(g, x, DTYPE_UINT8);
}

const Translation onnx_packing[] = {
    {"Pack", pack, .inputs = 1, .any_size = true},
    {"Unpack", unpack, .inputs = 2, .any_size = true},
    {0},
};
