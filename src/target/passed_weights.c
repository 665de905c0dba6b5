#include "target/passed_weights.h"

#include <string.h>

#include "base/integer.h"
#include "base/mapping.h"
#include "base/text.h"
#include "shapes/weights_file.h"
#include "target/fingerprint.h"
#include "target/seal.h"

enum { ENDING_BYTES = sizeof(uint64_t) + WEIGHTS_MARK_BYTES, BLOCK = WEIGHTS_BLOCK_BYTES };

int64_t passed_weights_add(Context *cx, PassedWeights *weights, Bytes bytes)
{
    int64_t offset = weights->data_bytes;
    weights->data_bytes += round_up((int64_t)bytes.size, weights->alignment);
    size_t padding = (size_t)(weights->data_bytes - offset) - bytes.size;
    list_push(cx, &weights->parts, bytes);
    if (padding)
        list_push(cx, &weights->parts, (Bytes){allocate(cx, 1, padding), padding});
    return offset;
}

static int64_t count_blocks(int64_t bytes)
{
    return round_up(bytes, BLOCK) / BLOCK;
}

static int64_t bytes_from(const PassedWeights *weights, int64_t start)
{
    return round_up(start + weights->data_bytes + ENDING_BYTES, WEIGHTS_ROW_BYTES);
}

/* The checksums cover each other, so making room for them may call for more. */
int64_t passed_weights_start(const PassedWeights *weights)
{
    for (int64_t start = sizeof(WeightsHeader);;) {
        int64_t checksums = count_blocks(bytes_from(weights, start));
        int64_t needed = (int64_t)offsetof(WeightsHeader, checksum) + 8 * checksums;
        if (needed <= start)
            return start;
        start = round_up(needed, WEIGHTS_ROW_BYTES);
    }
}

int64_t passed_weights_bytes(const PassedWeights *weights)
{
    return bytes_from(weights, passed_weights_start(weights));
}

int64_t passed_weights_overhead(int64_t data_bytes)
{
    return passed_weights_bytes(&(PassedWeights){.data_bytes = data_bytes}) - data_bytes +
           WEIGHTS_ROW_BYTES;
}

/* Collects a file's bytes into aligned blocks, and takes the checksum of each. */
typedef struct {
    uint32_t block[BLOCK / sizeof(uint32_t)];
    size_t position, bytes;
    uint64_t *checksums;
} Summing;

static void sum_bytes(Summing *summing, Bytes bytes)
{
    while (bytes.size) {
        size_t filled = summing->position % BLOCK, number = summing->position / BLOCK;
        size_t taken = bytes.size < BLOCK - filled ? bytes.size : BLOCK - filled;
        memcpy((uint8_t *)summing->block + filled, bytes.data, taken);
        bytes = (Bytes){bytes.data + taken, bytes.size - taken};
        summing->position += taken;
        if (filled + taken == BLOCK || summing->position == summing->bytes)
            summing->checksums[number] =
                weights_checksum(summing->block + (number ? 0 : WEIGHTS_LANES),
                                 summing->block + (filled + taken) / sizeof(uint32_t));
    }
}

static void sum_part(Context *cx, Summing *summing, Bytes part)
{
    while (part.size)
        sum_bytes(summing, mapping_next_piece(cx, &part));
}

/* The file's first part, with the header and the checksums, is `front`. Its blocks hold the
 * checksums of later ones, so they are done last, and backwards. */
static void fill_in_checksums(Context *cx, const OutputFile *file, uint8_t *front, size_t bytes)
{
    Summing *summing = NEW(cx, Summing);
    summing->bytes = bytes;
    summing->checksums = (uint64_t *)(front + offsetof(WeightsHeader, checksum));
    for (int i = 0; i < file->parts.count; i++)
        sum_part(cx, summing, file->parts.items[i]);
    size_t front_bytes = file->parts.items[0].size;
    for (int64_t block = count_blocks((int64_t)front_bytes) - 1; block >= 0; block--) {
        size_t start = summing->position = (size_t)block * BLOCK, end = start + BLOCK;
        for (int i = 0; i < file->parts.count && summing->position < end; i++) {
            Bytes part = file->parts.items[i];
            size_t skipped = i ? 0 : start, left = part.size - skipped;
            size_t wanted = end - summing->position;
            sum_bytes(summing, (Bytes){part.data + skipped, left < wanted ? left : wanted});
        }
    }
}

