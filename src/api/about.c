/* What Ingot says about itself. */
#include "api/handle.h"
#include "driver/operator_manual.h"
#include "driver/targets.h"

static json_t *describe_target(Context *cx, const char *name, const char *summary,
                               const Target *target)
{
    const char *obstacle = target->obstacle(cx, target);
    return json_pack("{s:s, s:s, s:b, s:s*}", "name", name, "summary", summary, "runs", !obstacle,
                     "obstacle", obstacle);
}

static void list_targets(Context *cx, Ingot *ingot, void *text)
{
    (void)ingot;
    const Target *best = targets_native();
    json_t *all = json_own(cx, json_pack("{s:i, s:s, s:[]}", "format", REPORT_FORMAT, "native",
                                         best->name, "targets"));
    json_t *targets = json_object_get(all, "targets");
    const char *summary = format(cx, "the best for this processor: %s", best->name);
    json_array_append_new(targets, describe_target(cx, "native", summary, best));
    int count;
    const Target *const *named = targets_all(&count);
    for (int i = 0; i < count; i++)
        json_array_append_new(targets,
                              describe_target(cx, named[i]->name, named[i]->summary, named[i]));
    *(const char **)text = json_text(cx, all);
}

IngotStatus ingot_targets(Ingot *ingot, const char **json)
{
    return handle_call(ingot, &ingot->results.cx, list_targets, json);
}

static void list_operators(Context *cx, Ingot *ingot, void *text)
{
    (void)ingot;
    *(const char **)text = operator_manual(cx);
}

IngotStatus ingot_operators(Ingot *ingot, const char **markdown)
{
    return handle_call(ingot, &ingot->results.cx, list_operators, markdown);
}
