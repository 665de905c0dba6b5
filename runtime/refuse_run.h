/* Ends a run whose sizes are wrong, and notes which check found that. */
#pragma once

static inline int refuse_run(int32_t *failure, int32_t check, int status)
{
    *failure = check;
    return status;
}
