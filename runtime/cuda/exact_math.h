/* --use_fast_math swaps in functions that are wrong for some operands, such as pow of a negative
 * number. No macro tells of it, so a call of a function that nothing defines stops the build. */
#pragma once

extern "C" __device__ int __nvvm_reflect(const char *setting);
extern "C" __device__ void use_fast_math_and_ftz_make_this_model_wrong_so_build_without_them();

static __global__ __attribute__((used)) void ingot_refuse_fast_math()
{
    if (__nvvm_reflect("__CUDA_FTZ"))
        use_fast_math_and_ftz_make_this_model_wrong_so_build_without_them();
}
