/* Drives the accelerator. After a failure, nothing touches the bus until it is connected again. */
#pragma once

#include <stdio.h>

#include "rtl/bus.h"

/* A model may have no layer for the accelerator. */
#ifdef __GNUC__
#define INGOT_LINK_FUNCTION static __attribute__((unused))
#else
#define INGOT_LINK_FUNCTION static
#endif

enum {
    INGOT_AT_IDENTITY = 0x00,
    INGOT_AT_LANES = 0x04,
    INGOT_AT_ARENA_BYTES = 0x08,
    INGOT_AT_WEIGHT_ROWS = 0x0c,
    INGOT_AT_SCALE_ROWS = 0x10,
    INGOT_AT_STAMPS = 0x14,
    INGOT_AT_COMMAND = 0x18,
    INGOT_AT_ARGUMENT = 0x1c,
    INGOT_AT_STATUS = 0x20,
    INGOT_AT_CYCLES = 0x24,
    INGOT_AT_STAMP = 0x28
};
enum {
    INGOT_DO_ABORT,
    INGOT_DO_LOAD_WEIGHTS,
    INGOT_DO_LOAD_SCALES,
    INGOT_DO_RUN,
    INGOT_DO_DISCARD
};
enum { INGOT_IS_BUSY = 1, INGOT_HAS_FAILED = 2, INGOT_LEFT_OVER_SHIFT = 2 };

typedef struct {
    uint32_t rows, columns, arena_bytes, weight_rows, scale_rows, stamps;
    uint32_t tag; /* a checksum of the image, with its top bit set */
} IngotNeeds;

static uint32_t ingot_link_read(const IngotAccelerator *link, uint32_t offset)
{
    return link->bus.read(link->bus.context, offset);
}

static void ingot_link_command(IngotAccelerator *link, uint32_t command, uint32_t argument,
                               uint64_t patience)
{
    if (link->status)
        return;
    link->patience = patience;
    link->bus.write(link->bus.context, INGOT_AT_ARGUMENT, argument);
    link->bus.write(link->bus.context, INGOT_AT_COMMAND, command);
}

static void ingot_link_send(IngotAccelerator *link, const void *data, size_t bytes)
{
    if (!link->status && link->bus.send(link->bus.context, data, bytes, link->patience))
        link->status = INGOT_BUS_TIMED_OUT;
}

INGOT_LINK_FUNCTION void ingot_link_receive(IngotAccelerator *link, void *data, size_t bytes)
{
    if (!link->status && link->bus.receive(link->bus.context, data, bytes, link->patience))
        link->status = INGOT_BUS_TIMED_OUT;
}

/* Waits for the command to end, and gives its cycles. Each look takes at least one. */
static uint32_t ingot_link_wait(IngotAccelerator *link)
{
    for (uint64_t looks = 0; !link->status; looks++) {
        uint32_t flags = ingot_link_read(link, INGOT_AT_STATUS);
        if (flags & INGOT_HAS_FAILED)
            link->status = INGOT_BUS_REFUSED;
        else if (!(flags & INGOT_IS_BUSY))
            return ingot_link_read(link, INGOT_AT_CYCLES);
        else if (looks > link->patience)
            link->status = INGOT_BUS_TIMED_OUT;
    }
    return 0;
}

static void ingot_link_load(IngotAccelerator *link, uint32_t command, const uint8_t *data,
                            uint32_t rows, size_t row_bytes)
{
    ingot_link_command(link, command, rows, 1000 + rows * row_bytes);
    ingot_link_send(link, data, rows * row_bytes);
    link->load_cycles += ingot_link_wait(link);
}

/* A failure can leave beats on offer in either stream, which nobody may withdraw. They are taken
 * and thrown away, or they would pass for part of the image or of the next answer. */
static void ingot_link_abort(IngotAccelerator *link, uint32_t columns)
{
    enum { MOST_BEATS = 3, MOST_COLUMNS = 32, PATIENCE = 1000 };
    uint64_t rest[MOST_BEATS * MOST_COLUMNS / 8];
    ingot_link_command(link, INGOT_DO_ABORT, 0, PATIENCE);
    if (link->status)
        return;
    size_t beats = ingot_link_read(link, INGOT_AT_STATUS) >> INGOT_LEFT_OVER_SHIFT & MOST_BEATS;
    /* The last beat may be short, so it is the wait that tells whether they are gone. */
    if (beats)
        (void)link->bus.receive(link->bus.context, rest, beats * columns, PATIENCE);
    ingot_link_wait(link);
    ingot_link_command(link, INGOT_DO_DISCARD, 0, PATIENCE);
    ingot_link_wait(link);
}

/* Between runs, the argument register says whose image is loaded. A reset clears it, and nobody can
 * load another without overwriting it, since a tag is too large to pass for a count of rows. */
static void ingot_link_leave_tag(IngotAccelerator *link)
{
    if (!link->status)
        link->bus.write(link->bus.context, INGOT_AT_ARGUMENT, link->tag);
}

static void ingot_link_connect(IngotAccelerator *link, const IngotBus *bus, const IngotNeeds *needs,
                               const uint8_t *image)
{
    size_t row_bytes = (size_t)needs->rows * needs->columns;
    link->bus = *bus;
    link->tag = needs->tag;
    if (ingot_link_read(link, INGOT_AT_IDENTITY) != 0x494e4701 ||
        ingot_link_read(link, INGOT_AT_LANES) != (needs->rows << 16 | needs->columns) ||
        ingot_link_read(link, INGOT_AT_ARENA_BYTES) < needs->arena_bytes ||
        ingot_link_read(link, INGOT_AT_WEIGHT_ROWS) < needs->weight_rows ||
        ingot_link_read(link, INGOT_AT_SCALE_ROWS) < needs->scale_rows ||
        ingot_link_read(link, INGOT_AT_STAMPS) < needs->stamps)
        link->status = INGOT_BUS_WRONG_DEVICE;
    ingot_link_abort(link, needs->columns);
    ingot_link_load(link, INGOT_DO_LOAD_WEIGHTS, image, needs->weight_rows, row_bytes);
    ingot_link_load(link, INGOT_DO_LOAD_SCALES, image + needs->weight_rows * row_bytes,
                    needs->scale_rows, (size_t)9 * needs->columns);
    ingot_link_leave_tag(link);
}

INGOT_LINK_FUNCTION void ingot_link_start(IngotAccelerator *link, uint32_t entry, uint64_t patience)
{
    if (!link->status && ingot_link_read(link, INGOT_AT_ARGUMENT) != link->tag)
        link->status = INGOT_BUS_REPLACED;
    ingot_link_command(link, INGOT_DO_RUN, entry, patience);
}

/* Stamp 0 is when the inputs had arrived, and stamp n when layer n - 1 ended. */
INGOT_LINK_FUNCTION void ingot_link_finish(IngotAccelerator *link, uint64_t *layer_cycles,
                                           uint32_t layers)
{
    link->cycles += ingot_link_wait(link);
    for (uint32_t i = 0, before = 0; !link->status && i <= layers; i++) {
        link->bus.write(link->bus.context, INGOT_AT_ARGUMENT, i);
        uint32_t stamp = ingot_link_read(link, INGOT_AT_STAMP);
        if (i)
            layer_cycles[i - 1] += stamp - before;
        before = stamp;
    }
    ingot_link_leave_tag(link);
}
