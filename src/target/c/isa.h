/* An instruction set, as the kernels and the printer of C see it. It is the `details` of a target's
 * plan. */
#ifndef INGOT_TARGET_C_ISA_H
#define INGOT_TARGET_C_ISA_H

#include "plan/layer/kernel.h"

/* Which kernels of runtime/cortex_m a microcontroller gets. */
typedef enum { CORE_NONE, CORE_PORTABLE, CORE_DSP, CORE_HELIUM } Core;

/* Instructions that a run may use only once it has made sure of them. */
typedef struct {
    const char *header, *test; /* under runtime/, and a C condition that it defines */
    const char *refusal;       /* for NAME_failure */
} Extension;

/* These must agree with the header's own constants. */
typedef struct {
    const char *header; /* under runtime/; NULL for portable C, which has no tuned kernels */
    const char *const *cflags;
    Core core;
    int lanes;        /* 32-bit lanes in a vector */
    int registers;    /* vector registers */
    bool lacks_fma;   /* f32_fma rounds the product too, and the header defines LACKS_FMA */
    bool loads_first; /* a tile's step holds the inputs of all its rows in registers at once */

    /* An integer dot product adds this many products to each lane. Its inputs are staged in
     * `dot_input`, where the least 8-bit value is 0 unless that type is int8. */
    int dot_depth;
    DType dot_input;
    int dot_spare_registers; /* what it needs beside accumulators, weights and an input */
    bool gains_by_pairs;     /* is quicker if two products of bytes fit in 16 bits */
    bool gains_by_bytes;     /* is quicker still with runtime/kernels/byte_steps.h */
    bool tiles_read_quads;   /* a step of a tile is two dot products: see TILES_READ_QUADS */
    bool has_byte_matrices;  /* its tiles multiply two rows at once, and twice as deep */

    bool has_amx;
    bool has_bf16_dot;          /* that is quicker than float32, and that --precision allows */
    const Extension *extension; /* that only some layers use */

    /* If not every processor has the instructions: how to ask, and the macro that enables them. */
    const Extension *requirement;
    const char *opening;

    /* For one of several sets in a file. The panels are in filters, and all the sets have the same,
     * so that they can share their weights; 0 takes the best for each matrix. */
    const char *suffix;
    int float_panel, integer_panel;
    bool serves_only_dots; /* its other layers would equal those of the next set */
} Isa;

static inline const Isa *isa_of(const PlanTarget *target)
{
    return target->details;
}

/* The bytes of each filter that one step of an integer tile takes. */
static inline int isa_tile_depth(const Isa *isa)
{
    return isa->dot_depth * (isa->has_byte_matrices || isa->tiles_read_quads ? 2 : 1);
}

#endif
