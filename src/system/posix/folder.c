#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "system/file.h"
#include "system/names.h"

bool system_make_folder(const char *path, bool is_private)
{
    return mkdir(path, is_private ? S_IRWXU : 0777) == 0;
}

bool system_make_unique_folder(char *path)
{
    return mkdtemp(path) != NULL;
}

bool system_claim_folder(const char *path)
{
    struct stat status;
    if (stat(path, &status) || !S_ISDIR(status.st_mode) || access(path, W_OK))
        return false;
    if (status.st_uid != geteuid() || (status.st_mode & (S_IWGRP | S_IWOTH)))
        return false;
    return !(status.st_mode & (S_IRWXG | S_IRWXO)) || chmod(path, S_IRWXU) == 0;
}

bool system_remove_folder(const char *path)
{
    return rmdir(path) == 0;
}

char **system_list_folder(const char *path)
{
    DIR *entries = opendir(path);
    if (!entries)
        return NULL;
    FolderNames names = folder_names_new();
    for (const struct dirent *entry; (entry = readdir(entries));)
        folder_names_add(&names, strdup(entry->d_name));
    closedir(entries);
    return names.items;
}
