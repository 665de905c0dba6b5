#include "driver/targets.h"

#include "host/processor.h"
#include "target/c/cortex_m/target.h"
#include "target/c/riscv/target.h"
#include "target/c/target.h"
#include "target/c/wasm/target.h"
#include "target/calyx/target.h"
#include "target/cuda/target.h"
#include "target/rtl/target.h"
#include "target/script/target.h"

/* `native` is the first that runs here, and so never one after `c`. */
static const Target *const targets[] = {
    &target_avx512,     &target_avx2_vnni, &target_avx2,
    &target_neon_i8mm,  &target_neon_dot,  &target_neon,
    &target_x86_64,     &target_arm64,     &target_c,
    &target_amx,        &target_wasm,      &target_cortex_m0,
    &target_cortex_m4,  &target_cortex_m7, &target_cortex_m33,
    &target_cortex_m55, &target_riscv32,   &target_riscv32_vector,
    &target_rtl,        &target_script,    &target_calyx,
    &target_cuda_sm80,  &target_cuda_sm90,
};

const Target *const *targets_all(int *count)
{
    *count = COUNT(targets);
    return targets;
}

const Target *targets_in_precision(const Target *target, Precision precision, bool is_named)
{
    const Target *other = precision == PRECISION_TF32   ? target->in_tf32
                          : precision == PRECISION_BF16 ? target->in_bf16
                                                        : NULL;
    return other && (is_named || !processor_missing_feature(other)) ? other : target;
}

const Target *targets_native(void)
{
    int best = 0;
    while (best < COUNT(targets) - 1 && processor_missing_feature(targets[best]))
        best++;
    return targets[best];
}
