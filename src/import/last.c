#include "import/last.h"

#include "graph/varying.h"
#include "import/dimensions.h"
#include "import/state_pairs.h"
#include "op/view.h"

bool last_names_output(const GivenLast *given, const char *name, const char *alias)
{
    return dimension_matches(given->output, name) ||
           (alias && dimension_matches(given->output, alias));
}

static _Noreturn void refuse(Context *cx, const GivenLast *given, const char *fault,
                             const char *remedy)
{
    fail(cx, STATUS_BAD_USAGE, "%s: error: --last '%s' %s\n  help: %s", printable(cx, cx->subject),
         printable(cx, given->output), fault, remedy);
}

static void keep_last(Graph *g, const GivenLast *given, Port *output)
{
    Context *cx = g->cx;
    Type type = output->node->type;
    int axis = given->axis < 0 ? given->axis + type.rank : given->axis;
    if (axis < 0 || axis >= type.rank || size_bound(type.dims[axis]) == 0)
        refuse(
            cx, given,
            format(cx, "finds no positions along axis %d of %s", given->axis, type_text(cx, type)),
            "name the axis of the positions, as in --last logits=0");
    g->origin = output->node->origin;
    graph_require_at_most(
        g, 1, type.dims[axis],
        format(cx, "the output '%s' has no last position", printable(cx, output->name)));
    output->node =
        build_slice_axis(g, output->node, axis, size_subtract(cx, type.dims[axis], 1), 1, 1);
}

void keep_last_positions(Graph *g, const ImportRequest *request)
{
    for (int i = 0; i < request->lasts.count; i++) {
        const GivenLast *given = &request->lasts.items[i];
        bool names_any = false;
        for (int j = 0; j < g->outputs.count; j++) {
            Port *output = &g->outputs.items[j];
            if (!last_names_output(given, output->name, output->alias))
                continue;
            keep_last(g, given, output);
            names_any = true;
        }
        if (!names_any)
            refuse(g->cx, given, "names no output", ports_listing(g->cx, "outputs", g->outputs));
    }
}
