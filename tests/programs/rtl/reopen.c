/* Runs the model `net` on the simulated accelerator through a bus that gives up part of the way
 * into an output, and leaves an input beat on offer too. Then it opens the device again, and prints
 * the statuses and the answer to the input in the file that is its argument. */
#include <stdio.h>

#include "net.h"

enum { BEAT_BYTES = 4 };

IngotBus ingot_simulator_open(const char *waveform);

static IngotBus simulator;
static size_t bytes_before_failing;

static int failing_receive(void *context, void *data, size_t bytes, uint64_t patience)
{
    (void)bytes;
    simulator.receive(context, data, bytes_before_failing, patience);
    simulator.send(context, "junk", BEAT_BYTES, patience);
    return 1;
}

static void print_bytes(const int8_t *bytes, int count)
{
    for (int i = 0; i < count; i++)
        printf("%02x", (uint8_t)bytes[i]);
}

int main(int count, char **words)
{
    static _Alignas(NET_ARENA_ALIGN) char arena[NET_ARENA_BYTES];
    int8_t input[NET_INPUT_0_COUNT], zeros[NET_INPUT_0_COUNT] = {0};
    int8_t output[NET_OUTPUT_0_COUNT];
    FILE *file = count == 2 ? fopen(words[1], "rb") : NULL;
    if (!file)
        return 1;
    size_t inputs = fread(input, sizeof input, 1, file);
    fclose(file);
    simulator = ingot_simulator_open(NULL);
    IngotBus failing = simulator;
    failing.receive = failing_receive;
    for (; inputs && bytes_before_failing < sizeof output; bytes_before_failing += BEAT_BYTES) {
        net_device device;
        net_open(&device, &failing);
        printf("%d ", net_run(arena, &device, zeros, output));
        printf("%d ", net_open(&device, &simulator));
        printf("%d ", net_run(arena, &device, input, output));
        print_bytes(output, sizeof output);
        printf("\n");
    }
    return 0;
}
