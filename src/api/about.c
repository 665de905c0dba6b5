/* What Ingot says about itself. */
#include "api/handle.h"
#include "driver/operator_manual.h"
#include "host/processor.h"
#include "host/runner.h"

static json_t *describe_target(Context *cx, const char *name, const char *summary,
                               const TargetEntry *entry)
{
    const char *obstacle = runner_for(entry)->obstacle(cx, entry);
    return json_pack("{s:s, s:s, s:b, s:s*}", "name", name, "summary", summary, "runs", !obstacle,
                     "obstacle", obstacle);
}

static void list_targets(Context *cx, Ingot *ingot, void *text)
{
    (void)ingot;
    const TargetEntry *best = processor_best_target();
    json_t *all = report_own(cx, json_pack("{s:i, s:s, s:[]}", "format", REPORT_FORMAT, "native",
                                           best->name, "targets"));
    json_t *targets = json_object_get(all, "targets");
    const char *summary = format(cx, "the best for this processor: %s", best->name);
    json_array_append_new(targets, describe_target(cx, "native", summary, best));
    int count;
    const TargetEntry *entries = target_entries(&count);
    for (const TargetEntry *entry = entries; entry < entries + count; entry++)
        json_array_append_new(targets, describe_target(cx, entry->name, entry->summary, entry));
    *(const char **)text = report_json_text(cx, all);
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
