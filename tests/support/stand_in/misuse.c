/* Multiplies two tiles with the stand-in, making the mistake that its argument names. */
#include <pthread.h>

#include "simd/amx.h"

static const char *mistake;

static int makes(const char *name)
{
    return strcmp(mistake, name) == 0;
}

static void *multiply(void *result)
{
    static uint8_t bytes[16][64];
    memset(bytes, 0xff, sizeof bytes);
    AMX_ZERO(0);
    AMX_LOAD(1, bytes, makes("overrun") ? 65 : 64);
    AMX_LOAD(makes("unused") ? 3 : 2, bytes, 64);
    AMX_DOT_BYTES(0, 1, makes("twice") ? 1 : 2);
    AMX_STORE(0, result, 64);
    return NULL;
}

int main(int count, char **words)
{
    mistake = words[count - 1];
    AmxConfiguration shapes = {1, 0, {0}, {64, 64, 64}, {16, 16, 16}};
    shapes.palette += makes("palette");
    shapes.bytes[0] += 4 * (makes("wide") - makes("columns"));
    shapes.rows[1] -= makes("rows");
    shapes.rows[2] -= makes("depth");
    if (!makes("unasked"))
        amx_is_ready();
    amx_configure(&shapes);
    if (makes("released"))
        amx_release();
    int32_t sums[16][16] = {{0}};
    pthread_t other;
    if (makes("thread") && pthread_create(&other, NULL, multiply, sums) == 0)
        pthread_join(other, NULL);
    multiply(sums);
    return sums[15][15] != 64 * 255 * -1;
}
