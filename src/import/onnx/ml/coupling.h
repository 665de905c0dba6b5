/* Probabilities of classes, from those of each pair of them. */
#ifndef INGOT_IMPORT_ONNX_ML_COUPLING_H
#define INGOT_IMPORT_ONNX_ML_COUPLING_H

#include "graph/graph.h"

/* pairwise[row, i, j] is the probability of class i, given that it is i or j; 0 where i is j.
 * The result is [rows, classes]. */
Node *build_coupled_probabilities(Graph *g, Node *pairwise);

#endif
