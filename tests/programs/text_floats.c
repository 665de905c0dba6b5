/* Runs a float model on a line of text for each number, which every system passes on unchanged. */
#include <stdio.h>
#include <stdlib.h>

#include <text_floats-model.h>

static _Alignas(NET_ARENA_ALIGN) unsigned char arena[NET_ARENA_BYTES];

int main(void)
{
    char line[64];
    for (int i = 0; i < NET_INPUT_0_COUNT && fgets(line, sizeof line, stdin); i++)
        net_input_0(arena)[i] = strtof(line, NULL);
    int status = net_run(arena, net_input_0(arena), net_output_0(arena));
    for (int i = 0; i < NET_OUTPUT_0_COUNT; i++)
        printf("%.9g\n", net_output_0(arena)[i]);
    return status;
}
