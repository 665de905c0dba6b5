/* --package npm: built WebAssembly, its weights, and the JavaScript that loads and calls them. */
#ifndef INGOT_DRIVER_PACKAGE_NPM_H
#define INGOT_DRIVER_PACKAGE_NPM_H

#include "driver/compile.h"

/* Puts the package's files in the place of the C. */
void npm_wrap(Context *cx, const EmitOptions *options, Compiled *compiled);
Strings npm_file_names(Context *cx, const char *name);

#endif
