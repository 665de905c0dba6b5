#include "target/c/riscv/flash.h"

/* Code is counted as for a Cortex-M0, whose instructions are shorter and whose kernels are not
 * unrolled. */
enum { CODE_PERCENT = 140 };

FlashUse riscv_flash_use(Context *cx, const Plan *plan, const PlanTarget *target,
                         const EmitOptions *options)
{
    FlashUse use = c_flash_use(cx, plan, target, options);
    use.code = use.code * CODE_PERCENT / 100;
    return use;
}
