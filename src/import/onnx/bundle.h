/* Several tensors of one rank, held along the first axis of one. This is how the items of a
 * sequence are kept where only a run knows their number, or which of them it needs.
 *
 * Items that differ in shape are padded, and their sizes listed beside them. Items that a run may
 * leave out keep their place, with a flag. So a bundle has one shape whichever side of a branch
 * made it, and in every trip of a loop. */
#ifndef INGOT_IMPORT_ONNX_BUNDLE_H
#define INGOT_IMPORT_ONNX_BUNDLE_H

#include "import/import.h"

/* Each column has a row for each place. */
enum {
    BUNDLE_ITEMS,
    BUNDLE_PRESENT, /* bool; NULL if every place has an item */
    BUNDLE_SIZES,   /* int32, one for each axis of the items; NULL where none is padded */
    BUNDLE_COLUMNS = BUNDLE_SIZES + MAX_RANK
};

typedef struct {
    Node *columns[BUNDLE_COLUMNS];
} Bundle;

/* What bundles must share to be joined. */
typedef struct {
    bool is_known; /* not before the first bundle is seen */
    Type item;     /* with its padding */
    AxisSet padded;
    bool has_gaps;
} BundleShape;

Bundle bundle_of_rows(Node *rows);
Size bundle_places(const Bundle *bundle);
BundleShape bundle_shape(const Bundle *bundle);

/* Whether a size is known in `scope`, rather than only in a loop or a branch inside it. */
bool size_is_known_in(Graph *g, Size size, const Scope *scope);
/* Makes `shape` hold the items of `other` too, with sizes that are known in `scope`. */
void bundle_shape_widen(Graph *g, BundleShape *shape, BundleShape other, const Scope *scope);

Bundle bundle_empty(Graph *g, BundleShape shape);
/* The items of all, in a shape that was widened for each. */
Bundle bundle_join(Graph *g, const Bundle *bundles, int count, BundleShape shape);
/* Adds gaps at the end of one that may have gaps. */
Bundle bundle_padded(Graph *g, Bundle bundle, int64_t places);
Bundle bundle_slice(Graph *g, Bundle bundle, Size start, Size count);
Bundle bundle_take(Graph *g, Bundle bundle, Node *places);

/* The places that have an item, in one that may have gaps. A run learns their number. */
Node *bundle_filled_places(Import *import, const Bundle *bundle);
Bundle bundle_without_gaps(Import *import, Bundle bundle);
Node *bundle_row(Graph *g, Node *column, Node *place);
/* The item at a place, an integer scalar that is in range, without its padding. */
Node *bundle_item(Import *import, Bundle bundle, Node *place);
/* The items side by side along one of their axes, or along a new one. */
Node *bundle_concatenated(Import *import, Bundle bundle, int axis, bool is_new_axis);

#endif
