/* Finds the word that the user meant. */
#include <string.h>
#include <strings.h>

#include "api/handle.h"
#include "base/integer.h"

enum { MAX_WORD_LENGTH = 40 };

/* Insertions, deletions, replacements and swaps of neighbours each count one. */
static int64_t edit_distance(const char *a, int64_t a_length, const char *b, int64_t b_length)
{
    int64_t cost[MAX_WORD_LENGTH + 1][MAX_WORD_LENGTH + 1] = {{0}};
    for (int64_t i = 0; i <= a_length; i++)
        for (int64_t j = 0; j <= b_length; j++) {
            cost[i][j] = i + j;
            if (!i || !j)
                continue;
            bool differs = strncasecmp(&a[i - 1], &b[j - 1], 1) != 0;
            cost[i][j] =
                smaller(smaller(cost[i - 1][j], cost[i][j - 1]) + 1, cost[i - 1][j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = smaller(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    return cost[a_length][b_length];
}

const char *ingot_suggest(const char *word, const char *const *choices)
{
    int64_t length = (int64_t)strnlen(word, MAX_WORD_LENGTH);
    int64_t least = larger(length / 3, 1) + 1;
    const char *nearest = NULL, *containing = NULL;
    for (; *choices; choices++) {
        int64_t distance =
            edit_distance(word, length, *choices, (int64_t)strnlen(*choices, MAX_WORD_LENGTH));
        if (distance < least) {
            least = distance;
            nearest = *choices;
        }
        bool is_shorter = !containing || strlen(*choices) < strlen(containing);
        if (is_shorter && length > 2 && strstr(*choices, word))
            containing = *choices;
    }
    return nearest ? nearest : containing;
}

_Noreturn void handle_refuse_choice(Context *cx, const char *what, const char *word,
                                    const char *const *choices)
{
    Text list = text_new(cx);
    for (int i = 0; choices[i]; i++)
        text_print(&list, "%s%s", i ? ", " : "", choices[i]);
    const char *meant = ingot_suggest(word, choices);
    fail(cx, STATUS_BAD_USAGE, "error: unknown %s '%s'%s\n  help: the choices are %s", what,
         printable(cx, word), meant ? format(cx, "; did you mean '%s'?", meant) : "",
         text_string(&list));
}

int handle_choose(Context *cx, const char *what, const char *word, const char *const *choices)
{
    for (int i = 0; choices[i]; i++)
        if (strcmp(word, choices[i]) == 0)
            return i;
    handle_refuse_choice(cx, what, word, choices);
}
