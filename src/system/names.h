/* Gathers the result of system_list_folder, for each system's own code. */
#ifndef INGOT_SYSTEM_NAMES_H
#define INGOT_SYSTEM_NAMES_H

#include <stddef.h>

typedef struct {
    char **items; /* NULL once memory has run out */
    size_t count, room;
} FolderNames;

FolderNames folder_names_new(void);
/* Takes over `name`, which is from malloc. */
void folder_names_add(FolderNames *names, char *name);

#endif
