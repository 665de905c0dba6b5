/* Stands in for the tokenizer of examples/chat, which takes minutes to build: a token is a byte. */
#include "../../examples/chat/tokenizer.h"

struct Tokenizer {
    unsigned char last;
};

Tokenizer *tokenizer_open(const char *path)
{
    static Tokenizer only;
    (void)path;
    return &only;
}

ptrdiff_t tokenizer_encode(const Tokenizer *tokenizer, const char *line, size_t size,
                           int64_t *tokens, size_t room)
{
    (void)tokenizer;
    size -= line[size - 1] == '\n';
    for (size_t i = 0; i < size && i < room; i++)
        tokens[i] = (unsigned char)line[i];
    return (ptrdiff_t)size;
}

void tokenizer_restart(Tokenizer *tokenizer)
{
    tokenizer->last = 0;
}

const char *tokenizer_step(Tokenizer *tokenizer, uint32_t token, size_t *size)
{
    tokenizer->last = (unsigned char)token;
    *size = token == tokenizer->last;
    return (const char *)&tokenizer->last;
}
