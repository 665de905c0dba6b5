/* "board-model.h", which tells a program of runtime/boards about its model. */
#ifndef INGOT_HOST_BOARD_HEADER_H
#define INGOT_HOST_BOARD_HEADER_H

#include "target/compiled.h"

const char *board_header(Context *cx, const Compiled *compiled);

#endif
