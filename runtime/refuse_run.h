/* Ends a run whose sizes are wrong, and notes which check found that. */
#pragma once

/* Define this to see each size that a run learns, before the check of that number tests it. */
#ifndef INGOT_SIZE_LEARNED
#define INGOT_SIZE_LEARNED(check, value) (void)0
#endif

static inline int refuse_run(int32_t *failure, int32_t check, int status)
{
    *failure = check;
    return status;
}
