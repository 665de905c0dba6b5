/* What the operators of ai.onnx.ml share: rows of features come in, and scores and labels go out.
 * The standard leaves much of this open. There the answer is ONNX Runtime's, since exporters test
 * against that. */
#ifndef INGOT_IMPORT_ONNX_ML_SCORES_H
#define INGOT_IMPORT_ONNX_ML_SCORES_H

#include "import/onnx/ml/classes.h"

enum { NEWEST_ML_OPSET = 5 };

/* The model's version of ai.onnx.ml. Refuses one that is newer than we know. */
int64_t call_ml_opset(const Call *call);

/* The first input as [rows, features], with a fixed number of features. A vector is one row. */
Node *call_rows(const Call *call, DType dtype);
/* An attribute's floats, which must be as many as `shape` has elements. */
Node *attribute_floats(Call *call, const char *name, Type shape);

/* In the order of TreeEnsemble's numbers. */
typedef enum {
    TRANSFORM_NONE,
    TRANSFORM_SOFTMAX,
    TRANSFORM_LOGISTIC,
    TRANSFORM_SOFTMAX_ZERO,
    TRANSFORM_PROBIT
} Transform;

Transform attribute_transform(Call *call);
/* Scores are [rows, columns]. A single column takes no transform but the probit. */
Node *build_transformed(Graph *g, Node *scores, Transform transform);
/* A column for each of two classes, from the second one's score. The first gets 1 - score if that
 * is a probability, and otherwise -score. */
Node *build_both_scores(Graph *g, Node *score, Transform transform, bool is_probability);
/* The position of each row's first greatest score. */
Node *build_best(Graph *g, Node *scores);

/* From `classlabels_strings`, or else from the attribute that lists integers. */
Classes attribute_classes(Call *call, const char *integers);
/* Sets a classifier's scores, and returns its labels. `best` has a position for each row. */
Node *call_classified(Call *call, Classes classes, Node *best, Node *scores);

#endif
