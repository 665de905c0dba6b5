/* Firmware that logs each keyword that it hears, with the time. */
#include <string.h>

#include "board.h"
#include "microphone.h"
#include "spotter.h"

static void log_word(const char *word, uint32_t hops)
{
    char line[32] = "         0 ms: ";
    uint32_t milliseconds = hops * (1000 * HOP_SAMPLES / SAMPLE_RATE);
    for (int place = 9; milliseconds; place--, milliseconds /= 10)
        line[place] = (char)('0' + milliseconds % 10);
    board_log(strncat(line, word, sizeof line - 1 - strlen(line)));
}

int main(void)
{
    static int16_t hop[HOP_SAMPLES];
    if (!microphone_start()) {
        board_log("cannot open sound.raw");
        return 1;
    }
    spotter_reset();
    for (uint32_t hops = 1; microphone_read(hop, HOP_SAMPLES); hops++) {
        const char *word = spotter_listen(hop);
        if (word)
            log_word(word, hops);
    }
    return 0;
}
