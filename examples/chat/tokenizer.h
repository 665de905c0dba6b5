/* Text to tokens and back. tokenizer/lib.rs has these functions, which print why they fail. */
#ifndef TOKENIZER_H
#define TOKENIZER_H

#include <stddef.h>
#include <stdint.h>

typedef struct Tokenizer Tokenizer;

/* From a tokenizer.json, or NULL. */
Tokenizer *tokenizer_open(const char *path);

/* Writes up to `room` tokens for a line of UTF-8, without the space around it. Text that spells a
 * special token stays text. Returns how many tokens the line has, or -1. */
ptrdiff_t tokenizer_encode(const Tokenizer *tokenizer, const char *line, size_t size,
                           int64_t *tokens, size_t room);

/* Starts a new text for tokenizer_step. */
void tokenizer_restart(Tokenizer *tokenizer);
/* The whole characters that this token completes, which may be none. They last until the next call.
 */
const char *tokenizer_step(Tokenizer *tokenizer, uint32_t token, size_t *size);

#endif
