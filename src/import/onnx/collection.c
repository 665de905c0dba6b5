#include "import/onnx/collection.h"

#include "op/view.h"

Collection collection_stack(Graph *g, Loop *loop, Sequence appended)
{
    Collection collection = {0};
    if (!appended.count)
        return collection;
    const Scope *outside = g->open_scope->parent;
    BundleShape shape = {0};
    sequence_widen_shape(g, &shape, appended, outside);
    Size places = sequence_places(g->cx, appended);
    bool trips_differ = !size_is_known_in(g, places, outside);
    shape.has_gaps |= trips_differ;
    collection.each = sequence_bundled(g, appended, shape);
    if (trips_differ)
        collection.each = bundle_padded(g, collection.each, size_bound(places));
    for (int i = 0; i < BUNDLE_COLUMNS; i++)
        if (collection.each.columns[i])
            collection.stacks[i] =
                loop_stack(loop, build_along_axis(g, collection.each.columns[i], 1, 0));
    return collection;
}

Sequence collection_finish(Graph *g, Loop *loop, const Collection *collection, Sequence before)
{
    Bundle all = {0};
    for (int i = 0; i < BUNDLE_COLUMNS; i++) {
        const Node *each = collection->each.columns[i];
        if (!each)
            continue;
        Node *stacked = loop_stacked(loop, collection->stacks[i]);
        Size places = size_multiply(g->cx, stacked->type.dims[0], each->type.dims[0]);
        all.columns[i] = build_reshape(g, stacked, type_with_dim(each->type, 0, places));
    }
    return all.columns[BUNDLE_ITEMS] ? sequence_with_bundle(g->cx, before, all) : before;
}
