/* Finds SiLU and the forms of GELU after a kernel, however an exporter has spelled them. */
#ifndef INGOT_TARGET_C_KERNELS_GATE_H
#define INGOT_TARGET_C_KERNELS_GATE_H

#include "plan/layer/kernel.h"
#include "shapes/finish.h"

/* Takes the nodes that multiply the result so far by its gate. The kind is GATE_NONE if none do. */
GateShape match_gate(Match *match);
void layer_gate(LayerBuilder *layer, const GateShape *shape, GateShape gate);

#endif
