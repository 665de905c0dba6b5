/* A sequence exists only while a model is imported. It is a list of parts, and each part is one
 * tensor or a bundle of them. A position that is known picks its tensor at no cost; only one that
 * a run decides makes the parts into one bundle. */
#ifndef INGOT_IMPORT_ONNX_SEQUENCE_H
#define INGOT_IMPORT_ONNX_SEQUENCE_H

#include "import/onnx/bundle.h"

typedef struct {
    Node *single; /* or NULL */
    Bundle bundle;
} Part;

Size part_places(const Part *part);
BundleShape part_shape(const Part *part);

/* Tells a loop whether its body did anything but append to a sequence. */
typedef struct Watch {
    struct Watch *outer;
    bool is_read;
} Watch;

/* A zeroed one is empty. No function changes the items of its argument. */
typedef struct {
    const Part **parts; /* shared with the sequences that it was appended to */
    int count, capacity;
    Watch *watch; /* only appending hands it on */
} Sequence;

Sequence sequence_with_part(Context *cx, Sequence sequence, const Part *part);
Sequence sequence_with_tensor(Context *cx, Sequence sequence, Node *tensor);
Sequence sequence_with_bundle(Context *cx, Sequence sequence, Bundle bundle);
/* Its parts from this one on, which no loop watches. */
Sequence sequence_tail(Sequence sequence, int first);
void sequence_note_read(Sequence sequence);

/* Its items if they are certain in number and shape; then no run is needed to list them. Or -1. */
int64_t sequence_plain_length(Sequence sequence);
bool sequence_has_bundles(Sequence sequence);
/* With the gaps. */
Size sequence_places(Context *cx, Sequence sequence);
void sequence_widen_shape(Graph *g, BundleShape *shape, Sequence sequence, const Scope *scope);
Bundle sequence_bundled(Graph *g, Sequence sequence, BundleShape shape);

/* Positions are integer scalars, which count from the end if negative. They are checked. */

Size sequence_length(Import *import, Sequence sequence);
Node *sequence_item(Import *import, Sequence sequence, Node *position);
Sequence sequence_inserted(Import *import, Sequence sequence, Node *tensor, Node *position);
Sequence sequence_erased(Import *import, Sequence sequence, Node *position);
Node *sequence_concatenated(Import *import, Sequence sequence, int64_t axis, bool is_new_axis);

#endif
