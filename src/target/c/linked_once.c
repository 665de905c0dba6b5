#include "target/c/linked_once.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <xxhash.h>

#include "target/runtime.h"

static const char name_characters[] = "abcdefghijklmnopqrstuvwxyz_0123456789";

typedef struct {
    Context *cx;
    uint64_t version; /* of the kernels, for this instruction set */
    Table functions, aliased;
    Text before, after;
} Aliases;

static bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The function that a line defines, as `SHARED void name(` or `MACRO(name`; or NULL. */
static const char *shared_function(const char *line)
{
    const char *bracket = line + strcspn(line, "(\n");
    if (*bracket != '(' || !isupper((unsigned char)*line))
        return NULL;
    if (!starts_with(line, "SHARED "))
        return isupper((unsigned char)bracket[-1]) ? bracket + 1 : NULL;
    while (strchr(name_characters, bracket[-1]))
        bracket--;
    return bracket;
}

static void find_functions(Aliases *aliases, const char *code)
{
    for (const char *line = code; *line; line = strchr(line, '\n') + 1) {
        const char *name = shared_function(line);
        if (name && islower((unsigned char)*name))
            table_put(aliases->cx, &aliases->functions, name, strspn(name, name_characters),
                      aliases);
    }
}

static void add_alias(Aliases *aliases, const char *name)
{
    if (table_get_named(&aliases->aliased, name))
        return;
    table_put_named(aliases->cx, &aliases->aliased, name, aliases);
    const char *common = format(aliases->cx, "ingot_%s_%" PRIu64, name, aliases->version);
    text_print(&aliases->before, "LINK_ONCE(%s, %s);\n#define %s %s\n", name, common, name, common);
    text_print(&aliases->after, "#undef %s\n", name);
}

/* For each function that the text names, and each table of them whose address it takes. */
static void add_aliases(Aliases *aliases, const char *text)
{
    for (const char *at = text; *at;) {
        size_t length = strspn(at, name_characters);
        if (length && ((at > text && at[-1] == '&') || table_get(&aliases->functions, at, length)))
            add_alias(aliases, format(aliases->cx, "%.*s", (int)length, at));
        at += length ? length : 1;
    }
}

static void add_plan(Aliases *aliases, const Plan *plan)
{
    for (int i = 0; i < plan->layers.count; i++) {
        const KernelCall *call = plan->layers.items[i]->call;
        if (!call)
            continue;
        add_aliases(aliases, call->function);
        for (int j = 0; j < call->parameters.count; j++)
            if (call->parameters.items[j].symbol)
                add_aliases(aliases, call->parameters.items[j].symbol);
    }
}

const char *print_kernel_aliases(Printer *p, const Emitter *emitters, int count)
{
    const Isa *isa = p->prelude->isa;
    if (isa->core == CORE_NONE)
        return "";
    uint64_t version = XXH3_64bits_withSeed(isa->header, strlen(isa->header), runtime_checksum());
    Aliases aliases = {p->cx, version, .before = text_new(p->cx), .after = text_new(p->cx)};
    find_functions(&aliases, text_string(&p->prelude->text));
    for (int i = 0; i < count; i++)
        add_plan(&aliases, emitters[i].plan);
    if (!aliases.before.size)
        return "";
    prelude_need_file(p->prelude, "linked_once.h");
    print_line(p, "#ifdef LINKS_KERNELS_ONCE\n%s#endif\n", text_string(&aliases.before));
    return format(p->cx, "%s\n", text_string(&aliases.after));
}
