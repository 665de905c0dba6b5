#include "import/generator.h"

#include "import/state.h"

Generator *import_generator(Import *import)
{
    return &import->generator;
}
