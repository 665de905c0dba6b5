/* QEMU's board has no microphone, so this reads the host's file sound.raw through semihosting. On a
 * real board, an I2S or PDM driver takes its place. */
#include "microphone.h"

enum { OPEN = 1, READ = 6, READ_BINARY = 1 };

static uint32_t file;

static uint32_t ask_host(uint32_t operation, const uint32_t *arguments)
{
    register uint32_t r0 __asm__("r0") = operation;
    register const uint32_t *r1 __asm__("r1") = arguments;
    __asm__ volatile("bkpt 0xab" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

bool microphone_start(void)
{
    static const char name[] = "sound.raw";
    file = ask_host(OPEN, (const uint32_t[]){(uintptr_t)name, READ_BINARY, sizeof name - 1});
    return file != UINT32_MAX;
}

bool microphone_read(int16_t *samples, int count)
{
    uint32_t bytes = (uint32_t)count * sizeof *samples;
    uint32_t unread = ask_host(READ, (const uint32_t[]){file, (uintptr_t)samples, bytes});
    return unread == 0;
}
