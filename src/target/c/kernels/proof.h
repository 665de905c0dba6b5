/* Finds float arithmetic that provably gives the same bytes as fixed-point rounding. Below,
 * fma is the instruction set's own, which rounds twice where it `lacks_fma`. */
#ifndef INGOT_TARGET_C_KERNELS_PROOF_H
#define INGOT_TARGET_C_KERNELS_PROOF_H

#include "op/quantize.h"
#include "target/c/isa.h"

/* trunc(fma(sum, factor, offset)), where the offset takes the sum's sign unless the narrowing
 * clamps every negative result. */
typedef struct {
    float factor, offset;
} FusedScale;

/* Whether one was found that is right for every sum in `reach`. */
bool prove_rescale(const Isa *isa, FixedScale scale, Range reach, const Narrowing *to,
                   FusedScale *fused);
bool prove_rescale_once(const Isa *isa, FixedScale scale, Range reach, const Narrowing *to,
                        FusedScale *fused);

/* With sum = fma(a - zero, factors[0], (b - zero) * factors[1]): trunc(sum + offset), where the
 * offset takes its sign as above. */
typedef struct {
    float factors[2], offset;
} FusedAdd;

/* Whether one was found that is right for every pair of inputs of type `dtype`. */
bool prove_add(const Isa *isa, const RescaledAdd *add, DType dtype, FusedAdd *fused);

#endif
