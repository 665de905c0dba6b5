#include "op/attention.h"

#include <math.h>

#include "op/agree.h"
#include "op/map.h"
#include "op/normalize.h"
#include "op/product.h"
#include "op/reduce.h"
#include "op/view.h"

const Attention *attention_of(const Node *node)
{
    return node->attributes;
}

int64_t attention_sharers(const Node *node)
{
    Size heads = node->in[ATTENTION_QUERY]->type.dims[1];
    Size groups = node->in[ATTENTION_KEY]->type.dims[1];
    return heads == groups ? 1 : heads / groups;
}

/* The rows of the heads that share go through one product. */
Node *build_grouped_product(Graph *g, Node *x, Node *shared)
{
    Type type = x->type;
    Size groups = shared->type.dims[1];
    shared = build_same_size(g, shared, 0, type.dims[0]);
    if (groups == 0 || type.dims[1] % groups || shared->type.dims[0] != type.dims[0])
        graph_fail(g, "the batch and heads of %s do not fit those of %s", type_text(g->cx, type),
                   type_text(g->cx, shared->type));
    Size rows = size_multiply(g->cx, type.dims[1] / groups, type.dims[2]);
    Type grouped = TYPE(type.dtype, type.dims[0], groups, rows, type.dims[3]);
    Node *product = build_matmul(g, build_reshape(g, x, grouped), shared, 0);
    return build_reshape(g, product, type_with_dim(type, 3, shared->type.dims[3]));
}

static Type attention_infer(Context *cx, const Node *node)
{
    (void)cx;
    return type_with_dim(node->in[ATTENTION_QUERY]->type, 3,
                         node->in[ATTENTION_VALUE]->type.dims[3]);
}

static Node *masked(Graph *g, Node *scores, Masking masking, Node *mask)
{
    if (masking.kind == ATTENTION_ADDS)
        return build_add(g, scores, mask);
    if (masking.kind == ATTENTION_ENDS || masking.kind == ATTENTION_STARTS)
        mask = build_binary(g, masking.shift ? SCALAR_LESS_EQUAL : SCALAR_LESS,
                            build_iota(g, 4, 3, scores->type.dims[3]), mask);
    Node *fill = build_like(g, scores, masking.fill);
    bool keeps = masking.kind == ATTENTION_KEEPS || masking.kind == ATTENTION_ENDS;
    return keeps ? build_select(g, mask, scores, fill) : build_select(g, mask, fill, scores);
}

static Node *attention_decompose(Graph *g, const Node *node, Node *const *in)
{
    const Attention *attention = attention_of(node);
    Node *keys = build_move_axis(g, in[ATTENTION_KEY], 2, 3);
    Node *scores = build_grouped_product(g, in[ATTENTION_QUERY], keys);
    scores = build_with(g, SCALAR_MULTIPLY, scores, attention->scale);
    if (attention->cap != 0)
        scores =
            build_with(g, SCALAR_MULTIPLY, build_unary(g, SCALAR_TANH, scores), attention->cap);
    for (int i = 0; i < attention->mask_count; i++)
        scores = masked(g, scores, attention->masks[i], in[ATTENTION_FIRST_MASK + i]);
    Node *shares = build_softmax(g, scores, 3);
    if (attention->zeroes != ATTENTION_ZEROES_NONE) {
        Node *best = build_reduce(g, scores, SCALAR_MAXIMUM, 1U << 3);
        Node *is_zeroed = attention->zeroes == ATTENTION_ZEROES_NAN
                              ? build_binary(g, SCALAR_NOT_EQUAL, shares, shares)
                              : build_with(g, SCALAR_EQUAL, best, -INFINITY);
        shares = build_select(g, is_zeroed, build_like(g, shares, 0), shares);
    }
    return build_grouped_product(g, shares, in[ATTENTION_VALUE]);
}

static int64_t attention_macs(const Node *node)
{
    return (type_count(node->in[ATTENTION_QUERY]->type) + type_count(node->type)) *
           size_bound(node->in[ATTENTION_KEY]->type.dims[2]);
}

static void attention_describe(Text *text, const Node *node)
{
    static const char *const kinds[] = {
        [ATTENTION_ADDS] = "adds", [ATTENTION_KEEPS] = "keeps",   [ATTENTION_HIDES] = "hides",
        [ATTENTION_ENDS] = "ends", [ATTENTION_STARTS] = "starts",
    };
    static const char *const zeroes[] = {"", " zeroes=hidden", " zeroes=nan"};
    const Attention *attention = attention_of(node);
    text_print(text, "scale=%g%s", attention->scale, zeroes[attention->zeroes]);
    if (attention->cap != 0)
        text_print(text, " cap=%g", attention->cap);
    for (int i = 0; i < attention->mask_count; i++)
        text_print(text, " %s", kinds[attention->masks[i].kind]);
}

const Operator op_attention = {
    .name = "attention",
    .kind = KIND_COMPOSITE,
    .attribute_size = sizeof(Attention),
    .infer = attention_infer,
    .decompose = attention_decompose,
    .access = access_repeated,
    .macs = attention_macs,
    .describe = attention_describe,
};

Node *build_attention(Graph *g, Node *const *in, const Attention *attention)
{
    return graph_add(g, (Node){.op = &op_attention,
                               .input_count = ATTENTION_FIRST_MASK + attention->mask_count,
                               .in = in,
                               .attributes = attention});
}
