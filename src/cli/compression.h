/* What --compress adds to a report, for people. Both print nothing for a report without it. */
#ifndef INGOT_CLI_COMPRESSION_H
#define INGOT_CLI_COMPRESSION_H

#include <jansson.h>

/* What was saved and lost in all, and what stays as it was. */
void compression_print_summary(const json_t *report);
/* The same for each tensor. */
void compression_print_tensors(const json_t *report);

#endif
