/* Runs the models `net` and `other`, which differ only in their weights, on one simulated
 * accelerator. For each run it prints the status and, if that is 0, the answer to the input in the
 * file that is its argument. */
#include <stdio.h>

#include "net.h"
#include "other.h"

IngotBus ingot_simulator_open(const char *waveform);

static _Alignas(NET_ARENA_ALIGN) char arena[NET_ARENA_BYTES];
static int8_t input[NET_INPUT_0_COUNT], output[NET_OUTPUT_0_COUNT];

static void print_result(int status)
{
    if (status == INGOT_BUS_REPLACED)
        printf("replaced");
    else if (status != 0)
        printf("status %d", status);
    for (int i = 0; status == 0 && i < NET_OUTPUT_0_COUNT; i++)
        printf("%02x", (uint8_t)output[i]);
    printf("\n");
}

int main(int count, char **words)
{
    FILE *file = count == 2 ? fopen(words[1], "rb") : NULL;
    if (!file)
        return 1;
    size_t inputs = fread(input, sizeof input, 1, file);
    fclose(file);
    IngotBus bus = ingot_simulator_open(NULL);
    net_device net, twin;
    other_device other;
    if (!inputs || net_open(&net, &bus))
        return 1;
    print_result(net_run(arena, &net, input, output));

    /* The run that is refused must leave the other model's image alone. */
    other_open(&other, &bus);
    print_result(net_run(arena, &net, input, output));
    print_result(other_run(arena, &other, input, output));

    /* Two handles of one model share its image. */
    net_open(&net, &bus);
    net_open(&twin, &bus);
    print_result(net_run(arena, &net, input, output));
    print_result(net_run(arena, &twin, input, output));
    print_result(other_run(arena, &other, input, output));

    /* An accelerator that has just been reset holds no image. */
    net.link.bus = ingot_simulator_open(NULL);
    print_result(net_run(arena, &net, input, output));
    return 0;
}
