/* The boards that QEMU emulates for the Cortex-M cores. */
#ifndef INGOT_TARGET_C_CORTEX_M_BOARDS_H
#define INGOT_TARGET_C_CORTEX_M_BOARDS_H

#include "target/c/firmware/run.h"

extern const Board board_cortex_m3, board_cortex_m4, board_cortex_m7;
extern const Board board_cortex_m33, board_cortex_m55;

#endif
