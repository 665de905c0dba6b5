#include "host/guard.h"

#include <string.h>

#include "base/mapping.h"
#include "base/text.h"
#include "host/author.h"
#include "host/file.h"
#include "target/seal.h"

static _Noreturn void refuse(Context *cx, const char *path, const char *cause)
{
    fail(cx, STATUS_BAD_USAGE,
         "%s: error: %s, so Ingot will not replace it\n"
         "  help: give the output another name or a folder of its own, or add --force",
         printable(cx, path), cause);
}

static void require_unread(Context *cx, const char *path)
{
    const char *read = file_read_as(cx, path);
    if (read)
        fail(cx, STATUS_BAD_USAGE,
             "%s: error: this command reads that file%s, so it cannot replace it\n"
             "  help: give the output another name or a folder of its own",
             printable(cx, path),
             strcmp(read, path) == 0 ? "" : format(cx, " as %s", printable(cx, read)));
}

static const char *cause_for(const Survey *survey, Author author)
{
    if (author == AUTHOR_CASE || (author == AUTHOR_UNKNOWN && survey->is_case))
        return "this is a case's stored answer";
    if (author == AUTHOR_TRAINER)
        return "this is the checkpoint of an earlier training";
    return author == AUTHOR_EDITOR ? "this file has changed since it was generated"
                                   : "this file is not known to be generated";
}

static void check_file(Survey *survey, const OutputFile *file, bool force)
{
    Context *cx = survey->cx;
    const char *path = path_join(cx, survey->set.folder, file->name);
    require_unread(cx, path);
    FileKind kind = system_link_status(path).kind;
    if (force || kind == FILE_IS_ABSENT)
        return;
    if (kind == FILE_IS_LINK)
        refuse(cx, path, "this is a link");
    /* Saving refuses a folder or a device in any case. */
    Author author = kind == FILE_IS_PLAIN ? author_of(survey, file) : AUTHOR_INGOT;
    if (author == AUTHOR_INGOT)
        return;
    if (file->parts.count ? !save_is_unchanged(cx, path, file) : author != AUTHOR_UNKNOWN)
        refuse(cx, path, cause_for(survey, author));
}

/* The files that the earlier set may have had. Sealed ones are known even without their report. */
static Strings earlier_names(const Survey *survey)
{
    static const char *const sealed[] = {".h", ".c", ".cu", ".weights"};
    Context *cx = survey->cx;
    const FileSet *set = &survey->set;
    Strings names = survey->earlier.files;
    for (int i = 0; set->kind == SAVES_OUTPUTS; i++) {
        const char *name = format(cx, "output_%d.npy", i);
        if (i >= set->count && !path_exists(path_join(cx, set->folder, name)))
            break;
        list_push(cx, &names, name);
    }
    for (int i = 0; set->kind == SAVES_CODE && i < COUNT(sealed); i++) {
        const char *report = set->files[set->count - 1].name;
        const char *name =
            format(cx, "%.*s%s", (int)(strlen(report) - strlen(".json")), report, sealed[i]);
        Bytes contents = file_peek(cx, path_join(cx, set->folder, name), NULL);
        if (!table_get_named(&survey->earlier.checksums, name) &&
            (save_is_placeholder(contents) || seal_ends(contents)))
            list_push(cx, &names, name);
    }
    return names;
}

/* A script that stays, because its user has edited it, needs its own weights beside it. */
static void protect_companions(const Survey *survey, const char *main_file)
{
    Context *cx = survey->cx;
    const FileSet *set = &survey->set;
    for (int i = 0; i < set->count; i++) {
        const OutputFile *file = &set->files[i];
        const char *path = path_join(cx, set->folder, file->name);
        if (table_get_named(&survey->earlier.checksums, file->name) && path_exists(path) &&
            !save_is_unchanged(cx, path, file))
            refuse(cx, path, format(cx, "this file belongs to the edited %s", main_file));
    }
}

/* Code belongs together, so if one stale file must stay, then all do. */
static void find_stale(Survey *survey, const Table *written, bool force, Strings *stale)
{
    Context *cx = survey->cx;
    bool is_code = survey->set.kind == SAVES_CODE;
    Strings names = earlier_names(survey);
    int before = stale->count;
    for (int i = 0; i < names.count; i++) {
        const char *name = names.items[i], *path = path_join(cx, survey->set.folder, name);
        if (system_link_status(path).kind != FILE_IS_PLAIN ||
            table_get_named(written, path_identity(cx, path)) ||
            (is_code && survey_is_shared(survey, name)))
            continue;
        Author author = author_of(survey, &(OutputFile){.name = name});
        if (author == AUTHOR_INGOT && !file_read_as(cx, path)) {
            list_push(cx, stale, path);
        } else if (is_code) {
            if (i == 0 && author != AUTHOR_INGOT && !force)
                protect_companions(survey, name);
            stale->count = before;
            return;
        }
    }
}

typedef struct {
    const FileSet *sets;
    int count;
    bool force;
} Request;

static Table written_paths(Context *cx, const Request *request)
{
    Table written = {0};
    for (const FileSet *to = request->sets; to < request->sets + request->count; to++)
        for (int i = 0; i < to->count; i++) {
            const char *path = path_join(cx, to->folder, to->files[i].name);
            const char *identity = path_identity(cx, path);
            if (table_get_named(&written, identity))
                fail(cx, STATUS_BAD_USAGE,
                     "%s: error: two of the command's files would have this name\n"
                     "  help: give one of them another",
                     printable(cx, path));
            table_put_named(cx, &written, identity, (void *)path);
        }
    return written;
}

static Strings approve(Context *cx, void *data)
{
    const Request *request = data;
    Table written = written_paths(cx, request);
    Strings stale = {0};
    for (int i = 0; i < request->count; i++) {
        const FileSet *set = &request->sets[i];
        Survey survey = survey_begin(cx, *set);
        for (int j = 0; j < set->count; j++)
            check_file(&survey, &set->files[j], request->force);
        find_stale(&survey, &written, request->force, &stale);
    }
    return stale;
}

void guard_save(Context *cx, const FileSet *sets, int count, bool force)
{
    save_approved(cx, sets, count, approve, &(Request){sets, count, force});
}

static void check_set(Context *cx, void *data)
{
    const Request *request = data;
    Survey survey = survey_begin(cx, *request->sets);
    for (int i = 0; i < survey.set.count; i++)
        check_file(&survey, &survey.set.files[i], request->force);
}

void guard_foresee(Context *cx, SaveKind kind, const char *folder, Strings names, bool force)
{
    OutputFile *files = NEW_ARRAY(cx, OutputFile, names.count);
    for (int i = 0; i < names.count; i++)
        files[i].name = names.items[i];
    const struct Mapping *mark = cx->mappings;
    Status status = context_try(cx, check_set,
                                &(Request){&(FileSet){folder, files, names.count, kind}, 1, force});
    mapping_close_since(cx, mark);
    if (status)
        fail(cx, status, "%s", cx->message);
}

const char *guard_foresee_file(Context *cx, SaveKind kind, const char *path, bool force)
{
    require_unread(cx, path);
    const char *target =
        system_link_status(path).kind == FILE_IS_LINK ? path_resolve(cx, path) : NULL;
    path = target ? target : path;
    const char *name = path_name(path);
    guard_foresee(cx, kind, path_folder(cx, path), (Strings){&name, 1, 1}, force);
    return path;
}
