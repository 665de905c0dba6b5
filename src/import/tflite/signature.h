/* A signature names a subgraph that users may call, and gives its inputs and outputs names. */
#ifndef INGOT_IMPORT_TFLITE_SIGNATURE_H
#define INGOT_IMPORT_TFLITE_SIGNATURE_H

#include "import/import.h"
#include "import/tflite/model.h"

/* The subgraph of the signature with this name, or the first subgraph for NULL. Its inputs and
 * outputs get their aliases. */
const Subgraph *signature_choose(const Model *model, const char *name);

#endif
