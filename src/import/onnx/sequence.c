#include "import/onnx/sequence.h"

#include "graph/fold.h"
#include "op/checked.h"
#include "op/gather.h"
#include "op/join.h"
#include "op/map.h"
#include "op/view.h"

/* The first to append to a sequence takes the free room after its parts. Others copy them. */
Sequence sequence_with_part(Context *cx, Sequence sequence, const Part *part)
{
    if (sequence.count >= sequence.capacity || sequence.parts[sequence.count]) {
        sequence.capacity = 2 * sequence.count + 1;
        const Part **parts = NEW_ARRAY(cx, const Part *, sequence.capacity);
        for (int i = 0; i < sequence.count; i++)
            parts[i] = sequence.parts[i];
        sequence.parts = parts;
    }
    sequence.parts[sequence.count++] = part;
    return sequence;
}

Sequence sequence_with_tensor(Context *cx, Sequence sequence, Node *tensor)
{
    return sequence_with_part(cx, sequence, duplicate(cx, &(Part){.single = tensor}, sizeof(Part)));
}

Sequence sequence_with_bundle(Context *cx, Sequence sequence, Bundle bundle)
{
    return sequence_with_part(cx, sequence, duplicate(cx, &(Part){.bundle = bundle}, sizeof(Part)));
}

Sequence sequence_tail(Sequence sequence, int first)
{
    if (first == sequence.count)
        return (Sequence){0};
    return (Sequence){sequence.parts + first, sequence.count - first, .capacity = 0};
}

void sequence_note_read(Sequence sequence)
{
    for (Watch *watch = sequence.watch; watch; watch = watch->outer)
        watch->is_read = true;
}

/* Parts */

Size part_places(const Part *part)
{
    return part->single ? 1 : bundle_places(&part->bundle);
}

BundleShape part_shape(const Part *part)
{
    return part->single ? (BundleShape){true, .item = part->single->type}
                        : bundle_shape(&part->bundle);
}

static Bundle part_bundle(Graph *g, const Part *part)
{
    return part->single ? bundle_of_rows(build_unsqueeze(g, part->single, 0)) : part->bundle;
}

/* Whether it has the same number of items in every run. */
static bool is_counted(const Part *part)
{
    return !size_varies(part_places(part)) && !part_shape(part).has_gaps;
}

int64_t sequence_plain_length(Sequence sequence)
{
    int64_t length = 0;
    for (int i = 0; i < sequence.count; i++) {
        if (!is_counted(sequence.parts[i]) || part_shape(sequence.parts[i]).padded)
            return -1;
        length += part_places(sequence.parts[i]);
    }
    return length;
}

bool sequence_has_bundles(Sequence sequence)
{
    for (int i = 0; i < sequence.count; i++)
        if (!sequence.parts[i]->single)
            return true;
    return false;
}

Size sequence_places(Context *cx, Sequence sequence)
{
    Size places = 0;
    for (int i = 0; i < sequence.count; i++)
        places = size_add(cx, places, part_places(sequence.parts[i]));
    return places;
}

void sequence_widen_shape(Graph *g, BundleShape *shape, Sequence sequence, const Scope *scope)
{
    for (int i = 0; i < sequence.count; i++)
        bundle_shape_widen(g, shape, part_shape(sequence.parts[i]), scope);
}

Bundle sequence_bundled(Graph *g, Sequence sequence, BundleShape shape)
{
    Bundle *bundles = NEW_ARRAY(g->cx, Bundle, sequence.count);
    for (int i = 0; i < sequence.count; i++)
        bundles[i] = part_bundle(g, sequence.parts[i]);
    return bundle_join(g, bundles, sequence.count, shape);
}

static BundleShape own_shape(Graph *g, Sequence sequence)
{
    BundleShape shape = {0};
    sequence_widen_shape(g, &shape, sequence, g->open_scope);
    return shape;
}

static Bundle whole_bundle(Graph *g, Sequence sequence)
{
    return sequence_bundled(g, sequence, own_shape(g, sequence));
}

Size sequence_length(Import *import, Sequence sequence)
{
    Graph *g = import_graph(import);
    sequence_note_read(sequence);
    if (sequence_plain_length(sequence) >= 0)
        return sequence_plain_length(sequence);
    /* The same flags as other operators come to, so that all learn one size. */
    Bundle whole = whole_bundle(g, sequence);
    return whole.columns[BUNDLE_PRESENT] ? bundle_filled_places(import, &whole)->type.dims[0]
                                         : bundle_places(&whole);
}

/* Positions */

typedef struct {
    int part;
    int64_t place;
} Spot;

/* Finds an item by counting from one end, unless a part of uncertain length is in the way. */
static bool find_spot(Sequence sequence, int64_t position, Spot *spot)
{
    bool from_end = position < 0;
    int64_t left = from_end ? -(position + 1) : position;
    for (int i = 0; i < sequence.count; i++) {
        int index = from_end ? sequence.count - 1 - i : i;
        if (!is_counted(sequence.parts[index]))
            return false;
        int64_t places = part_places(sequence.parts[index]);
        if (left < places) {
            *spot = (Spot){index, from_end ? places - 1 - left : left};
            return true;
        }
        left -= places;
    }
    return false;
}

static bool is_known(Graph *g, const Node *position, int64_t *value)
{
    if (dtype_is_float(position->type.dtype))
        graph_fail(g, "a position must be an integer");
    const Tensor *known = fold_deeply(g, position, NULL);
    *value = known ? tensor_integer(known, 0) : 0;
    return known;
}

static void require_items(Graph *g, Size length)
{
    graph_require_at_most(g, 1, length, "the sequence is empty");
}

