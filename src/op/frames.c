#include "op/frames.h"

#include <inttypes.h>

#include "graph/lower.h"
#include "op/gather.h"
#include "op/gradient.h"
#include "op/map.h"
#include "op/view.h"

enum { BATCH, FRAME, SAMPLE, CHANNEL, RANK };

static int64_t step_of(const Node *node)
{
    return *(const int64_t *)node->attributes;
}

static Expr *frames_element(Lowering *lw, const Node *node, Index at)
{
    Expr *sample = index_scale_add(lw->cx, at.at[FRAME], step_of(node), at.at[SAMPLE]);
    return lower_read(lw, node->in[0], (Index){3, {at.at[BATCH], sample, at.at[CHANNEL]}});
}

static Node *frames_gradient(Backward *backward, Node *node, Node *upstream, int input)
{
    Graph *g = backward->g;
    Node **at = indices_all(g, node->type);
    Node *start = build_with(g, SCALAR_MULTIPLY, at[FRAME], (double)step_of(node));
    Node *indices[] = {at[BATCH], build_add(g, start, at[SAMPLE]), at[CHANNEL]};
    Node *zeros = build_broadcast(g, build_no_gradient(g), node->in[input]->type);
    return build_scatter(g, zeros, indices, upstream, SCALAR_ADD);
}

static void frames_describe(Text *text, const Node *node)
{
    text_print(text, "step=%" PRId64, step_of(node));
}

const Operator op_frames = {
    .name = "frames",
    .kind = KIND_MOVEMENT,
    .attribute_size = sizeof(int64_t),
    .infer = infer_given,
    .element = frames_element,
    .access = access_repeated,
    .gradient = frames_gradient,
    .describe = frames_describe,
};

Node *build_frames(Graph *g, Node *signal, Size length, int64_t step)
{
    Context *cx = g->cx;
    const Size *dims = signal->type.dims;
    graph_require_at_most(g, length, dims[1], "the signal is shorter than one frame");
    Size frames = size_add(cx, size_divide_down(cx, size_subtract(cx, dims[1], length), step), 1);
    return graph_add(g, (Node){.op = &op_frames,
                               .type = TYPE(signal->type.dtype, dims[0], frames, length, dims[2]),
                               .input_count = 1,
                               .in = &signal,
                               .attributes = &step});
}
