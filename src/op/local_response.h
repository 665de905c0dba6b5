/* Local response normalisation, as in AlexNet. */
#ifndef INGOT_OP_LOCAL_RESPONSE_H
#define INGOT_OP_LOCAL_RESPONSE_H

#include "graph/graph.h"

typedef struct {
    int64_t size; /* of the window; an even one reaches further forward than back */
    double bias, alpha, beta;
} LocalResponse;

/* x / (bias + alpha * the sum of squares in a window along `axis`) ^ beta */
Node *build_local_response(Graph *g, Node *x, int axis, LocalResponse response);

#endif
