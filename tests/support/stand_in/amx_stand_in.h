/* Stands in for the instructions of runtime/simd/amx.h, after the pseudocode in Intel's manual. It
 * aborts wherever that says #GP or #UD, and where Linux would send SIGILL. */
#pragma once

#include <stdio.h>
#include <stdlib.h>

#include "flushed.h"

typedef struct {
    AmxConfiguration shapes; /* palette 0 until it is configured */
    uint32_t tiles[8][16][16];
} StandInState;

static __thread StandInState stand_in;
static int stand_in_is_permitted;

#define STAND_IN static __attribute__((noinline, unused))

STAND_IN void stand_in_require(int holds, const char *fault)
{
    if (holds)
        return;
    fprintf(stderr, "AMX would fault: %s\n", fault);
    abort();
}

STAND_IN int amx_is_ready(void)
{
    __atomic_store_n(&stand_in_is_permitted, 1, __ATOMIC_RELEASE);
    return 1;
}

/* TILERELEASE */
STAND_IN void amx_release(void)
{
    memset(&stand_in, 0, sizeof stand_in);
}

/* LDTILECFG */
STAND_IN void amx_configure(const AmxConfiguration *shapes)
{
    stand_in_require(shapes->palette <= 1, "no such palette");
    amx_release();
    if (!shapes->palette)
        return;
    for (size_t i = 0; i < sizeof shapes->reserved; i++)
        stand_in_require(!shapes->reserved[i], "a reserved byte is set");
    for (int tile = 0; tile < 16; tile++) {
        stand_in_require(shapes->bytes[tile] <= (tile < 8 ? 64 : 0), "a tile is too wide");
        stand_in_require(shapes->rows[tile] <= (tile < 8 ? 16 : 0), "a tile is too tall");
        stand_in_require(!shapes->rows[tile] == !shapes->bytes[tile], "a tile is half empty");
    }
    stand_in.shapes = *shapes;
}

STAND_IN void stand_in_use(int tile)
{
    stand_in_require(__atomic_load_n(&stand_in_is_permitted, __ATOMIC_ACQUIRE),
                     "Linux was not asked");
    stand_in_require(stand_in.shapes.palette, "this thread's tiles are not configured");
    stand_in_require(tile >= 0 && tile < 8 && stand_in.shapes.rows[tile], "no such tile");
}

/* Gives the tile's rows. */
STAND_IN int stand_in_use_words(int tile)
{
    stand_in_use(tile);
    stand_in_require(stand_in.shapes.bytes[tile] % 4 == 0, "a row is not whole words");
    return stand_in.shapes.rows[tile];
}

/* TILEZERO */
STAND_IN void AMX_ZERO(int tile)
{
    stand_in_use(tile);
    memset(stand_in.tiles[tile], 0, sizeof stand_in.tiles[tile]);
    stand_in.shapes.start_row = 0;
}

/* TILELOADD */
STAND_IN void AMX_LOAD(int tile, const void *from, size_t stride)
{
    int rows = stand_in_use_words(tile), start = stand_in.shapes.start_row;
    stand_in_require(start < rows, "the start is past the last row");
    memset(stand_in.tiles[tile][start], 0, (size_t)(16 - start) * 64);
    for (int row = start; row < rows; row++)
        memcpy(stand_in.tiles[tile][row], (const char *)from + row * stride,
               stand_in.shapes.bytes[tile]);
    stand_in.shapes.start_row = 0;
}

/* TILESTORED */
STAND_IN void AMX_STORE(int tile, void *to, size_t stride)
{
    int rows = stand_in_use_words(tile), start = stand_in.shapes.start_row;
    stand_in_require(start < rows, "the start is past the last row");
    for (int row = start; row < rows; row++)
        memcpy((char *)to + row * stride, stand_in.tiles[tile][row], stand_in.shapes.bytes[tile]);
    stand_in.shapes.start_row = 0;
}

STAND_IN void stand_in_begin_dot(int sums, int inputs, int weights)
{
    const uint16_t *bytes = stand_in.shapes.bytes;
    stand_in_require(sums != inputs && sums != weights && inputs != weights,
                     "a tile is used twice");
    stand_in_require(stand_in_use_words(sums) == stand_in_use_words(inputs), "the rows differ");
    stand_in_require(stand_in_use_words(weights) == bytes[inputs] / 4, "the depths differ");
    stand_in_require(bytes[sums] == bytes[weights], "the columns differ");
    stand_in.shapes.start_row = 0;
}

/* TDPBF16PS adds up the first and the second products of the pairs apart, and from zero. */
STAND_IN void AMX_DOT_BF16(int sums, int inputs, int weights)
{
    stand_in_begin_dot(sums, inputs, weights);
    for (int row = 0; row < stand_in.shapes.rows[sums]; row++) {
        float parts[2][16] = {{0}}, totals[16];
        for (int k = 0; k < stand_in.shapes.rows[weights]; k++)
            for (int half = 0; half < 2; half++) {
                float x = stand_in_value(stand_in.tiles[inputs][row][k], half);
                const uint32_t *w = stand_in.tiles[weights][k];
                for (int n = 0; n < 16; n++)
                    parts[half][n] =
                        stand_in_flush(fmaf(x, stand_in_value(w[n], half), parts[half][n]));
            }
        for (int n = 0; n < 16; n++)
            totals[n] = stand_in_flush(stand_in_float(stand_in.tiles[sums][row][n]) +
                                       stand_in_flush(parts[0][n] + parts[1][n]));
        memcpy(stand_in.tiles[sums][row], totals, stand_in.shapes.bytes[sums]);
    }
}

/* TDPBUSD wraps, and does not saturate. */
STAND_IN void AMX_DOT_BYTES(int sums, int inputs, int weights)
{
    stand_in_begin_dot(sums, inputs, weights);
    for (int row = 0; row < stand_in.shapes.rows[sums]; row++) {
        uint32_t totals[16];
        memcpy(totals, stand_in.tiles[sums][row], sizeof totals);
        for (int k = 0; k < stand_in.shapes.rows[weights]; k++)
            for (int shift = 0; shift < 32; shift += 8) {
                int x = (uint8_t)(stand_in.tiles[inputs][row][k] >> shift);
                const uint32_t *w = stand_in.tiles[weights][k];
                for (int n = 0; n < 16; n++)
                    totals[n] += (uint32_t)(x * (int8_t)(w[n] >> shift));
            }
        memcpy(stand_in.tiles[sums][row], totals, stand_in.shapes.bytes[sums]);
    }
}