/* From 0 to `last`. */
static Node *checked_position(Graph *g, Node *position, Size length, Size last)
{
    position = build_cast(g, position, DTYPE_INT64);
    Node *from_end = build_with_size(g, SCALAR_ADD, position, length);
    position = build_select(g, build_with(g, SCALAR_LESS, position, 0), from_end, position);
    return build_cast(g, build_checked(g, position, (Range){0, last}, CHECKED_POSITION),
                      DTYPE_INT32);
}

Node *sequence_item(Import *import, Sequence sequence, Node *position)
{
    Graph *g = import_graph(import);
    sequence_note_read(sequence);
    int64_t known;
    Spot spot;
    if (is_known(g, position, &known) && find_spot(sequence, known, &spot)) {
        const Part *part = sequence.parts[spot.part];
        return part->single
                   ? part->single
                   : bundle_item(import, part->bundle, build_integer(g, DTYPE_INT32, spot.place));
    }
    Size length = sequence_length(import, sequence);
    if (length == 0)
        require_items(g, length);
    Bundle whole = whole_bundle(g, sequence);
    Range allowed = {size_subtract(g->cx, 0, length), size_subtract(g->cx, length, 1)};
    Node *place = build_checked(g, position, allowed, CHECKED_POSITION);
    if (whole.columns[BUNDLE_PRESENT])
        place = build_take(g, bundle_filled_places(import, &whole), place, 0);
    return bundle_item(import, whole, place);
}

/* Changes */

static Sequence with_some_of(Graph *g, Sequence sequence, const Part *part, int64_t first,
                             int64_t end)
{
    if (first == end)
        return sequence;
    if (part->single)
        return sequence_with_part(g->cx, sequence, part);
    return sequence_with_bundle(g->cx, sequence, bundle_slice(g, part->bundle, first, end - first));
}

/* Puts `tensor` before the item at a spot, or without one, erases that item. */
static Sequence spliced(Graph *g, Sequence sequence, Spot spot, Node *tensor)
{
    Sequence result = {sequence.parts, spot.part, .capacity = 0};
    const Part *part = sequence.parts[spot.part];
    result = with_some_of(g, result, part, 0, spot.place);
    if (tensor)
        result = sequence_with_tensor(g->cx, result, tensor);
    result = with_some_of(g, result, part, spot.place + !tensor, part_places(part));
    for (int i = spot.part + 1; i < sequence.count; i++)
        result = sequence_with_part(g->cx, result, sequence.parts[i]);
    return result;
}

static Sequence rearranged(Import *import, Sequence sequence, Node *sources)
{
    Graph *g = import_graph(import);
    Bundle whole = bundle_without_gaps(import, whole_bundle(g, sequence));
    return sequence_with_bundle(g->cx, (Sequence){0}, bundle_take(g, whole, sources));
}

Sequence sequence_inserted(Import *import, Sequence sequence, Node *tensor, Node *position)
{
    Graph *g = import_graph(import);
    sequence_note_read(sequence);
    int64_t known;
    Spot spot;
    if (is_known(g, position, &known) && find_spot(sequence, known, &spot))
        return spliced(g, sequence, spot, tensor);
    Size length = sequence_length(import, sequence);
    Sequence longer = sequence_with_tensor(g->cx, sequence_tail(sequence, 0), tensor);
    if (sizes_of(position) ? sizes_of(position)[0] == length
                           : constant_equals(position, (double)length))
        return longer;
    position = checked_position(g, position, length, length);
    Node *at = build_iota(g, 1, 0, size_add(g->cx, length, 1));
    Node *is_after = build_cast(g, build_binary(g, SCALAR_LESS, position, at), DTYPE_INT32);
    Node *sources =
        build_select(g, build_binary(g, SCALAR_EQUAL, at, position),
                     build_size(g, DTYPE_INT32, length), build_subtract(g, at, is_after));
    return rearranged(import, longer, sources);
}

Sequence sequence_erased(Import *import, Sequence sequence, Node *position)
{
    Graph *g = import_graph(import);
    sequence_note_read(sequence);
    int64_t known;
    Spot spot;
    if (is_known(g, position, &known) && find_spot(sequence, known, &spot))
        return spliced(g, sequence, spot, NULL);
    Size length = sequence_length(import, sequence), last = size_subtract(g->cx, length, 1);
    require_items(g, length);
    position = checked_position(g, position, length, last);
    Node *at = build_iota(g, 1, 0, size_maximum(g->cx, last, 0));
    Node *is_after = build_cast(g, build_binary(g, SCALAR_LESS_EQUAL, position, at), DTYPE_INT32);
    return rearranged(import, sequence, build_add(g, at, is_after));
}

/* Joining */

Node *sequence_concatenated(Import *import, Sequence sequence, int64_t axis, bool is_new_axis)
{
    Graph *g = import_graph(import);
    require_items(g, sequence_length(import, sequence));
    int along = checked_axis(g, axis, part_shape(sequence.parts[0]).item.rank + is_new_axis);
    for (int i = 0; i < sequence.count; i++)
        if (part_shape(sequence.parts[i]).padded || part_shape(sequence.parts[i]).has_gaps)
            return bundle_concatenated(import, whole_bundle(g, sequence), along, is_new_axis);
    Node **joined = NEW_ARRAY(g->cx, Node *, sequence.count);
    for (int i = 0; i < sequence.count; i++) {
        const Part *part = sequence.parts[i];
        (void)checked_axis(g, along, part_shape(part).item.rank + is_new_axis);
        joined[i] = !part->single ? bundle_concatenated(import, part->bundle, along, is_new_axis)
                    : is_new_axis ? build_unsqueeze(g, part->single, along)
                                  : part->single;
    }
    return build_concat(g, joined, sequence.count, along);
}
