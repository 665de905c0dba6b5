/* Rules of pass_unfold that live apart from it. */
#ifndef INGOT_PASS_UNFOLD_H
#define INGOT_PASS_UNFOLD_H

#include "graph/graph.h"

/* Turns a 3-D convolution into ones whose windows are flat. */
Rule flatten_window;
/* As split_into_phases, even if the weights must then be rearranged in each run. */
Rule split_any_into_phases;
Rule view_before_centring, correction_as_centring;

#endif
