/* The steps that the actions which execute a model share. */
#ifndef INGOT_API_RUN_H
#define INGOT_API_RUN_H

#include "api/handle.h"

/* For each of the plan's inputs, the one given for it. Refuses if any has none. */
const GivenInput **run_match_inputs(Context *cx, const Plan *plan, GivenInputs inputs);
/* The elements of `given`, in the type of the slot. */
const void *run_input_data(Context *cx, const Slot *slot, const GivenInput *given);
/* The same, but floats for a quantised slot are converted by its scale. */
const void *run_input_scaled(Context *cx, const Slot *slot, const GivenInput *given);

/* Makes these the results: each run's tensors for the plan's outputs, and the measurements. */
void run_publish(Context *cx, Ingot *ingot, const Compiled *compiled, Tensor *tensors, int runs,
                 const Measurements *measured);

/* Compiles this model, makes these runs, and publishes the results. */
void run_model(Context *cx, Ingot *ingot, const Model *model, Runs runs);
/* Runs what came of `request`, and returns each run's tensors for its plan's outputs. The handle's
 * results stay as they are. */
Tensor *run_apart(Context *cx, const Compiled *compiled, const CompileRequest *request, Runs runs);

#endif
