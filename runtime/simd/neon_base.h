/* What all NEON targets share, with the dot-product extension if NEON_HAS_DOT is defined.
 * simd/vector.h and simd/products.h describe these functions. */
#pragma once

#include "processor/arm.h"
#include "shapes/tiling.h"
#include "simd/compiler.h"

enum { LANES = 4, DOT_DEPTH = 4, VECTOR_REGISTERS = 32, STRIP_SUMS_AT_ONCE = 8 };

typedef float VecF32 __attribute__((vector_size(16)));
typedef int32_t VecI32 __attribute__((vector_size(16)));
typedef int8_t VecI8 __attribute__((vector_size(16)));

/* Products are of signed bytes, so unsigned inputs are lowered by 128. */
typedef int8_t DotInput;

INLINE void vacate_registers(void)
{
    __asm__ volatile("" ::
                         : "v0", "v1", "v2", "v3", "v4", "v5", "v6", "v7", "v8", "v9", "v10", "v11",
                           "v12", "v13", "v14", "v15", "v16", "v17", "v18", "v19", "v20", "v21",
                           "v22", "v23", "v24", "v25", "v26", "v27", "v28", "v29", "v30", "v31");
}

INLINE VecF32 f32_splat(float x)
{
    return (VecF32)vdupq_n_f32(x);
}

INLINE VecF32 f32_fma(VecF32 a, VecF32 b, VecF32 c)
{
    return (VecF32)vfmaq_f32((float32x4_t)c, (float32x4_t)a, (float32x4_t)b);
}

/* With the intrinsic, gcc 12 stores each of an array of sums on every step of its loop. */
INLINE VecF32 f32_accumulate(VecF32 a, VecF32 b, VecF32 sum)
{
    __asm__ volatile("fmla %0.4s, %1.4s, %2.4s" : "+&w"(sum) : "w"(a), "w"(b));
    return sum;
}

/* A tile's multiplications are volatile, which keeps them and their loads in the order written.
 * Compilers would otherwise load so far ahead that the sums lose their registers. */
INLINE VecF32 f32_fma_lane(float input, VecF32 weights, VecF32 sum)
{
    __asm__ volatile("fmla %0.4s, %1.4s, %2.s[0]" : "+w"(sum) : "w"(weights), "w"(input));
    return sum;
}

/* A core that runs in order waits for each batch of loads, so one has all the rows that fit. */
INLINE int rows_at_once(int rows, int vectors)
{
    return most(VECTOR_REGISTERS - (rows + 1) * vectors, 1);
}

INLINE void f32_tile_step(VecF32 *sums, int rows, int vectors, const float *const *inputs,
                          size_t at, const VecF32 *column)
{
    const int batch = rows_at_once(rows, vectors);
    float x[MAX_TILE_ROWS];
    UNROLLED (row, rows) {
        UNROLLED (i, row % batch ? 0 : least(batch, rows - row))
            x[row + i] = inputs[row + i][at];
        UNROLLED (v, vectors)
            sums[row * vectors + v] = f32_fma_lane(x[row], column[v], sums[row * vectors + v]);
    }
}

INLINE VecF32 f32_at_least(VecF32 x, VecF32 low)
{
    return (VecF32)vmaxq_f32((float32x4_t)x, (float32x4_t)low);
}

INLINE VecF32 f32_at_most(VecF32 x, VecF32 high)
{
    return (VecF32)vminq_f32((float32x4_t)x, (float32x4_t)high);
}

INLINE VecF32 f32_load_part(const float *from, int count)
{
    return (VecF32){from[0], count > 1 ? from[1] : 0, count > 2 ? from[2] : 0, 0};
}

INLINE VecI32 i32_truncate(VecF32 x)
{
    return (VecI32)vcvtq_s32_f32((float32x4_t)x);
}

INLINE VecI32 i32_round(VecF32 x)
{
    return (VecI32)vcvtnq_s32_f32((float32x4_t)x);
}

INLINE VecI32 i32_maximum(VecI32 a, VecI32 b)
{
    return (VecI32)vmaxq_s32((int32x4_t)a, (int32x4_t)b);
}

INLINE VecI32 i32_multiply_high(VecI32 a, VecI32 b)
{
    return (VecI32)vqrdmulhq_s32((int32x4_t)a, (int32x4_t)b);
}

INLINE int8x8_t load_bytes(const uint8_t *from, int count)
{
    int32_t bytes = 0;
    memcpy(&bytes, from, (size_t)count);
    return vreinterpret_s8_s32(vdup_n_s32(bytes));
}

INLINE VecI32 i32_load_bytes(const uint8_t *from, int count, int is_signed)
{
    int8x8_t bytes = load_bytes(from, count);
    int16x8_t halves = is_signed ? vmovl_s8(bytes) : (int16x8_t)vmovl_u8((uint8x8_t)bytes);
    return (VecI32)vmovl_s16(vget_low_s16(halves));
}

