/* The one random generator of the graph that is being imported. */
#ifndef INGOT_IMPORT_GENERATOR_H
#define INGOT_IMPORT_GENERATOR_H

#include "import/import.h"
#include "op/random.h"

Generator *import_generator(Import *import);

#endif
