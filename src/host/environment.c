#include "host/environment.h"

#include <stdlib.h>

#include "system/process.h"

const char *environment_value(Context *cx, const char *name)
{
    char *value = system_variable(name);
    context_defer(cx, free, value);
    return value && value[0] ? value : NULL;
}
