/* A RISC-V core with Zve32x. The kernels are assembly, since gcc has no intrinsics before version
 * 13. They take 16 lanes at a time: one register of bytes on the shortest vectors, two of int16 and
 * four of int32. Each statement sets the vector state that it needs, and leaves none for the next.
 */
#pragma once

#include "riscv/common.h"

#if !defined(__riscv_zve32x) || __riscv_v_min_vlen < 128
#error \
    "this model needs RISC-V vectors (Zve32x and Zvl128b); for a core without, compile it with --target riscv32"
#endif

/* A compiler that cannot name these does not use them either. */
#if defined(__clang__) || __GNUC__ >= 13
#define VECTOR_REGISTERS                                                                           \
    "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11", "v12", "v13", "v14", \
        "v15", "v16", "v17", "v18", "v19", "v20", "v21", "v22", "v23", "v24", "v25", "v26", "v27", \
        "v28", "v29", "v30", "v31", "memory"
#else
#define VECTOR_REGISTERS "memory"
#endif

/* clang takes any assembly to change the vector's length and type. */
#if !defined(__clang__) && __GNUC__ >= 13
#define VECTOR_STATE VECTOR_REGISTERS, "vl", "vtype"
#else
#define VECTOR_STATE VECTOR_REGISTERS
#endif

/* Repeats `step` for vectors of bytes until `count` is used up. It must move its own pointers. */
#define FOR_BYTES(step)                               \
    "1: vsetvli %[lanes], %[count], e8, m1, ta, ma\n" \
    "sub %[count], %[count], %[lanes]\n" step "add %[to], %[to], %[lanes]\n bnez %[count], 1b"

INLINE void copy_bytes(int8_t *to, const int8_t *from, int count)
{
    int lanes;
    __asm__ volatile(
        FOR_BYTES("vle8.v v1, (%[from])\n add %[from], %[from], %[lanes]\n"
                  "vse8.v v1, (%[to])\n")
        : [lanes] "=&r"(lanes), [count] "+&r"(count), [to] "+&r"(to), [from] "+&r"(from)
        :
        : VECTOR_STATE);
}

INLINE void fill_bytes(int8_t *to, int value, int count)
{
    int lanes;
    __asm__ volatile(FOR_BYTES("vmv.v.x v1, %[value]\n vse8.v v1, (%[to])\n")
                     : [lanes] "=&r"(lanes), [count] "+&r"(count), [to] "+&r"(to)
                     : [value] "r"(value)
                     : VECTOR_STATE);
}

INLINE void raise_bytes(int8_t *to, const int8_t *from, int count)
{
    int lanes;
    __asm__ volatile(
        FOR_BYTES("vle8.v v1, (%[from])\n vle8.v v2, (%[to])\n"
                  "add %[from], %[from], %[lanes]\n"
                  "vmax.vv v1, v1, v2\n vse8.v v1, (%[to])\n")
        : [lanes] "=&r"(lanes), [count] "+&r"(count), [to] "+&r"(to), [from] "+&r"(from)
        :
        : VECTOR_STATE);
}

INLINE void clamp_bytes(int8_t *to, int low, int high, int count)
{
    int lanes;
    __asm__ volatile(FOR_BYTES("vle8.v v1, (%[to])\n vmax.vx v1, v1, %[low]\n"
                               "vmin.vx v1, v1, %[high]\n vse8.v v1, (%[to])\n")
                     : [lanes] "=&r"(lanes), [count] "+&r"(count), [to] "+&r"(to)
                     : [low] "r"(low), [high] "r"(high)
                     : VECTOR_STATE);
}
