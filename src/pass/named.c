#include "pass/named.h"

#include <string.h>
#include <strings.h>

/* TensorFlow Lite joins the names of what it has fused with semicolons. */
static bool has_name(const char *names, const char *name)
{
    size_t length = strlen(name);
    for (const char *at = names; at; at = strchr(at, ';'), at = at ? at + 1 : NULL)
        if (strncmp(at, name, length) == 0 && (at[length] == ';' || !at[length]))
            return true;
    return false;
}

bool node_is_named(const Node *node, const char *name)
{
    for (const Origin *origin = node->origin; origin; origin = origin->absorbed)
        if (origin->operator_name &&
            (has_name(origin->name, name) || strcasecmp(origin->operator_name, name) == 0))
            return true;
    return false;
}

void refuse_kept_name(Context *cx, const char *name)
{
    fail(cx, STATUS_BAD_USAGE,
         "%s: error: --keep-float names no layer or operator: '%s'\n"
         "  help: `ingot inspect` lists them",
         printable(cx, cx->subject), printable(cx, name));
}
