/* The two ways in which ONNX lists the nodes of trees in attributes. */
#ifndef INGOT_IMPORT_ONNX_ML_TREE_ATTRIBUTES_H
#define INGOT_IMPORT_ONNX_ML_TREE_ATTRIBUTES_H

#include "import/onnx/translation.h"
#include "op/forest.h"

typedef struct {
    const double *items;
    int count;
} Doubles;

/* From the floats of that name, or from the tensor NAME_as_tensor. */
Doubles attribute_doubles(Call *call, const char *name);

/* Of TreeEnsembleClassifier and TreeEnsembleRegressor, whose nodes have ids. The attributes that
 * list votes start with `prefix`: "class" or "target". */
Forest forest_by_ids(Call *call, const char *prefix, int targets);
/* Of TreeEnsemble, which counts its splits and its leaves apart. */
Forest forest_by_positions(Call *call, int targets);

#endif
