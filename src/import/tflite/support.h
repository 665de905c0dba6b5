/* Finds all that a model uses and we cannot compile, so that one message can list it. */
#ifndef INGOT_IMPORT_TFLITE_SUPPORT_H
#define INGOT_IMPORT_TFLITE_SUPPORT_H

#include "import/import.h"
#include "import/tflite/model.h"

/* Looks at `first` and at the subgraphs that it calls. */
void support_check(Import *import, const Model *model, const Subgraph *first);

#endif
