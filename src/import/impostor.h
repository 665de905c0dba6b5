/* Files that people mistake for a model, told by their contents. */
#ifndef INGOT_IMPORT_IMPOSTOR_H
#define INGOT_IMPORT_IMPOSTOR_H

#include "base/context.h"

/* If the file is one of them, says what it is and how to get a model from it. */
void refuse_impostor(Context *cx, Bytes file);

#endif
