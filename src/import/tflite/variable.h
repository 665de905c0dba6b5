/* What a model keeps between runs: resource variables, and the variable tensors of recurrent
 * operators. While a model is translated, a variable is simply the node last assigned to it. */
#ifndef INGOT_IMPORT_TFLITE_VARIABLE_H
#define INGOT_IMPORT_TFLITE_VARIABLE_H

#include "import/tflite/step.h"

struct Variable {
    const char *name, *key;
    Node *start; /* its value when a run starts; NULL until it is first used */
    Node *value;
};

Variable *variable_of_tensor(Translation *translation, const ModelTensor *tensor);
/* The variable behind an input that the operator updates, which must have this shape. */
Variable *variable_of_input(const Step *step, int position, Type shape);
/* One that the operator keeps to itself, and that a reset sets to the constant `initial`. */
Variable *variable_of_operator(const Step *step, const char *role, Node *initial);

/* The values of all variables at one point, for control flow to return to. */
typedef struct {
    int count;
    Node **values;
} Snapshot;

Snapshot variables_save(const Translation *translation);
/* A variable that was not yet in use had the value that it starts with. */
Node *variables_saved(const Translation *translation, Snapshot snapshot, int position);
void variables_restore(const Translation *translation, Snapshot snapshot);
/* Makes the last value of each variable its state's next one. */
void variables_finish(const Translation *translation);

#endif