INLINE VecI8 i8_narrow(const VecI32 *four, int zero)
{
    int16x8_t offset = vdupq_n_s16((int16_t)zero);
    int16x8_t low = vqmovn_high_s32(vqmovn_s32((int32x4_t)four[0]), (int32x4_t)four[1]);
    int16x8_t high = vqmovn_high_s32(vqmovn_s32((int32x4_t)four[2]), (int32x4_t)four[3]);
    return (VecI8)vqmovn_high_s16(vqmovn_s16(vqaddq_s16(low, offset)), vqaddq_s16(high, offset));
}

INLINE VecI8 i8_at_least(VecI8 x, int low)
{
    return (VecI8)vmaxq_s8((int8x16_t)x, vdupq_n_s8((int8_t)low));
}

INLINE VecI8 i8_at_most(VecI8 x, int high)
{
    return (VecI8)vminq_s8((int8x16_t)x, vdupq_n_s8((int8_t)high));
}

INLINE DotInput dot_input(uint8_t byte, int is_signed)
{
    return (DotInput)(is_signed ? byte : byte ^ 0x80);
}

/* Without sdot, the first two bytes of every lane go in the low half and the others in the high
 * half, where widening multiplies and pairwise additions bring each lane together again. */
INLINE VecI32 dot_operand(int8x16_t words)
{
#ifdef NEON_HAS_DOT
    return (VecI32)words;
#else
    uint8x16_t order = {0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
    __asm__("" : "+w"(order)); /* or gcc loads it on every step */
    return (VecI32)vqtbl1q_s8(words, order);
#endif
}

/* Up to four bytes, as the type that is loaded straight into the first lane of a vector. */
INLINE float load_word(const void *from, int count)
{
    uint32_t bytes = 0;
    memcpy(&bytes, from, (size_t)count);
    float word;
    memcpy(&word, &bytes, sizeof word);
    return word;
}

/* An intrinsic would first fill the other lanes of both operands. */
INLINE int16x8_t pair_bytes(float first, float second)
{
    int16x8_t pairs;
    __asm__("zip1 %0.8b, %1.8b, %2.8b" : "=w"(pairs) : "w"(first), "w"(second));
    return pairs;
}

INLINE VecI32 dot_interleave(const uint8_t *const *rows, int depth, size_t at, int count,
                             int is_signed)
{
    float bytes[DOT_DEPTH];
    UNROLLED (i, DOT_DEPTH)
        bytes[i] = load_word(rows[least(i, depth - 1)] + at, count);
    int16x8_t low = pair_bytes(bytes[0], bytes[1]);
    int16x8_t high = depth > 2 ? pair_bytes(bytes[2], bytes[3]) : low;
#ifdef NEON_HAS_DOT
    VecI32 words = (VecI32)vzip1q_s16(low, high);
#else
    VecI32 words = (VecI32)vzip1q_s64((int64x2_t)low, (int64x2_t)high);
#endif
    return is_signed ? words : words ^ (INT32_MIN | 0x808080);
}

INLINE VecI32 dot_weights(const int8_t *from)
{
    return dot_operand(vld1q_s8(from));
}

INLINE VecI32 dot(VecI32 sum, VecI32 inputs, VecI32 weights)
{
    int8x16_t a = (int8x16_t)inputs, b = (int8x16_t)weights;
#ifdef NEON_HAS_DOT
    /* Before version 16, clang has the intrinsic only with a flag. */
    __asm__("sdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(a), "w"(b));
    return sum;
#else
    int32x4_t partial = vpadalq_s16((int32x4_t)sum, vmull_s8(vget_low_s8(a), vget_low_s8(b)));
    return (VecI32)vpadalq_s16(partial, vmull_high_s8(a, b));
#endif
}

#ifdef NEON_HAS_DOT
/* The same word of inputs for every lane. Repeating it first would take a multiplier's turn. */
INLINE VecI32 dot_word(VecI32 sum, VecI32 weights, float inputs)
{
    __asm__ volatile("sdot %0.4s, %1.16b, %2.4b[0]" : "+w"(sum) : "w"(weights), "w"(inputs));
    return sum;
}
#endif

INLINE VecF32 f32_load_float16(const uint8_t *from)
{
    return (VecF32)vcvt_f32_f16(vreinterpret_f16_u8(vld1_u8(from)));
}

INLINE VecF32 f32_load_bfloat16(const uint8_t *from)
{
    return (VecF32)vshll_n_u16(vreinterpret_u16_u8(vld1_u8(from)), 16);
}

/* Converting an integer is slow. In the lowest bits of the float 2^23, it adds itself to that. */
INLINE VecF32 code_less_zero(VecI32 words, int mask, VecF32 zeros, int are_whole)
{
    const float raise = 0x1p23F;
    VecF32 raised =
        (VecF32)vbslq_f32(vdupq_n_u32((uint32_t)mask), (float32x4_t)words, vdupq_n_f32(raise));
    return are_whole ? raised - (zeros + raise) : raised - raise - zeros;
}

INLINE VecI32 code_field(VecI32 words, int shift, int bits)
{
    uint8x16_t shifted = (uint8x16_t)words >> shift;
    return (VecI32)(shift + bits == 8 ? shifted : shifted & (uint8_t)((1 << bits) - 1));
}
