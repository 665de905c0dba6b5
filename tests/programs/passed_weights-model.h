/* For the linter. A test makes its own, which includes the model's header. */
#include <stddef.h>
#include <stdint.h>

#define NET_ARENA_BYTES 64
#define NET_ARENA_ALIGN 64
#define NET_WEIGHTS_BYTES 8192
#define NET_WEIGHTS_ALIGN 64
#define NET_INPUT_0_COUNT 1
#define NET_STATUS_WRONG_WEIGHTS 18

int net_check_weights(const void *weights, size_t bytes, const void **checked);
int net_run(void *arena, const void *weights, const float *input_0, float *output_0);
float *net_input_0(void *arena);
float *net_output_0(void *arena);
