/* Several runs of one build, whose inputs may differ in shape. */
#ifndef INGOT_API_RUNS_H
#define INGOT_API_RUNS_H

#include "api/handle.h"

/* Those that the handle was given. */
Runs runs_given(Context *cx, const Ingot *ingot);
/* What the importer is told. With several runs that is only the range of each size, because code
 * that relied on one run's values would be wrong for the others. */
GivenInputs runs_outline(Context *cx, Runs runs);
/* With `scaled`, floats for a quantised input are converted by its scale. */
RunRequest runs_request(Context *cx, const Plan *plan, Runs runs, bool scaled);

#endif
