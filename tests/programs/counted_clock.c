/* Stands in for clock_gettime, so that a test can choose how busy the machine seems. Each reading
 * is a millisecond after the last, of which the thread had the share in $PROCESSOR_SHARE. */
#include <stdlib.h>
#include <time.h>

int counted_clock(clockid_t clock, struct timespec *time)
{
    static long readings;
    const char *share = getenv("PROCESSOR_SHARE");
    double seconds = (double)++readings / 1e3;
    if (clock != CLOCK_MONOTONIC && share)
        seconds *= strtod(share, NULL);
    time->tv_sec = (time_t)seconds;
    time->tv_nsec = (long)((seconds - (double)time->tv_sec) * 1e9);
    return 0;
}
