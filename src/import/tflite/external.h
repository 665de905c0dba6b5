/* Constants that a model keeps in other files than its own. */
#ifndef INGOT_IMPORT_TFLITE_EXTERNAL_H
#define INGOT_IMPORT_TFLITE_EXTERNAL_H

#include "import/import.h"
#include "import/tflite/model.h"

/* Gives each such tensor its `data`. */
void external_attach(const Model *model, const ImportRequest *request);

#endif
