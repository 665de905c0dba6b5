/* A build happens in a folder of its own, and its product is then renamed into the cache. So runs
 * that share the cache need no lock, and none can see half a program. */
#include "host/cache.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <xxhash.h>

#include "base/text.h"
#include "host/environment.h"
#include "host/file.h"
#include "host/interrupt.h"
#include "host/process.h"
#include "system/file.h"

#define PRODUCT_PREFIX "program-"
#define WORK_PREFIX "ingot-build-"

enum {
    MAX_CACHE_BYTES = 1 << 30,
    IN_USE_SECONDS = 60,              /* a product this fresh may be about to start */
    ABANDONED_SECONDS = 24 * 60 * 60, /* a build this old was killed */
};

static const char *wanted_folder(Context *cx)
{
    const char *chosen = environment_value(cx, "INGOT_CACHE");
    const char *caches = environment_value(cx, "XDG_CACHE_HOME");
    const char *home = environment_value(cx, system_conventions.home_variable);
    if (chosen)
        return strcmp(chosen, "off") == 0 ? NULL : path_join(cx, chosen, "builds");
    if (!caches && home)
        caches = path_join(cx, home, system_conventions.caches);
    return caches ? path_join(cx, caches, "ingot/builds") : NULL;
}

static void make_cache_folder(Context *cx, const char *folder)
{
    const char *parent = path_folder(cx, folder);
    if (system_make_folder(folder, true) || errno != ENOENT || strcmp(parent, folder) == 0)
        return;
    make_cache_folder(cx, parent);
    system_make_folder(folder, true);
}

/* We run what we find there, so a folder that anyone else can write to is never used. Programs hold
 * the user's weights, so one that others can only read is closed to them. */
static const char *cache_folder(Context *cx)
{
    const char *folder = wanted_folder(cx);
    if (!folder)
        return NULL;
    make_cache_folder(cx, folder);
    folder = path_resolve(cx, folder);
    return folder && system_claim_folder(folder) ? folder : NULL;
}

static void add_digest(Text *summary, Bytes bytes)
{
    XXH128_hash_t hash = XXH3_128bits(bytes.data, bytes.size);
    text_print(summary, "%016" PRIx64 "%016" PRIx64, hash.high64, hash.low64);
}

static const char *product_name(Context *cx, const Recipe *recipe)
{
    Text summary = text_new(cx);
    for (int i = 0; i < recipe->command.count; i++) {
        const char *word = recipe->command.items[i];
        text_add_bytes(&summary, word, strlen(word) + 1);
        /* An upgraded compiler is a new file, also when it follows a wrapper such as ccache. */
        const char *tool = word[0] == '-' ? NULL : process_find(cx, word);
        if (!tool)
            continue;
        FileStatus status = system_status(tool);
        text_print(&summary, "%" PRId64 " %" PRId64 "\n", status.bytes, (int64_t)status.written);
    }
    for (int i = 0; i < recipe->sources.count; i++) {
        const OutputFile *file = &recipe->sources.items[i];
        text_print(&summary, "\n%s ", file->name);
        for (int j = 0; j < file->parts.count; j++)
            add_digest(&summary, file->parts.items[j]);
    }
    Text name = text_new(cx);
    text_add(&name, PRODUCT_PREFIX);
    add_digest(&name, (Bytes){(const uint8_t *)summary.data, summary.size});
    text_add(&name, SYSTEM_PROGRAM_SUFFIX);
    return text_string(&name);
}

typedef struct {
    const char *path;
    time_t age;
    int64_t bytes;
} Product;

static int newest_first(const void *a, const void *b)
{
    time_t first = ((const Product *)a)->age, second = ((const Product *)b)->age;
    return (first > second) - (first < second);
}

static bool has_prefix(const char *name, const char *prefix)
{
    return strncmp(name, prefix, strlen(prefix)) == 0;
}

static void prune(Context *cx, const char *folder)
{
    Strings names = folder_names(cx, folder);
    LIST(Product) products = {0};
    for (int i = 0; i < names.count; i++) {
        const char *name = names.items[i], *path = path_join(cx, folder, name);
        FileStatus status = system_link_status(path);
        if (status.kind == FILE_IS_ABSENT)
            continue;
        time_t age = time(NULL) - status.written;
        if (has_prefix(name, PRODUCT_PREFIX))
            list_push(cx, &products, (Product){path, age, status.bytes});
        else if (has_prefix(name, WORK_PREFIX) && age > ABANDONED_SECONDS)
            folder_remove(path);
    }
    if (products.count)
        qsort(products.items, (size_t)products.count, sizeof(Product), newest_first);
    int64_t bytes = 0;
    for (int i = 0; i < products.count; i++) {
        bytes += products.items[i].bytes;
        if (bytes > MAX_CACHE_BYTES && products.items[i].age > IN_USE_SECONDS)
            system_remove_file(products.items[i].path);
    }
}

static void remove_work_folder(void *folder)
{
    folder_remove(folder);
}

typedef struct {
    const Recipe *recipe;
    const char *parent; /* of the folder to build in */
    const char *kept;   /* the product's place in the cache, or NULL without one */
    const char *folder, *product;
} Build;

static void build_and_keep(Context *cx, void *data)
{
    Build *build = data;
    const Recipe *recipe = build->recipe;
    build->folder = folder_make_private(cx, build->parent, WORK_PREFIX);
    save_files(cx, &(Destination){build->folder, recipe->sources.items, recipe->sources.count}, 1);
    if (recipe->derive) {
        OutputFile derived = recipe->derive(cx, recipe->sources);
        save_files(cx, &(Destination){build->folder, &derived, 1}, 1);
    }
    const char *role = format(cx, "the compiler %s", printable(cx, recipe->command.items[0]));
    process_run(cx, &(Process){.role = role, .words = recipe->command, .folder = build->folder});
    build->product = path_join(cx, build->folder, RECIPE_PRODUCT);
    /* Without the flush, a power cut could leave an empty file under the product's name. */
    if (build->kept && system_flush(build->product) && system_rename(build->product, build->kept))
        build->product = build->kept;
    else
        context_defer(cx, remove_work_folder, (void *)build->folder);
}

static void remove_unless_needed(void *data, bool failed)
{
    const Build *build = data;
    if (build->folder && (failed || build->product == build->kept))
        folder_remove(build->folder);
}

const char *cache_build(Context *cx, const Recipe *recipe)
{
    file_require_parts_unchanged(cx, recipe->sources.items, recipe->sources.count);
    const char *cache = cache_folder(cx);
    Build build = {.recipe = recipe, .parent = cache ? cache : path_for_temporaries(cx)};
    if (cache) {
        build.kept = path_join(cx, cache, product_name(cx, recipe));
        /* Touching it both finds it and marks it as recently used. */
        if (system_touch(build.kept))
            return build.kept;
        prune(cx, cache);
    }
    interrupt_hold(cx, build_and_keep, remove_unless_needed, &build);
    return build.product;
}
