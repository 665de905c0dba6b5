/* All that the example needs from a microphone. */
#ifndef MICROPHONE_H
#define MICROPHONE_H

#include <stdbool.h>
#include <stdint.h>

bool microphone_start(void);
/* Waits for so many samples. Returns false if there will be no more. */
bool microphone_read(int16_t *samples, int count);

#endif
