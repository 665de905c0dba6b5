#include "target/c/portable/dialect.h"

#include <ctype.h>

#include "target/runtime.h"

void print_dialect(Printer *p, const Isa *isa)
{
    Strings includes = {0};
    if (!isa->header)
        text_print(&p->text, "%s\n", runtime_body(p->cx, "portable/dialect.h", &includes));
}

void print_fence(Printer *p)
{
    if (!p->prelude->isa->header)
        print_line(p, "INGOT_FENCE(memory);");
}

bool shape_needs_relocation(const Isa *isa, const KernelCall *call)
{
    for (int i = 0; !isa->header && i < call->parameters.count; i++)
        if (call->parameters.items[i].symbol &&
            islower((unsigned char)*call->parameters.items[i].symbol))
            return true;
    return false;
}
