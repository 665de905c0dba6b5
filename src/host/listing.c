#include "host/listing.h"

#include <string.h>

#include "base/contents.h"
#include "base/json.h"
#include "host/file.h"
#include "host/tensor_file.h"
#include "import/format.h"

static void add_file(Context *cx, Listing *listing, const char *file, const char *checksum)
{
    list_push(cx, &listing->files, file);
    table_put_named(cx, &listing->checksums, file, (void *)(checksum ? checksum : ""));
}

/* NULL unless the file is JSON that starts in this way. */
static const json_t *parsed(Context *cx, Bytes contents, const char *opening)
{
    if (!contents.data || !contents_start_with(contents, opening))
        return NULL;
    json_t *value = json_loadb((const char *)contents.data, contents.size, 0, NULL);
    return value ? json_own(cx, value) : NULL;
}

/* Only `compile` gives a next step. What another command printed may have been saved here too, and
 * that lists files which are not the report's to answer for, such as a checkpoint. */
static bool is_report_of(Context *cx, const json_t *report, const char *file)
{
    const char *name = json_string_value(json_object_get(report, "name"));
    return name && strcmp(format(cx, "%s.json", name), file) == 0 &&
           json_object_get(report, "next_step");
}

Listing listing_of_report(Context *cx, const char *folder, const char *file)
{
    Listing listing = {.name = file};
    Bytes contents = file_peek(cx, path_join(cx, folder, file), &listing.written);
    const json_t *report = parsed(cx, contents, "{\n  \"format\": ");
    const json_t *files = json_object_get(report, "files");
    const json_t *checksums = json_object_get(report, "checksums");
    for (size_t i = 0; is_report_of(cx, report, file) && i < json_array_size(files); i++) {
        const char *name = json_string_value(json_array_get(files, i));
        if (!name || path_climbs_out(name))
            return (Listing){0};
        add_file(cx, &listing, name, json_string_value(json_array_get(checksums, i)));
    }
    return listing;
}

/* The index has a tensor's name in its printable form, so an escaped file name cannot be redone. */
static bool is_file_for(Context *cx, const char *tensor, const char *file)
{
    if (!file || path_name(file) != file || !format_has_extension(file, ".npy"))
        return false;
    return strpbrk(file, "%~") || strchr(tensor, '\\') ||
           strcmp(file, tensor_file_name(cx, tensor, &(Table){0})) == 0;
}

Listing listing_of_index(Context *cx, const char *folder, const char *file)
{
    Listing listing = {.name = file};
    Bytes contents = file_peek(cx, path_join(cx, folder, file), &listing.written);
    json_t *index = (json_t *)parsed(cx, contents, "{\n  \"");
    for (void *at = json_object_iter(index); at; at = json_object_iter_next(index, at)) {
        const char *name = json_string_value(json_object_iter_value(at));
        if (!is_file_for(cx, json_object_iter_key(at), name))
            return (Listing){0};
        add_file(cx, &listing, name, NULL);
    }
    return listing;
}

Listings listing_find_reports(Context *cx, const char *folder)
{
    Listings reports = {0};
    Strings names = folder_names(cx, folder);
    for (int i = 0; i < names.count; i++) {
        if (!format_has_extension(names.items[i], ".json"))
            continue;
        Listing listing = listing_of_report(cx, folder, names.items[i]);
        if (listing.files.count)
            list_push(cx, &reports, listing);
    }
    return reports;
}
