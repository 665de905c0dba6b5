/* Stands in for the header that tests/support/varying.py writes, so that varying.c can be linted.
 */
#define NET_ARENA_BYTES 64
#define ARGUMENTS 2
#define RUN net_run(at[0], at[1])
#define RESET (void)0

int net_run(void *arena, float *output_0);
const char *net_failure(const void *arena);
