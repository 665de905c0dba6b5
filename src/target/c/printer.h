/* The runtime code that the C text so far calls for. */
#ifndef INGOT_TARGET_C_PRINTER_H
#define INGOT_TARGET_C_PRINTER_H

#include "target/c/isa.h"
#include "target/printer.h"

/* What goes above the layers: each piece of runtime/ once, in the order first needed. */
struct Prelude {
    const Isa *isa;
    Text text;
    Table pasted;
    Prelude *common; /* for a section: takes what needs no instruction set. Otherwise NULL. */
};

/* Pastes a file of runtime/, after those that it includes. */
void prelude_need_file(Prelude *prelude, const char *path);
/* The instruction set's extension, if the code so far uses it; or NULL. */
const Extension *prelude_extension(const Prelude *prelude);
/* Pastes one function of runtime/scalar.h for `dtype`, and returns its name there. */
const char *prelude_need_scalar(Prelude *prelude, const char *function, DType dtype);
/* Pastes one function of runtime/conversions.h. */
void prelude_need_conversion(Prelude *prelude, const char *function);

#endif
