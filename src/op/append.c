#include "op/append.h"

#include "graph/leaf.h"
#include "graph/lower.h"
#include "op/view.h"

typedef struct {
    Size start;
    int axis, is_late;
} Append;

static const Append *append_of(const Node *node)
{
    return node->attributes;
}

static Type append_infer(Context *cx, const Node *node)
{
    (void)cx;
    return node->in[0]->type;
}

/* Where the last axis was made of two, such as the halves of a rotated key, this is the size of the
 * inner one. A single loop over both would divide its counter for every element. */
static Size inner_run(const Node *part)
{
    Size width = type_dim(part->type, -1);
    if (part->op == &op_transpose &&
        transpose_order(part).from[part->type.rank - 1] == part->type.rank - 1)
        part = part->in[0];
    if (part->op != &op_reshape || !part->in[0]->type.rank)
        return width;
    Size run = type_dim(part->in[0]->type, -1);
    return !size_varies(width) && !size_varies(run) && run > 1 && width % run == 0 ? run : width;
}

static Index for_each_element(Lowering *lw, const Node *part)
{
    int last = part->type.rank - 1;
    Size width = part->type.dims[last], run = inner_run(part);
    if (run == width)
        return lower_for_each(lw, part->type);
    Index at = lower_for_each(lw, type_with_dim(part->type, last, width / run));
    Expr *inner = lower_for(lw, "lane", run);
    return index_with(at, last, index_scale_add(lw->cx, at.at[last], run, inner));
}

static void write_part(Lowering *lw, const Node *part, const Buffer *result, Append place)
{
    int level = lower_level(lw), axis = place.axis;
    Index at = for_each_element(lw, part);
    lower_mark_independent(lw);
    Index to = index_with(at, axis, index_affine(lw->cx, at.at[axis], 1, place.start));
    lower_store(lw, result, to, lower_read(lw, part, at));
    lower_close_to(lw, level);
}

static void append_fill(Lowering *lw, const Node *node, const Buffer *result)
{
    if (lw->find_buffer(lw->owner, node->in[0]) != result)
        write_part(lw, node->in[0], result, (Append){0});
    write_part(lw, node->in[1], result, *append_of(node));
}

static void append_describe(Text *text, const Node *node)
{
    text_print(text, "axis=%d start=%s%s", append_of(node)->axis,
               size_text(text->cx, append_of(node)->start),
               append_of(node)->is_late ? " late" : "");
}

const Operator op_append = {
    .name = "append",
    .kind = KIND_MOVEMENT,
    .attribute_size = sizeof(Append),
    .size_count = 1,
    .infer = append_infer,
    .fill = append_fill,
    .access = access_once,
    .describe = append_describe,
};

static Node *add_append(Graph *g, Node *cache, Node *values, Append append)
{
    Node *in[] = {cache, values};
    return graph_add(g,
                     (Node){.op = &op_append, .input_count = 2, .in = in, .attributes = &append});
}

Node *build_append(Graph *g, Node *cache, Node *values, int axis, Size start)
{
    return add_append(g, cache, values, (Append){start, axis, false});
}

Node *build_late_append(Graph *g, Node *cache, Node *values, int axis, Size start)
{
    return add_append(g, cache, values, (Append){start, axis, true});
}

bool appends_late(const Node *node)
{
    return node->op == &op_append && append_of(node)->is_late;
}

bool appends_in_place(const Node *node)
{
    return node->op == &op_append && node->in[0]->op == &op_state;
}
