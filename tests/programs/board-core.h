/* For linters: the firmware's build gets the header of its own core under this name. */
#ifdef __riscv
#include "riscv/board.h"
#else
#include "cortex_m/board.h"
#endif
