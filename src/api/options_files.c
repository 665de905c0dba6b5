/* The options that say what may happen to files. */
#include "api/options.h"

static void force(Context *cx, Ingot *ingot, Setting setting)
{
    (void)cx, (void)setting;
    ingot->options.force = true;
}

static void stop_forcing(Context *cx, Ingot *ingot, Setting setting)
{
    (void)cx, (void)setting;
    ingot->options.force = false;
}

static void keep_model(Context *cx, Ingot *ingot, Setting setting)
{
    (void)setting;
    if (!ingot->options.kept.copies)
        ingot->options.kept = (KeptFiles){&ingot->keeper, NEW(cx, Table)};
}

const Option options_for_files[] = {
    {"force", force, true},
    {"no-force", stop_forcing, true},
    {"keep-model", keep_model, true},
    {0},
};
