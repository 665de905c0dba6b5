#include "import/onnx/bundle.h"

#include "base/integer.h"
#include "graph/scope.h"
#include "import/operand_sizes.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/map.h"
#include "op/reduce.h"
#include "op/shapes.h"
#include "op/view.h"

Bundle bundle_of_rows(Node *rows)
{
    return (Bundle){{[BUNDLE_ITEMS] = rows}};
}

Size bundle_places(const Bundle *bundle)
{
    return bundle->columns[BUNDLE_ITEMS]->type.dims[0];
}

/* Shapes */

BundleShape bundle_shape(const Bundle *bundle)
{
    BundleShape shape = {true, type_without_axis(bundle->columns[BUNDLE_ITEMS]->type, 0),
                         .has_gaps = bundle->columns[BUNDLE_PRESENT] != NULL};
    for (int axis = 0; axis < shape.item.rank; axis++)
        shape.padded |= bundle->columns[BUNDLE_SIZES + axis] ? 1U << axis : 0;
    return shape;
}

bool size_is_known_in(Graph *g, Size size, const Scope *scope)
{
    Symbols symbols = {0};
    size_add_symbols(g->cx, size, &symbols);
    for (int i = 0; i < symbols.count; i++) {
        const Node *learner = graph_learner(g, symbols.items[i]);
        if (learner && !scope_encloses(learner->scope, scope))
            return false;
    }
    return true;
}

void bundle_shape_widen(Graph *g, BundleShape *shape, BundleShape other, const Scope *scope)
{
    if (!other.is_known)
        return;
    if (!shape->is_known)
        *shape = other;
    if (shape->item.dtype != other.item.dtype || shape->item.rank != other.item.rank)
        graph_fail(g,
                   "a sequence holds %s and %s, and a run decides which is where\n"
                   "  help: give its items one element type and one number of axes",
                   type_text(g->cx, shape->item), type_text(g->cx, other.item));
    shape->padded |= other.padded;
    shape->has_gaps |= other.has_gaps;
    for (int axis = 0; axis < other.item.rank; axis++) {
        Size *size = &shape->item.dims[axis];
        if (*size == other.item.dims[axis] && size_is_known_in(g, *size, scope))
            continue;
        *size = larger(size_bound(*size), size_bound(other.item.dims[axis]));
        shape->padded |= 1U << axis;
    }
}

/* Building */

static Bundle in_shape(Graph *g, Bundle bundle, BundleShape shape)
{
    Node **columns = bundle.columns, *items = columns[BUNDLE_ITEMS];
    Type list = TYPE(DTYPE_INT32, bundle_places(&bundle));
    Padding padding = {0};
    for (int axis = 0; axis < shape.item.rank; axis++) {
        Size size = items->type.dims[1 + axis];
        padding.after[1 + axis] = size_subtract(g->cx, shape.item.dims[axis], size);
        if (shape.padded >> axis & 1 && !columns[BUNDLE_SIZES + axis])
            columns[BUNDLE_SIZES + axis] =
                build_broadcast(g, build_size(g, DTYPE_INT32, size), list);
    }
    columns[BUNDLE_ITEMS] = build_pad(g, items, padding, build_like(g, items, 0));
    if (shape.has_gaps && !columns[BUNDLE_PRESENT])
        columns[BUNDLE_PRESENT] = build_broadcast(g, build_integer(g, DTYPE_BOOL, true), list);
    return bundle;
}

Bundle bundle_empty(Graph *g, BundleShape shape)
{
    Size dims[1 + MAX_RANK] = {0};
    for (int axis = 0; axis < shape.item.rank; axis++)
        dims[1 + axis] = shape.item.dims[axis];
    Type type = type_checked(g->cx, g->origin, shape.item.dtype, 1 + shape.item.rank, dims);
    return in_shape(g, bundle_of_rows(build_zeros(g, type)), shape);
}

Bundle bundle_join(Graph *g, const Bundle *bundles, int count, BundleShape shape)
{
    if (count == 0)
        return bundle_empty(g, shape);
    Bundle *fitted = NEW_ARRAY(g->cx, Bundle, count), joined = {0};
    for (int i = 0; i < count; i++)
        fitted[i] = in_shape(g, bundles[i], shape);
    Node **parts = NEW_ARRAY(g->cx, Node *, count);
    for (int column = 0; column < BUNDLE_COLUMNS; column++) {
        for (int i = 0; i < count; i++)
            parts[i] = fitted[i].columns[column];
        joined.columns[column] = parts[0] ? build_concat(g, parts, count, 0) : NULL;
    }
    return joined;
}

