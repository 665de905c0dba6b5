/* Finds where a case goes wrong, with a second build that keeps every layer's result. */
#ifndef INGOT_API_VERIFY_LAYERS_H
#define INGOT_API_VERIFY_LAYERS_H

#include "api/case.h"
#include "api/compare.h"

typedef struct {
    int compared;      /* results that have an answer, up to the first wrong one */
    const char *layer; /* the name of the first wrong one, or NULL */
    const char *fault; /* "layer 'NAME' (OPERATORS): its result ...", or NULL */
} LayerVerdict;

/* `floats` is the tolerance of float results; integers may be `steps` apart. */
LayerVerdict verify_layers(Context *cx, const Ingot *ingot, const Case *given, Tolerance floats,
                           double steps);

#endif
