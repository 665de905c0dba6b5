/* The options that say what may happen to files. */
#include "api/options.h"

void option_keep_model(Context *cx, Ingot *ingot, Setting setting)
{
    (void)setting;
    if (!ingot->options.kept.copies)
        ingot->options.kept = (KeptFiles){&ingot->keeper, NEW(cx, Table)};
}
