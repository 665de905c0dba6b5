#include "driver/targets.h"

#include "host/processor.h"
#include "target/c/cortex_m/target.h"
#include "target/c/target.h"
#include "target/calyx/target.h"
#include "target/cuda/target.h"
#include "target/rtl/target.h"
#include "target/script/target.h"

static const TargetEntry *const targets[] = {
    &entry_avx512,    &entry_avx2,      &entry_neon_dot,  &entry_neon,       &entry_c,
    &entry_cortex_m0, &entry_cortex_m4, &entry_cortex_m7, &entry_cortex_m33, &entry_cortex_m55,
    &entry_rtl,       &entry_script,    &entry_calyx,     &entry_cuda_sm80,  &entry_cuda_sm90,
};

const TargetEntry *const *targets_all(int *count)
{
    *count = COUNT(targets);
    return targets;
}

const TargetEntry *targets_native(void)
{
    int best = 0;
    while (best < COUNT(targets) - 1 && processor_missing_feature(targets[best]))
        best++;
    return targets[best];
}
