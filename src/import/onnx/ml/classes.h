/* The names of classes, which are the only strings that a model may have. A tensor of them is
 * compiled as int64 positions in a list, and that list follows the tensor to the model's outputs.
 * So does the list that names the columns of a classifier's scores. */
#ifndef INGOT_IMPORT_ONNX_ML_CLASSES_H
#define INGOT_IMPORT_ONNX_ML_CLASSES_H

#include "import/onnx/translation.h"

/* Distinct strings, in the order that they were first added. A zeroed one is empty. */
typedef struct {
    Strings names;
    Table positions;
} Vocabulary;

int64_t vocabulary_add(Context *cx, Vocabulary *vocabulary, const char *name);
Classes vocabulary_classes(const Vocabulary *vocabulary);

/* Of the tensor with this name, or NULL. */
const Classes *frame_classes(const Frame *frame, const char *name);
/* The strings that an input's elements stand for, or NULL if they are numbers. */
const Classes *call_strings(const Call *call, int position);
/* With a count of 0, the output has none. */
void call_set_classes(const Call *call, int position, Classes classes);

/* The positions for an initializer that holds strings. */
Tensor classes_of_weight(Frame *frame, const Onnx__Tensor *stored);

/* Before any node is translated: hands the classes of its inputs on to its output, or refuses a
 * node that would compute with strings. */
void classes_pass_on(Call *call);

/* Whether this output of the graph is a ZipMap's, and so is compiled as a tensor. */
bool is_zipped_output(const Onnx__Graph *graph, const char *name);

#endif
