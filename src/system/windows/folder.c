#include "system/windows/win32.h"

#include <aclapi.h>
#include <sddl.h>
#include <stdio.h>

#include "system/file.h"
#include "system/names.h"

typedef union {
    TOKEN_USER token;
    char room[sizeof(TOKEN_USER) + SECURITY_MAX_SID_SIZE];
} User;

static bool find_user(User *user)
{
    HANDLE token;
    if (!win32_check(OpenProcessToken(GetCurrentProcess(), TOKEN_QUERY, &token)))
        return false;
    DWORD size;
    bool found = win32_check(GetTokenInformation(token, TokenUser, user, sizeof *user, &size));
    CloseHandle(token);
    return found;
}

/* Admits this user, the system and administrators, and inherits nobody. LocalFree releases it. */
static PSECURITY_DESCRIPTOR private_access(void)
{
    User user;
    char *name, rules[256];
    if (!find_user(&user) || !win32_check(ConvertSidToStringSidA(user.token.User.Sid, &name)))
        return NULL;
    (void)snprintf(rules, sizeof rules, "D:P(A;OICI;FA;;;%s)(A;OICI;FA;;;SY)(A;OICI;FA;;;BA)",
                   name);
    LocalFree(name);
    PSECURITY_DESCRIPTOR access = NULL;
    win32_check(ConvertStringSecurityDescriptorToSecurityDescriptorA(rules, SDDL_REVISION_1,
                                                                     &access, NULL));
    return access;
}

bool system_make_folder(const char *path, bool is_private)
{
    SECURITY_ATTRIBUTES security = {sizeof security, is_private ? private_access() : NULL, FALSE};
    if (is_private && !security.lpSecurityDescriptor)
        return false;
    wchar_t *wide = win32_path(path);
    bool made = wide && win32_check(CreateDirectoryW(wide, &security));
    free(wide);
    LocalFree(security.lpSecurityDescriptor);
    return made;
}

bool system_make_unique_folder(char *path)
{
    do {
        win32_vary_name(path);
        if (system_make_folder(path, true))
            return true;
    } while (errno == EEXIST);
    return false;
}

static bool is_trusted(PSID account, const User *user)
{
    return EqualSid(account, user->token.User.Sid) || IsWellKnownSid(account, WinLocalSystemSid) ||
           IsWellKnownSid(account, WinBuiltinAdministratorsSid) ||
           IsWellKnownSid(account, WinCreatorOwnerSid);
}

/* All that the rules let other users do. Having no rules allows everything. */
static ACCESS_MASK rights_of_others(PACL rules, const User *user)
{
    ACCESS_MASK rights = rules ? 0 : GENERIC_ALL;
    ACCESS_ALLOWED_ACE *rule;
    for (DWORD i = 0; rules && GetAce(rules, i, (void **)&rule); i++)
        if (rule->Header.AceType == ACCESS_ALLOWED_ACE_TYPE && !is_trusted(&rule->SidStart, user))
            rights |= rule->Mask;
    return rights;
}

static bool close_to_others(wchar_t *path)
{
    PSECURITY_DESCRIPTOR access = private_access();
    PACL rules;
    BOOL has_rules, is_default;
    SECURITY_INFORMATION parts = DACL_SECURITY_INFORMATION | PROTECTED_DACL_SECURITY_INFORMATION;
    bool closed = access && GetSecurityDescriptorDacl(access, &has_rules, &rules, &is_default) &&
                  !SetNamedSecurityInfoW(path, SE_FILE_OBJECT, parts, NULL, NULL, rules, NULL);
    LocalFree(access);
    return closed;
}

static bool claim(wchar_t *path)
{
    const ACCESS_MASK writing = GENERIC_ALL | GENERIC_WRITE | FILE_ADD_FILE |
                                FILE_ADD_SUBDIRECTORY | FILE_DELETE_CHILD | DELETE | WRITE_DAC |
                                WRITE_OWNER;
    User user;
    PSID owner;
    PACL rules;
    PSECURITY_DESCRIPTOR access;
    SECURITY_INFORMATION parts = OWNER_SECURITY_INFORMATION | DACL_SECURITY_INFORMATION;
    if (!find_user(&user) ||
        GetNamedSecurityInfoW(path, SE_FILE_OBJECT, parts, &owner, NULL, &rules, NULL, &access))
        return false;
    bool is_ours = owner && is_trusted(owner, &user);
    ACCESS_MASK rights = rights_of_others(rules, &user);
    LocalFree(access);
    return is_ours && !(rights & writing) && (!rights || close_to_others(path));
}

bool system_claim_folder(const char *path)
{
    HANDLE folder = win32_open(path, FILE_ADD_FILE, OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS);
    if (folder == INVALID_HANDLE_VALUE)
        return false;
    CloseHandle(folder);
    wchar_t *wide = win32_path(path);
    bool claimed = wide && system_status(path).kind == FILE_IS_FOLDER && claim(wide);
    free(wide);
    return claimed;
}

bool system_remove_folder(const char *path)
{
    wchar_t *wide = win32_path(path);
    bool removed = wide && win32_check(RemoveDirectoryW(wide));
    free(wide);
    return removed;
}

static HANDLE begin_search(const char *folder, WIN32_FIND_DATAW *entry)
{
    size_t room = strlen(folder) + sizeof "/*";
    char *pattern = malloc(room);
    if (!pattern)
        return INVALID_HANDLE_VALUE;
    /* C: is the current folder of that drive, and C:/ its top. */
    bool has_end = strchr(":/\\", folder[strlen(folder) - 1]);
    (void)snprintf(pattern, room, has_end ? "%s*" : "%s/*", folder);
    wchar_t *wide = win32_path(pattern);
    HANDLE search = wide ? FindFirstFileW(wide, entry) : INVALID_HANDLE_VALUE;
    free(wide);
    free(pattern);
    return search;
}

char **system_list_folder(const char *path)
{
    WIN32_FIND_DATAW entry;
    HANDLE search = path[0] ? begin_search(path, &entry) : INVALID_HANDLE_VALUE;
    if (search == INVALID_HANDLE_VALUE)
        return NULL;
    FolderNames names = folder_names_new();
    do
        folder_names_add(&names, win32_narrow(entry.cFileName));
    while (FindNextFileW(search, &entry));
    FindClose(search);
    return names.items;
}
