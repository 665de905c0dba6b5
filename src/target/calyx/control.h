/* A layer's static schedule: pipelines in sequence, and loops around those that cannot be one. */
#ifndef INGOT_TARGET_CALYX_CONTROL_H
#define INGOT_TARGET_CALYX_CONTROL_H

#include "target/calyx/pipeline.h"

/* A pipeline, or else steps that are repeated. */
struct Control {
    const Pipeline *pipeline;
    LIST(Control *) steps;
    int64_t repeats;
    double cycles;
};

/* One for each layer. Banks the design's tensors for the layers in which lanes pay. */
Control **control_of_layers(Context *cx, Design *design, int lanes);

#endif
