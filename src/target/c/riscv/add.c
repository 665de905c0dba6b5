/* The sum of two 8-bit tensors, with its quick form in vectors. */
#include "target/c/cortex_m/kernels.h"
#include "target/c/kernels/kernels.h"
#include "target/c/riscv/kernels.h"

enum { QUICK_COST = 2 };

static void build(LayerBuilder *layer, const Match *match)
{
    cortex_build_add(layer, match, "riscv/add_vector.h", QUICK_COST);
}

const Kernel riscv_vector_add_i8 = {
    .name = "add_i8",
    .accepts = byte_add_accepts,
    .match = byte_add_match,
    .build = build,
    .any_size = true,
};
