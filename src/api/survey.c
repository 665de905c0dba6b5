/* Tells a caller which sizes it has to choose bounds for. */
#include "import/survey.h"

#include "api/handle.h"
#include "base/allowance.h"
#include "base/json.h"
#include "import/format.h"

static const char *const kind_names[] = {[AXIS_BOUNDED] = "bounded",
                                         [AXIS_FORMULA] = "formula",
                                         [AXIS_DEFAULT] = "default",
                                         [AXIS_OPEN] = "open"};

static json_t *describe_axis(Context *cx, const SurveyedInput *input, int axis)
{
    const DeclaredInput *declared = &input->declared;
    AxisKind kind = input->kinds[axis];
    bool is_fixed = declared->dims[axis] >= 0;
    const char *name = is_fixed ? NULL : declared->symbols[axis];
    json_t *described = json_pack("{ss ss*}", "kind", is_fixed ? "fixed" : kind_names[kind], "name",
                                  name ? printable(cx, name) : NULL);
    if (kind == AXIS_BOUNDED || kind == AXIS_DEFAULT) {
        json_object_set_new(described, "min", json_integer(input->ranges[axis].low));
        json_object_set_new(described, "max", json_integer(input->ranges[axis].high));
    }
    return described;
}

static json_t *describe_input(Context *cx, const SurveyedInput *input)
{
    const DeclaredInput *declared = &input->declared;
    json_t *axes = declared->rank < 0 ? json_null() : json_array();
    for (int axis = 0; axis < declared->rank; axis++)
        json_array_append_new(axes, describe_axis(cx, input, axis));
    return json_pack("{ss ss* ss sb so}", "name", printable(cx, declared->name), "alias",
                     declared->alias ? printable(cx, declared->alias) : NULL, "dtype",
                     dtype_name(declared->dtype), "is_state", input->is_state, "axes", axes);
}

static void import_until_inputs(Context *cx, void *request)
{
    format_import(cx, request);
}

/* NULL if the import fails before it comes to the inputs. */
static const InputSurvey *take_survey(Context *cx, ImportRequest request)
{
    request.survey = NEW(cx, InputSurvey);
    Status status = context_try(cx, import_until_inputs, &request);
    return status == STATUS_OK || request.survey->is_complete ? request.survey : NULL;
}

static json_t *describe_inputs(Context *cx, const InputSurvey *survey)
{
    json_t *inputs = json_array();
    for (int i = 0; i < survey->inputs.count; i++)
        json_array_append_new(inputs, describe_input(cx, &survey->inputs.items[i]));
    return inputs;
}

static json_t *describe_samples(Context *cx, const CompileOptions *options)
{
    SampleFiles files = options->quantizing    ? options->quantizing->calibration
                        : options->compression ? options->compression->calibration
                                               : (SampleFiles){0};
    json_t *samples = json_array();
    for (int i = 0; i < files.count; i++) {
        const GivenInput *given = &files.items[i];
        json_t *described =
            json_pack("{ss*}", "name", given->name ? printable(cx, given->name) : NULL);
        report_set_type(cx, described, given->tensor.type);
        json_array_append_new(samples, described);
    }
    return samples;
}

/* Samples fix the open sizes only if there is one file of them for each input. */
static const InputSurvey *survey_first(Context *cx, ImportRequest request)
{
    const InputSurvey *survey = take_survey(cx, request);
    int count = request.inputs.count;
    while (request.inputs.count &&
           request.inputs.items[request.inputs.count - 1].kind == GIVEN_BATCH)
        request.inputs.count--;
    if (!survey && request.inputs.count < count)
        survey = take_survey(cx, request);
    if (!survey)
        fail(cx, cx->status, "%s", cx->message);
    return survey;
}

static void survey_model(Context *cx, Ingot *ingot, void *data)
{
    CompileRequest request =
        handle_request(cx, ingot, &ingot->model, (GivenInputs){0}, GIVEN_EXAMPLE);
    cx->subject = request.path;
    allowance_begin(cx, (int64_t)(request.import.model.size + request.import.params.size));
    EntryRequests requests = format_entries(cx, &request.import);
    const InputSurvey *first = survey_first(cx, requests.first);
    const InputSurvey **named = NEW_ARRAY(cx, const InputSurvey *, requests.named.count);
    for (int i = 0; i < requests.named.count; i++)
        named[i] = take_survey(cx, requests.named.items[i].request);
    cx->allowance.stage = ALLOW_ANYTHING;
    json_t *entries = json_array();
    json_t *all = json_pack("{so so so}", "inputs", describe_inputs(cx, first), "entries", entries,
                            "samples", describe_samples(cx, &request.options));
    for (int i = 0; i < requests.named.count; i++) {
        const char *name = printable(cx, requests.named.items[i].request.entry);
        if (named[i])
            json_array_append_new(entries, json_pack("{ss so}", "name", name, "inputs",
                                                     describe_inputs(cx, named[i])));
    }
    *(const char **)data = json_text(cx, json_own(cx, all));
}

IngotStatus ingot_survey(Ingot *ingot, const char **json)
{
    return handle_act(ingot, survey_model, (void *)json);
}
