/* The generated API as programs know it. This compiles only while the headers agree.
 * `plain` is the int8 digits model with --self-test, and `learner` the float one with --train.
 * `passed` is as `plain`, with --weights runtime. */
#define INGOT_PROFILE
#include "learner.h"
#include "passed.h"
#include "plain.h"

_Static_assert(PLAIN_ARENA_BYTES > 0 && LEARNER_STATE_BYTES > 0 && LEARNER_CHECKPOINT_BYTES > 0,
               "sizes");
_Static_assert(PLAIN_INPUT_0_COUNT == 64 && PLAIN_INPUT_0_RANK == 4 && PLAIN_INPUT_0_DIM_0 == 1 &&
                   PLAIN_INPUT_0_DIM_1 == 8 && PLAIN_INPUT_0_ZERO_POINT == -128,
               "the input");
_Static_assert(PLAIN_OUTPUT_0_COUNT == 10 && PLAIN_OUTPUT_0_RANK == 2 &&
                   PLAIN_OUTPUT_0_DIM_1 == 10 && PLAIN_OUTPUT_0_ZERO_POINT == -128,
               "the output");
_Static_assert(_Generic(PLAIN_INPUT_0_SCALE *PLAIN_OUTPUT_0_SCALE, float : 1), "scales");

_Static_assert(PLAIN_STATUS_BAD_INDEX == 16 && PLAIN_STATUS_ASSERTION == 17, "statuses");
_Static_assert(PLAIN_STATUS_WRONG_WEIGHTS == 18, "statuses");

_Alignas(PLAIN_ARENA_ALIGN) unsigned char arena[PLAIN_ARENA_BYTES];

typedef uint32_t Clock(void);
typedef void Log(const char *);

int plain_run(void *, const int8_t *, int8_t *);
const char *plain_failure(const void *);
int8_t *plain_input_0(void *);
int8_t *plain_output_0(void *);
void plain_profile(void *, int, Clock *, Log *);
int plain_self_test(void *);

void learner_reset(void *);
int learner_run(void *, void *, const float *, float *);
const char *learner_failure(const void *);
float *learner_input_0(void *);
float *learner_output_0(void *);
void learner_profile(void *, void *, int, Clock *, Log *);
float learner_train_step(void *, void *, const float *, float *, int32_t, float);
int learner_save(const void *, int (*)(void *, const void *, size_t), void *);
int learner_load(void *, const void *);

_Static_assert(PASSED_WEIGHTS_BYTES % PASSED_WEIGHTS_ALIGN == 0 && PASSED_WEIGHTS_FINGERPRINT != 0,
               "the weights");

int passed_check_weights(const void *, size_t, const void **);
int passed_run(void *, const void *, const int8_t *, int8_t *);
const char *passed_failure(const void *);
int8_t *passed_input_0(void *);
int8_t *passed_output_0(void *);
float passed_input_0_scale(const void *);
int32_t passed_input_0_zero_point(const void *);
float passed_output_0_scale(const void *);
int32_t passed_output_0_zero_point(const void *);
void passed_profile(void *, const void *, int, Clock *, Log *);
int passed_self_test(void *, const void *);
