/* What the converters of TFLite Micro's Signal operators share. Each accessor refuses the model if
 * it lacks what is asked for. */
#ifndef INGOT_IMPORT_TFLITE_SIGNAL_H
#define INGOT_IMPORT_TFLITE_SIGNAL_H

#include "import/tflite/custom.h"

/* An input with this element type, at least one axis, and no empty one. */
Node *signal_input(const Step *step, int position, DType dtype);
/* The same, with one axis. */
Node *signal_vector(const Step *step, int position, DType dtype);
/* Joins all axes but the last into one. */
Node *signal_rows(Graph *g, Node *x);

#define SIGNAL(name, convert, remark)                                                          \
    {                                                                                          \
        "Signal" name, convert, .is_custom = true, .notes = "custom, from TFLite Micro" remark \
    }

#endif
