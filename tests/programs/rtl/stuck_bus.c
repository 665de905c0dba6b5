/* Runs the driver of the model `net` against accelerators that misbehave, and prints its statuses.
 * REGISTERS lists what the right one says of itself. */
#include <stdio.h>

#include "net.h"

typedef enum { OTHER_LANES, ALWAYS_BUSY, NEVER_ANSWERS, RAISES_ITS_FLAG } Fault;

static uint32_t argument;

static uint32_t read_register(void *context, uint32_t offset)
{
    static const uint32_t sizes[] = {REGISTERS};
    Fault fault = *(const Fault *)context;
    if (offset == 0x1c)
        return argument;
    if (offset == 0x20)
        return fault == ALWAYS_BUSY ? 1 : fault == RAISES_ITS_FLAG ? 2 : 0;
    return offset < sizeof sizes ? sizes[offset / 4] + (offset == 4 && fault == OTHER_LANES) : 0;
}

static void write_register(void *context, uint32_t offset, uint32_t value)
{
    (void)context;
    if (offset == 0x1c)
        argument = value;
}

static int send(void *context, const void *data, size_t bytes, uint64_t patience)
{
    (void)context, (void)data, (void)bytes, (void)patience;
    return 0;
}

static int receive(void *context, void *data, size_t bytes, uint64_t patience)
{
    (void)context, (void)data, (void)bytes, (void)patience;
    return 1;
}

int main(void)
{
    static _Alignas(NET_ARENA_ALIGN) char arena[NET_ARENA_BYTES];
    for (Fault fault = OTHER_LANES; fault <= RAISES_ITS_FLAG; fault++) {
        IngotBus bus = {&fault, write_register, read_register, send, receive};
        net_device device;
        printf("%d ", net_open(&device, &bus));
        printf("%d\n", net_run(arena, &device, net_input_0(arena), net_output_0(arena)));
        net_close(&device);
    }
    return 0;
}
