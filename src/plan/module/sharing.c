#include "plan/module/sharing.h"

#include "op/gather.h"
#include "op/product.h"
#include "plan/layer/layer.h"

/* What a kernel will make of a product in another entry, or NULL. */
static Match *match_elsewhere(const Sharing *sharing, Sharer product, Sharers sharers)
{
    Context *cx = sharing->graph->cx;
    const Kernel *kernel = kernel_for(sharing->options, product.node);
    if (!kernel)
        return NULL;
    Match *match = NEW(cx, Match);
    *match = (Match){cx,
                     sharing->options,
                     product.uses,
                     .kernel = kernel,
                     .anchor = product.node,
                     .sharers = sharers};
    match_take(match, product.node);
    kernel->match(match);
    return match;
}

/* NULL unless the reader is a matrix product whose packed weights a gather can read. */
static Packing *packing_of(const Sharing *sharing, Sharer reader, Sharers sharers)
{
    if (reader.node->op != &op_matmul)
        return NULL;
    bool is_here = reader.graph == sharing->graph;
    Match *match =
        is_here ? sharing->matches[reader.node->id] : match_elsewhere(sharing, reader, sharers);
    if (!match || !match->kernel->packing)
        return NULL;
    if (!match->packing)
        match->packing = match->kernel->packing(match);
    if (match->packing && !is_here)
        pack_for_other_entry(reader.graph, match);
    return match->packing;
}

/* Has a table that only gathers read come from the packed weights of a product with its twin. */
static void find_packed_copy(const Sharing *sharing, const Node *table)
{
    Twin twin = sharing->twins[table->id];
    Fused *fused = &sharing->fused[table->id];
    int rows = next_long_axis(table->type, 0), columns = next_long_axis(table->type, rows + 1);
    for (int side = 0; side < COUNT(twin.twins->readers); side++) {
        Sharers readers = twin.twins->readers[side];
        for (int i = 0; i < readers.count && !fused->packing; i++) {
            fused->packing = packing_of(sharing, readers.items[i], readers);
            fused->filter_axis =
                twin.is_transposed != readers.items[i].is_transposed ? rows : columns;
        }
    }
}

/* Whether twins are best stored as the transpose of the first. A reader that needs its own order
 * has it. Otherwise a gather does, since every entry can then agree with it. */
static bool is_best_transposed(const Sharing *sharing, const Twins *twins)
{
    for (int i = 0; i < twins->constants.count; i++)
        if (sharing->fused[twins->constants.items[i]->id].reading == READ_IN_ORDER)
            return sharing->twins[twins->constants.items[i]->id].is_transposed;
    for (int i = 0; i < twins->readers[0].count; i++)
        if (twins->readers[0].items[i].node->op == &op_gather)
            return twins->readers[0].items[i].is_transposed;
    return false;
}

static void share_transposes(const Sharing *sharing, const Twins *twins)
{
    bool is_transposed = is_best_transposed(sharing, twins);
    for (int i = 0; i < twins->constants.count; i++) {
        int id = twins->constants.items[i]->id;
        sharing->fused[id].is_transposed = sharing->fused[id].reading != READ_IN_ORDER &&
                                           sharing->twins[id].is_transposed != is_transposed;
    }
}

void share_twins(const Sharing *sharing)
{
    int count = sharing->graph->nodes.count;
    for (int id = 0; id < count; id++)
        if (sharing->twins[id].twins && sharing->fused[id].reading == READ_GATHERED)
            find_packed_copy(sharing, sharing->graph->nodes.items[id]);
    for (int id = 0; sharing->options->target->transposes_constants && id < count; id++) {
        const Twins *twins = sharing->twins[id].twins;
        if (twins && twins->first->id == id)
            share_transposes(sharing, twins);
    }
}
