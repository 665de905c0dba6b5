/* ISO C, for any processor and any compiler. */
#include "target/c/target.h"

#include "target/c/isa.h"

static const Isa portable = {.cflags = WORDS(EXACT_FLAGS)};

const PlanTarget c_portable_plan = {.kernels = (const Kernel *const[]){NULL},
                                    .alignment = 16,
                                    .details = &portable,
                                    .chains = CHAIN_FOR_BUDGET,
                                    .compressed_width = 1,
                                    .transposes_constants = true};

const Target target_c = {
    .name = "c",
    .summary = "portable C99",
    .plan = &c_portable_plan,
    .packaging = {.suits_boards = true},
    ON_HOST,
};
