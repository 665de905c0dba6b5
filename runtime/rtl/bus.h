#ifndef INGOT_BUS_H
#define INGOT_BUS_H

#include <stddef.h>
#include <stdint.h>

/* The way to the accelerator, which your platform supplies. */
typedef struct {
    void *context;

    /* The AXI4-Lite registers, by their offset in bytes. */
    void (*write)(void *context, uint32_t offset, uint32_t value);
    uint32_t (*read)(void *context, uint32_t offset);

    /* One packet of a stream. `send` fills its last beat up with anything. Each returns 0, or gives
     * up once the accelerator has kept it waiting for more than `patience` of its cycles. One that
     * gives up must stop its DMA and empty its own buffers, but for a beat that is on offer. */
    int (*send)(void *context, const void *data, size_t bytes, uint64_t patience);
    int (*receive)(void *context, void *data, size_t bytes, uint64_t patience);
} IngotBus;

enum {
    INGOT_BUS_WRONG_DEVICE = 1, /* not this accelerator, other lanes, or too little memory */
    INGOT_BUS_TIMED_OUT,
    INGOT_BUS_REFUSED, /* it raised its error flag */
    INGOT_BUS_CLOSED,
    INGOT_BUS_REPLACED /* it was reset, or holds the image of another model */
};

typedef struct {
    IngotBus bus;
    int status;
    uint32_t tag; /* of the image that it loaded */
    uint64_t patience;
    uint64_t load_cycles; /* for the weights, once */
    uint64_t cycles;      /* of all runs, with their inputs and outputs */
} IngotAccelerator;

#endif
