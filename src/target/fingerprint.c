#include "target/fingerprint.h"

#include <ctype.h>
#include <string.h>

#include "target/seal.h"

Fingerprint fingerprint_new(Context *cx, const char *model_name)
{
    return (Fingerprint){{format(cx, "%s_", model_name),
                          format(cx, "%s_", upper_case(cx, model_name)),
                          format(cx, "INGOT_MODEL_%s_", model_name)},
                         .tokens = text_new(cx)};
}

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static const char *word_end(const char *at)
{
    while (isalnum((unsigned char)*at) || *at == '_')
        at++;
    return at;
}

static const char *quoted_end(const char *start)
{
    const char *at = start + 1;
    while (*at && *at != *start && *at != '\n')
        at += at[0] == '\\' && at[1] ? 2 : 1;
    return at + (*at == *start);
}

/* The end of what names_make gave, which is a stem, a role and a number; or NULL. An instruction
 * set's name may follow. A script's call of a function of the user's, which is printed as
 * `(name)(`, means that very name. */
static const char *made_name_end(const char *word, const char *end)
{
    const char *found = NULL;
    int parts = 1;
    for (const char *at = word; islower((unsigned char)*word) && at < end; at++)
        if (*at == '_' && ++parts > 2 && isdigit((unsigned char)at[1]))
            found = at + 1 + strspn(at + 1, "0123456789");
    return found && starts_with(end, ")(") && starts_with(word - 2, " (") ? NULL : found;
}

/* Numbering names consistently cannot make two different programs equal. */
static void add_numbered(Fingerprint *fingerprint, const char *word, size_t length)
{
    Context *cx = fingerprint->tokens.cx;
    const char *number = table_get(&fingerprint->numbers, word, length);
    if (!number) {
        number = format(cx, "@%d", (int)fingerprint->numbers.count);
        table_put(cx, &fingerprint->numbers, word, length, (void *)number);
    }
    text_add(&fingerprint->tokens, number);
}

static void add_without_prefix(Fingerprint *fingerprint, const char *word, const char *end)
{
    for (int i = COUNT(fingerprint->prefixes) - 1; i >= 0; i--)
        if (starts_with(word, fingerprint->prefixes[i])) {
            text_print(&fingerprint->tokens, "$%d", i);
            word += strlen(fingerprint->prefixes[i]);
            break;
        }
    text_add_bytes(&fingerprint->tokens, word, (size_t)(end - word));
}

/* Where the part of a word ends that may differ between two trainings; or NULL. The model's own
 * functions count whole, but a layer's name may start as theirs do. */
static const char *numbered_end(const Fingerprint *fingerprint, const char *word, const char *end)
{
    const char *prefix = fingerprint->prefixes[0];
    if (!starts_with(word, prefix) || !islower((unsigned char)word[strlen(prefix)]))
        return made_name_end(word, end);
    const char *alone = format(fingerprint->tokens.cx, "%.*s", (int)(end - word), word);
    return strstr(alone, "_layer_") ? made_name_end(word, end) : end;
}

static const char *add_word(Fingerprint *fingerprint, const char *word)
{
    const char *end = word_end(word);
    const char *rest = numbered_end(fingerprint, word, end);
    if (rest) {
        add_numbered(fingerprint, word, (size_t)(rest - word));
        text_add_bytes(&fingerprint->tokens, rest, (size_t)(end - rest));
    } else {
        add_without_prefix(fingerprint, word, end);
    }
    text_add(&fingerprint->tokens, " ");
    return end;
}

/* The lines that tie a source to its header hold a hash of the header's names. */
static bool is_pairing(const Fingerprint *fingerprint, const char *at)
{
    const char *prefix = fingerprint->prefixes[2];
    return starts_with(at, prefix) && starts_with(at + strlen(prefix), "PAIRING");
}

/* Strings are messages and file names, but for a list of classes, whose lines continue a macro. */
void fingerprint_add(Fingerprint *fingerprint, const char *code)
{
    for (const char *at = code; *at;) {
        if (starts_with(at, "/*")) {
            at = strstr(at, "*/") + 2;
        } else if (is_pairing(fingerprint, at)) {
            at += strcspn(at, "\n");
        } else if (*at == '"' || *at == '\'') {
            const char *end = quoted_end(at);
            bool counts = *at == '\'' || starts_with(end, ", \\\n");
            text_add_bytes(&fingerprint->tokens, at, counts ? (size_t)(end - at) : 1);
            at = end;
        } else if (word_end(at) > at) {
            at = add_word(fingerprint, at);
        } else {
            text_add_bytes(&fingerprint->tokens, at, !isspace((unsigned char)*at));
            at++;
        }
    }
}

uint64_t fingerprint_value(const Fingerprint *fingerprint)
{
    const Text *tokens = &fingerprint->tokens;
    return checksum_of_bytes(tokens->cx, (Bytes){(const uint8_t *)tokens->data, tokens->size});
}
