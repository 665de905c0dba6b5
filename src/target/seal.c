#include "target/seal.h"

#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "base/mapping.h"
#include "base/text.h"

/* The checksum covers everything up to the end of these words. */
#define LABEL "Ingot checksum: "

uint64_t checksum_of_file(Context *cx, const OutputFile *file)
{
    XXH3_state_t *state = XXH3_createState();
    if (!state)
        fail(cx, STATUS_FAILED, "error: out of memory");
    XXH3_64bits_reset(state);
    for (int i = 0; i < file->parts.count; i++)
        for (Bytes rest = file->parts.items[i]; rest.size;) {
            Bytes piece = mapping_next_piece(cx, &rest);
            XXH3_64bits_update(state, piece.data, piece.size);
        }
    uint64_t checksum = XXH3_64bits_digest(state);
    XXH3_freeState(state);
    return checksum;
}

uint64_t checksum_of_bytes(Context *cx, Bytes bytes)
{
    return checksum_of_file(cx, &(OutputFile){.parts = {&bytes, 1, 1}});
}

const char *checksum_text(Context *cx, uint64_t checksum)
{
    return format(cx, "%016" PRIx64, checksum);
}

static const char *seal(Context *cx, OutputFile *file, const char *start, const char *end)
{
    output_append(cx, file, start);
    const char *digits = checksum_text(cx, checksum_of_file(cx, file));
    output_append(cx, file, format(cx, "%s%s", digits, end));
    return digits;
}

const char *seal_as_c(Context *cx, OutputFile *file)
{
    return seal(cx, file, "\n/* " LABEL, SEAL_C_END);
}

const char *seal_as_html(Context *cx, OutputFile *file)
{
    return seal(cx, file, "<!-- " LABEL, SEAL_HTML_END);
}

bool seal_ends(Bytes contents)
{
    size_t length = strlen(LABEL) + CHECKSUM_DIGITS + strlen(SEAL_C_END);
    return contents.size >= length &&
           memcmp(contents.data + contents.size - length, LABEL, strlen(LABEL)) == 0;
}

static bool ends_with(Context *cx, Bytes rest, const char *digits, const char *end)
{
    const char *wanted = format(cx, "%s%s", digits, end);
    return rest.size == strlen(wanted) && memcmp(rest.data, wanted, rest.size) == 0;
}

/* The label is looked for everywhere, since an edit may add text after it. */
Seal seal_inspect(Context *cx, Bytes contents)
{
    size_t length = strlen(LABEL), covered = contents.size;
    while (covered >= length && memcmp(contents.data + covered - length, LABEL, length) != 0)
        covered--;
    if (covered < length)
        return SEAL_ABSENT;
    const char *digits = checksum_text(cx, checksum_of_bytes(cx, (Bytes){contents.data, covered}));
    Bytes rest = {contents.data + covered, contents.size - covered};
    return ends_with(cx, rest, digits, SEAL_C_END) || ends_with(cx, rest, digits, SEAL_HTML_END)
               ? SEAL_INTACT
               : SEAL_BROKEN;
}
