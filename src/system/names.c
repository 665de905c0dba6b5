#include "system/names.h"

#include <stdlib.h>
#include <string.h>

#include "system/file.h"

FolderNames folder_names_new(void)
{
    return (FolderNames){calloc(1, sizeof(char *)), 0, 1};
}

static bool make_room(FolderNames *names)
{
    if (names->count + 1 < names->room)
        return true;
    names->room *= 2;
    char **grown = realloc(names->items, names->room * sizeof *grown);
    names->items = grown ? grown : names->items;
    return grown != NULL;
}

void folder_names_add(FolderNames *names, char *name)
{
    if (name && (strcmp(name, ".") == 0 || strcmp(name, "..") == 0)) {
        free(name);
    } else if (name && names->items && make_room(names)) {
        names->items[names->count++] = name;
        names->items[names->count] = NULL;
    } else {
        free(name);
        system_free_names(names->items);
        names->items = NULL;
    }
}

void system_free_names(char **names)
{
    for (char **name = names; name && *name; name++)
        free(*name);
    free(names);
}
