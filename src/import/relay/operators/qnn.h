/* What the quantised operators share: scales and zero points, and TVM's way to change them. */
#ifndef INGOT_IMPORT_RELAY_OPERATORS_QNN_H
#define INGOT_IMPORT_RELAY_OPERATORS_QNN_H

#include "import/relay/call.h"

/* real = scale * (stored - zero) */
typedef struct {
    Node *scale, *zero;
} Meaning;

typedef struct {
    bool ties_away; /* rather than upward */
    DType arithmetic;
} Rounding;

/* Operand `position`, of `dtype`, made to broadcast to `x`. It has one element, or, unless `axis`
 * is negative, one for each place along that axis. */
Node *qnn_spread(const RelayCall *call, int position, DType dtype, Type x, int axis);

/* The scale at `position` and the zero point after it, which may vary along the axis that the
 * attribute `axis_name` gives. */
Meaning qnn_meaning_at(const RelayCall *call, int position, Type x, const char *axis_name);

/* Remembers what the values of `x` mean, in case it is one of the model's inputs or outputs. */
void qnn_note(const RelayCall *call, const Node *x, const Node *scale, const Node *zero);
/* The same, and returns `x`. */
Node *qnn_noted(const RelayCall *call, Node *x, Meaning meaning);

/* Whether `zero` is an int32 constant whose values `dtype` can hold. */
bool qnn_holds(DType dtype, const Node *zero);

/* As build_clamp and build_cast, but part of the requantisation if `x` is one, so that a kernel can
 * finish with it. */
Node *qnn_clamp(Graph *g, Node *x, double low, double high);
Node *qnn_cast(Graph *g, Node *x, DType dtype);
Node *qnn_saturated(Graph *g, Node *x, DType dtype);

/* `x op zero`, in the type of `x`. */
Node *qnn_shifted(Graph *g, ScalarOp op, Node *x, Node *zero);

/* These give int32, without saturation. */
Node *qnn_centred(Graph *g, Node *x, Meaning meaning);
Node *qnn_times_real(Graph *g, Node *x, double ratio);
Node *qnn_requantized(const RelayCall *call, Node *x, Meaning from, Meaning to, Rounding rounding);

#endif
