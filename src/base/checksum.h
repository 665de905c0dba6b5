#ifndef INGOT_BASE_CHECKSUM_H
#define INGOT_BASE_CHECKSUM_H

#include <stddef.h>
#include <stdint.h>

/* CRC-32, as zlib computes it. */
uint32_t checksum_crc32(const void *data, size_t size);

#endif
