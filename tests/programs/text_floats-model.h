/* Stands in for a model's header, so that the linter can read text_floats.c. */
enum { NET_ARENA_ALIGN = 16, NET_ARENA_BYTES = 16, NET_INPUT_0_COUNT = 1, NET_OUTPUT_0_COUNT = 1 };

int net_run(void *arena, const float *input_0, float *output_0);
float *net_input_0(void *arena);
float *net_output_0(void *arena);
