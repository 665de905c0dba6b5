/* Listens for keywords in a stream of 16 kHz samples. Nothing here depends on the board. */
#ifndef SPOTTER_H
#define SPOTTER_H

#include <stdint.h>

enum { SAMPLE_RATE = 16000, HOP_SAMPLES = 320 };

void spotter_reset(void);
/* Takes the next 20 ms of sound. Returns the keyword that it completes, or NULL. */
const char *spotter_listen(const int16_t hop[HOP_SAMPLES]);

#endif
