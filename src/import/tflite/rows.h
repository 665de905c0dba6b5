/* Writing rows at a position that is known only at run time. The converter spells the outputs of a
 * recurrent layer as concat(all[:i], row, all[i + 1:]): the data decides the shapes of the two
 * slices, but not that of the whole. */
#ifndef INGOT_IMPORT_TFLITE_ROWS_H
#define INGOT_IMPORT_TFLITE_ROWS_H

#include "import/tflite/step.h"
#include "op/gather.h"

/* The rows of `whole` before `edge`, or those from it on. */
struct OpenSlice {
    Node *whole, *edge;
    bool is_head;
};

typedef struct {
    const Node *whole, *position;
    Node *rows;
} RowWrite;

/* An element of a vector of integers, as the node that it was put together from. */
Node *rows_element(Graph *g, Node *vector, int position);

/* What a SLICE takes, or NULL if it is not of either open form. */
const OpenSlice *rows_open_slice(const Step *slice);
/* The result of a SLICE whose shape the data decides. It is in slice.c. */
Node *slice_of_data(const Step *slice);
/* The result of a CONCATENATION along axis 0, or NULL if it does not rejoin open slices. */
Node *rows_rejoin(const Step *concatenation);

/* `whole` with `block` written at `starts`, which has an entry for each axis. */
Node *rows_write_block(const Step *step, Node *whole, Node *block, Node *const *starts,
                       Overhang overhang);
/* How rows_write_block made this node, if it wrote whole rows; else NULL. */
const RowWrite *rows_written(const Translation *translation, const Node *result);

#endif