static OutputFile file_for(Context *cx, const PassedWeights *weights, uint64_t fingerprint)
{
    size_t start = (size_t)passed_weights_start(weights);
    size_t bytes = (size_t)passed_weights_bytes(weights);
    size_t back_bytes = bytes - start - (size_t)weights->data_bytes;
    WeightsHeader header = {.format = WEIGHTS_FORMAT,
                            .alignment = (uint32_t)weights->alignment,
                            .bytes = bytes,
                            .fingerprint = fingerprint};
    memcpy(header.magic, WEIGHTS_MAGIC, sizeof header.magic);
    uint8_t *front = allocate(cx, 1, start), *back = allocate(cx, 1, back_bytes + 1);
    memcpy(front, &header, sizeof header);
    memcpy(back + back_bytes - ENDING_BYTES, &fingerprint, sizeof fingerprint);
    memcpy(back + back_bytes - WEIGHTS_MARK_BYTES, WEIGHTS_MARK, sizeof WEIGHTS_MARK);

    OutputFile file = {0};
    list_push(cx, &file.parts, (Bytes){front, start});
    for (int i = 0; i < weights->parts.count; i++)
        list_push(cx, &file.parts, weights->parts.items[i]);
    list_push(cx, &file.parts, (Bytes){back, back_bytes});
    fill_in_checksums(cx, &file, front, bytes);
    return file;
}

static const char *whole_text(Context *cx, const OutputFile *file)
{
    Text text = text_new(cx);
    for (int i = 0; i < file->parts.count; i++)
        text_add_bytes(&text, file->parts.items[i].data, file->parts.items[i].size);
    return text_string(&text);
}

static const char *with_fingerprint(Context *cx, const char *code, uint64_t fingerprint)
{
    Text text = text_new(cx);
    for (const char *at; (at = strstr(code, FINGERPRINT_PLACE));
         code = at + strlen(FINGERPRINT_PLACE))
        text_print(&text, "%.*s0x%s", (int)(at - code), code, checksum_text(cx, fingerprint));
    text_add(&text, code);
    return text_string(&text);
}

void passed_weights_finish(Context *cx, const PassedWeights *weights, const char *name,
                           Output *output)
{
    Fingerprint fingerprint = fingerprint_new(cx, name);
    const char **texts = NEW_ARRAY(cx, const char *, output->files.count);
    for (int i = 0; i < output->files.count; i++) {
        texts[i] = whole_text(cx, &output->files.items[i]);
        fingerprint_add(&fingerprint, texts[i]);
    }
    uint64_t value = fingerprint_value(&fingerprint);
    for (int i = 0; i < output->files.count; i++) {
        OutputFile *file = &output->files.items[i];
        *file = output_text_file(cx, file->name, with_fingerprint(cx, texts[i], value));
    }
    OutputFile file = file_for(cx, weights, value);
    file.name = format(cx, "%s.weights", name);
    list_push(cx, &output->files, file);
    output->passed_weights = (PassedFacts){passed_weights_bytes(weights), .fingerprint = value};
}

bool passed_weights_are_intact(Context *cx, Bytes contents)
{
    WeightsHeader header;
    if (contents.size <= sizeof header || contents.size % WEIGHTS_ROW_BYTES)
        return false;
    memcpy(&header, contents.data, sizeof header);
    if (memcmp(header.magic, WEIGHTS_MAGIC, sizeof header.magic) != 0 ||
        header.bytes != contents.size)
        return false;
    size_t blocks = (size_t)count_blocks((int64_t)contents.size);
    Summing *summing = NEW(cx, Summing);
    summing->bytes = contents.size;
    summing->checksums = NEW_ARRAY(cx, uint64_t, blocks);
    sum_part(cx, summing, contents);
    return memcmp(summing->checksums, contents.data + offsetof(WeightsHeader, checksum),
                  blocks * sizeof(uint64_t)) == 0;
}