Bundle bundle_padded(Graph *g, Bundle bundle, int64_t places)
{
    Padding padding = {.after = {size_subtract(g->cx, places, bundle_places(&bundle))}};
    for (Node **column = bundle.columns; column < bundle.columns + BUNDLE_COLUMNS; column++)
        if (*column)
            *column = build_pad(g, *column, padding, build_like(g, *column, 0));
    return bundle;
}

Bundle bundle_slice(Graph *g, Bundle bundle, Size start, Size count)
{
    for (Node **column = bundle.columns; column < bundle.columns + BUNDLE_COLUMNS; column++)
        if (*column)
            *column = build_slice_axis(g, *column, 0, start, 1, count);
    return bundle;
}

Bundle bundle_take(Graph *g, Bundle bundle, Node *places)
{
    for (Node **column = bundle.columns; column < bundle.columns + BUNDLE_COLUMNS; column++)
        if (*column)
            *column = build_take(g, *column, places, 0);
    return bundle;
}

/* Reading */

Node *bundle_filled_places(Import *import, const Bundle *bundle)
{
    Selection filled = build_true_positions(import_graph(import), bundle->columns[BUNDLE_PRESENT]);
    return import_selected(import, filled, "a sequence's length");
}

Bundle bundle_without_gaps(Import *import, Bundle bundle)
{
    if (!bundle.columns[BUNDLE_PRESENT])
        return bundle;
    Node *places = bundle_filled_places(import, &bundle);
    bundle.columns[BUNDLE_PRESENT] = NULL;
    return bundle_take(import_graph(import), bundle, places);
}

static Size item_size(Import *import, Node *scalar, Size padded)
{
    return import_count(import, scalar, 0, padded, "the size of a sequence's item");
}

/* A slice, where it can be one, needs no copy. */
Node *bundle_row(Graph *g, Node *column, Node *place)
{
    if (!constant_of(place) || size_varies(column->type.dims[0]))
        return build_take(g, column, place, 0);
    int64_t row = tensor_integer(constant_of(place), 0);
    row += row < 0 ? column->type.dims[0] : 0;
    return build_squeeze(g, build_slice_axis(g, column, 0, row, 1, 1), 1);
}

Node *bundle_item(Import *import, Bundle bundle, Node *place)
{
    Graph *g = import_graph(import);
    Node *item = bundle_row(g, bundle.columns[BUNDLE_ITEMS], place);
    for (int axis = 0; axis < item->type.rank; axis++) {
        Node *sizes = bundle.columns[BUNDLE_SIZES + axis];
        if (sizes)
            item = build_slice_axis(
                g, item, axis, 0, 1,
                item_size(import, bundle_row(g, sizes, place), item->type.dims[axis]));
    }
    return item;
}

/* Cuts the padding from an axis along which all items must be equally long. */
static Node *evenly_cut(Import *import, Node *items, int axis, Node *sizes)
{
    Graph *g = import_graph(import);
    Size padded = items->type.dims[1 + axis];
    Size longest = item_size(import, build_reduce(g, sizes, SCALAR_MAXIMUM, 1), padded);
    Size shortest = item_size(import, build_reduce(g, sizes, SCALAR_MINIMUM, 1), padded);
    graph_require_equal(g, shortest, longest,
                        format(g->cx, "the items to join differ in size along axis %d", axis));
    return build_slice_axis(g, items, 1 + axis, 0, 1, longest);
}

/* Drops the padding between items that lie side by side. Each had `padded` elements. */
static Node *closed_up(Import *import, Node *joined, int axis, Node *sizes, Size padded)
{
    Graph *g = import_graph(import);
    Node *is_inside =
        build_binary(g, SCALAR_LESS, build_iota(g, 2, 1, padded), build_unsqueeze(g, sizes, 1));
    Selection inside = build_true_positions(g, is_inside);
    return build_take(g, joined, import_selected(import, inside, "the joined length"), axis);
}

Node *bundle_concatenated(Import *import, Bundle bundle, int axis, bool is_new_axis)
{
    Graph *g = import_graph(import);
    bundle = bundle_without_gaps(import, bundle);
    Node *items = bundle.columns[BUNDLE_ITEMS], **sizes = bundle.columns + BUNDLE_SIZES;
    for (int other = 0; other < items->type.rank - 1; other++)
        if (sizes[other] && (is_new_axis || other != axis))
            items = evenly_cut(import, items, other, sizes[other]);
    items = build_move_axis(g, items, 0, axis);
    if (is_new_axis)
        return items;
    Size each = items->type.dims[axis + 1],
         all = size_multiply(g->cx, bundle_places(&bundle), each);
    items = build_reshape(g, items, type_with_dim(type_without_axis(items->type, axis), axis, all));
    return sizes[axis] ? closed_up(import, items, axis, sizes[axis], each) : items;
}
