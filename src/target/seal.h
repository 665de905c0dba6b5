/* A checksum at the end of a generated file, which shows whether it is still as it was written. */
#ifndef INGOT_TARGET_SEAL_H
#define INGOT_TARGET_SEAL_H

#include "target/output.h"

enum { CHECKSUM_DIGITS = 16 };

/* What follows the digits. */
#define SEAL_C_END " */\n"
#define SEAL_HTML_END " -->\n"

typedef enum { SEAL_ABSENT, SEAL_INTACT, SEAL_BROKEN } Seal;

uint64_t checksum_of_file(Context *cx, const OutputFile *file);
uint64_t checksum_of_bytes(Context *cx, Bytes bytes);
const char *checksum_text(Context *cx, uint64_t checksum);

/* Each ends the file with a comment that holds the checksum, and returns its digits. */
const char *seal_as_c(Context *cx, OutputFile *file);
const char *seal_as_html(Context *cx, OutputFile *file);

/* Whether the file ends in the seal of C. Only its last bytes are read. */
bool seal_ends(Bytes contents);
Seal seal_inspect(Context *cx, Bytes contents);

#endif
