/* The values that a Loop hands from trip to trip. Exporters list weights, counters and lists of
 * results among them, and none of those need be carried. */
#ifndef INGOT_IMPORT_ONNX_OPERATORS_LOOP_VALUES_H
#define INGOT_IMPORT_ONNX_OPERATORS_LOOP_VALUES_H

#include "import/control.h"
#include "import/onnx/translation.h"

typedef struct LoopValue LoopValue;

typedef struct {
    Import *import;
    Graph *g;
    LoopValue *items;
    int count;
    Node *trips_made; /* carried, where a condition decides what the counters come to */
} LoopValues;

LoopValues loop_values_begin(Call *call, const Onnx__Graph *body);

/* Each attempt at the loop calls these in order, the first before the loop begins. */
void loop_values_prepare(LoopValues *values);
/* Adds what the body reads for each to `inputs`. */
void loop_values_begin_trip(LoopValues *values, Loop *loop, Values *inputs);
/* Whether the body's `results` show that some value must be kept in another way. */
bool loop_values_revise(LoopValues *values, Node *const *results);
/* Whether some value is stacked. */
bool loop_values_collect(const LoopValues *values);
/* Whether some value needs more room. */
bool loop_values_widen(LoopValues *values, int64_t most_trips);

/* For the last attempt: before the loop ends, and after. */
void loop_values_end_trip(LoopValues *values, Loop *loop, bool has_condition);
Values loop_values_final(const LoopValues *values, Loop *loop, Size trips);

#endif
