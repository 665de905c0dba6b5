#include "target/c/names.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST_STEM = 28 };

/* TensorFlow Lite joins the names of fused operators with semicolons, and the first will do. A path
 * of three parts or more starts with the model's name, and a long one differs at its end. */
static const char *telling_part(Context *cx, const char *name)
{
    const char *end = name + strcspn(name, ";");
    const char *slash = memchr(name, '/', (size_t)(end - name));
    if (slash && memchr(slash + 1, '/', (size_t)(end - slash - 1)))
        name = slash + 1;
    const char *start =
        end - name > 2 * (ptrdiff_t)LONGEST_STEM ? end - 2 * (ptrdiff_t)LONGEST_STEM : name;
    return format(cx, "%.*s", (int)(end - start), start);
}

/* Whole words in lower case, of which the first starts with a letter. */
static const char *stem_of(Context *cx, const char *name)
{
    const char *words = identifier_characters(cx, telling_part(cx, name));
    while ((strlen(words) > LONGEST_STEM || isdigit((unsigned char)*words)) && strchr(words, '_'))
        words = strchr(words, '_') + 1;
    bool needs_word = !isalpha((unsigned char)*words);
    char *stem = (char *)format(cx, "%s%.*s", needs_word ? "node" : "", LONGEST_STEM, words);
    for (char *at = stem; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    return stem;
}

const char *names_make(Names *names, const char *owner, const char *role, int number)
{
    Context *cx = names->cx;
    const char *name = format(cx, "%s_%s_%d", stem_of(cx, owner), role, number);
    int *uses = table_get_named(&names->taken, name);
    if (uses)
        return format(cx, "%s_%d", name, ++*uses + 1);
    table_put_named(cx, &names->taken, name, NEW(cx, int));
    return name;
}

const char *names_find(const Names *names, const Storage *storage)
{
    return table_get(&names->by_storage, &storage, sizeof storage);
}

static const char *role_of(const Argument *argument)
{
    if (argument->storage->space == SPACE_CONSTANT)
        return argument->storage->role;
    if (argument->storage->space == SPACE_STATE)
        return "state";
    return argument->use == USE_SCRATCH ? "scratch" : "result";
}

void names_give(Names *names, const Plan *plan, int first)
{
    for (int i = 0; i < plan->layers.count; i++) {
        const Layer *layer = plan->layers.items[i];
        for (int j = 0; j < layer->arguments.count; j++) {
            const Argument *argument = &layer->arguments.items[j];
            const Storage *storage = argument->storage;
            if (storage->input >= 0 || storage->output >= 0 || storage == plan->failure ||
                names_find(names, storage))
                continue;
            bool has_own = storage->origin && storage->space != SPACE_ARENA;
            const char *name = names_make(names, has_own ? storage->origin->name : layer->name,
                                          role_of(argument), first + i);
            table_put(names->cx, &names->by_storage, &storage, sizeof storage, (void *)name);
        }
    }
}
