/* The activations that other operators name in an attribute: recurrent cells and fused products. */
#ifndef INGOT_IMPORT_ONNX_OPERATORS_ACTIVATION_H
#define INGOT_IMPORT_ONNX_OPERATORS_ACTIVATION_H

#include "import/onnx/translation.h"

typedef struct Activation Activation;

struct Activation {
    const char *name;
    Node *(*apply)(Graph *g, Node *x, const Activation *activation);
    int parameter_count;
    double alpha, beta;
};

/* With its default parameters. */
Activation onnx_activation(const Call *call, const char *name);

#endif
