/* What each trip of a loop appends to a sequence, kept with the loop's stacked results. The
 * sequence itself is then neither carried nor copied. */
#ifndef INGOT_IMPORT_ONNX_COLLECTION_H
#define INGOT_IMPORT_ONNX_COLLECTION_H

#include "import/onnx/sequence.h"
#include "op/loop.h"

typedef struct {
    Bundle each; /* what one trip appends; it has no items if that is nothing */
    int stacks[BUNDLE_COLUMNS];
} Collection;

/* Before the loop ends. */
Collection collection_stack(Graph *g, Loop *loop, Sequence appended);
/* After it has: `before` and what all trips appended. */
Sequence collection_finish(Graph *g, Loop *loop, const Collection *collection, Sequence before);

#endif
