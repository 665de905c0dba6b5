#include "command.h"
#include "print.h"
#include "style.h"

static void describe(const char *text)
{
    json_t *all = parse_json(text);
    const json_t *targets = json_object_get(all, "targets");
    for (size_t i = 0; i < json_array_size(targets); i++) {
        const json_t *target = json_array_get(targets, i);
        const char *obstacle = field_text(target, "obstacle");
        printf("%-16s ", field_text(target, "name"));
        style_print(stdout, obstacle[0] ? STYLE_CAUTION : STYLE_GOOD, "%-13s",
                    obstacle[0] ? "compile only" : "ready");
        printf(" %s\n", field_text(target, "summary"));
        if (obstacle[0])
            printf("%30s (%s)\n", "", obstacle);
    }
    json_decref(all);
}

static IngotStatus run(Ingot *ingot, const Arguments *arguments)
{
    const char *text;
    IngotStatus status = ingot_targets(ingot, &text);
    if (!status && arguments->json)
        printf("%s", text);
    else if (!status)
        describe(text);
    return status;
}

const Command command_targets = {
    .name = "targets",
    .synopsis = "",
    .summary = "list the targets, and whether each can run here",
    .details = "Any target can be compiled for. Running one needs its processor and its tools.",
    .example = "ingot targets",
    .run = run,
};
