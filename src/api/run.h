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

/* Makes these the results: a tensor for each of the plan's outputs, and the measurements. */
void run_publish(Context *cx, Ingot *ingot, const Compiled *compiled, Tensor *tensors,
                 const Measurements *measured);

/* Compiles this model, runs it once on these inputs, and publishes the results. */
void run_model(Context *cx, Ingot *ingot, const Model *model, GivenInputs inputs);
/* Runs what came of `request` once, and returns a tensor for each of its plan's outputs. The
 * handle's results stay as they are. */
Tensor *run_apart(Context *cx, const Compiled *compiled, const CompileRequest *request,
                  GivenInputs inputs);

#endif
