#include "driver/pipeline.h"
#include "target/c/emit.h"
#include "target/c/isa.h"
#include "target/calyx/emit.h"
#include "target/cuda/target.h"
#include "target/script/emit.h"

const TargetEntry *target_entries(int *count)
{
    static const char *const avx512[] = {"avx512f",  "avx512bw",   "avx512vl",
                                         "avx512dq", "avx512vnni", NULL};
    static const char *const avx2[] = {"avx2", "fma", NULL};
    static const char *const neon[] = {"neon", NULL};
    static const char *const neon_dot[] = {"neon", "dotprod", NULL};
    static const char *const nothing[] = {NULL};
    static const CrossTools aarch64 = {"aarch64-linux-gnu-gcc", "qemu-aarch64",
                                       "gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user"};
    static const char cc[] = "cc -O2@cflags@ -c @name@.c";
    static const char firmware_cc[] = "arm-none-eabi-gcc -O2@cflags@ -c @name@.c";
    static const char nvcc[] = "nvcc -I$CUTLASS_PATH/include@cflags@ -c @name@.cu";
    static const TargetEntry entries[] = {
        {"x86-avx512", "x86-64 with AVX-512 and VNNI", avx512, &target_avx512, NULL, c_emit,
         MACHINE_HOST, cc},
        {"x86-avx2", "x86-64 with AVX2 and FMA", avx2, &target_avx2, NULL, c_emit, MACHINE_HOST,
         cc},
        {"arm-neon-dot", "AArch64 with NEON and its dot-product extension", neon_dot,
         &target_neon_dot, &aarch64, c_emit, MACHINE_HOST, cc},
        {"arm-neon", "AArch64 with NEON", neon, &target_neon, &aarch64, c_emit, MACHINE_HOST, cc},
        {"c", "portable C99", nothing, &target_c, NULL, c_emit, MACHINE_HOST, cc},
        {"cortex-m0", "Cortex-M0 and up, in portable integer C", nothing, &target_cortex_m0, NULL,
         c_emit, MACHINE_FIRMWARE, firmware_cc},
        {"cortex-m4", "Cortex-M4, with DSP instructions", nothing, &target_cortex_m4, NULL, c_emit,
         MACHINE_FIRMWARE, firmware_cc},
        {"cortex-m7", "Cortex-M7, with DSP instructions", nothing, &target_cortex_m7, NULL, c_emit,
         MACHINE_FIRMWARE, firmware_cc},
        {"cortex-m33", "Cortex-M33, with DSP instructions", nothing, &target_cortex_m33, NULL,
         c_emit, MACHINE_FIRMWARE, firmware_cc},
        {"cortex-m55", "Cortex-M55 and M85, with Helium", nothing, &target_cortex_m55, NULL, c_emit,
         MACHINE_FIRMWARE, firmware_cc},
        {"rtl", "SystemVerilog for an int8 accelerator, and C to drive it", nothing, &target_c,
         NULL, c_emit, MACHINE_ACCELERATOR, cc},
        {"script", "a loop script in Python, to read, run and edit", nothing, &target_script, NULL,
         script_emit, MACHINE_PYTHON, "python3 @name@.py --help"},
        {"calyx", "Calyx hardware, simulated with Verilator", nothing, &target_calyx, NULL,
         calyx_emit, MACHINE_CALYX, "calyx @name@.futil -b verilog > @name@.sv"},
        {"cuda-sm80", "NVIDIA GPUs from the A100 on, with CUTLASS", nothing, &target_cuda_sm80,
         NULL, cuda_emit, MACHINE_CUDA, nvcc},
        {"cuda-sm90", "NVIDIA H100 and H200, with CUTLASS, TMA and wgmma", nothing,
         &target_cuda_sm90, NULL, cuda_emit, MACHINE_CUDA, nvcc},
    };
    *count = COUNT(entries);
    return entries;
}
