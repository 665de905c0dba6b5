#include "compression.h"

#include <string.h>

#include "print.h"

/* The summary names this many outputs. */
enum { MOST_OUTPUTS = 4 };

static Phrase percent(const json_t *object, const char *key)
{
    const json_t *share = json_object_get(object, key);
    return json_is_number(share) ? phrase("%.3g%%", 100 * json_number_value(share))
                                 : phrase("unknown");
}

static const char *plural(json_int_t count)
{
    return count == 1 ? "" : "s";
}

static void print_worst(const json_t *tensors, const char *key, const char *what)
{
    const json_t *worst = json_array_get(tensors, 0);
    for (size_t i = 1; i < json_array_size(tensors); i++)
        if (field_real(json_array_get(tensors, i), key) > field_real(worst, key))
            worst = json_array_get(tensors, i);
    if (json_array_size(tensors) > 1 && json_object_get(worst, key))
        printf("    the %s of '%s' change most, by %s\n", what, field_text(worst, "name"),
               percent(worst, key).text);
}

static bool has_reason(const json_t *kept, size_t at, const char *reason)
{
    return strcmp(field_text(json_array_get(kept, at), "reason"), reason) == 0;
}

/* One line for each reason, at the first tensor that has it. */
static void print_kept(const json_t *kept)
{
    for (size_t i = 0; i < json_array_size(kept); i++) {
        const json_t *tensor = json_array_get(kept, i);
        size_t earlier = 0, later = 0;
        for (size_t other = 0; other < json_array_size(kept); other++) {
            bool is_alike = has_reason(kept, other, field_text(tensor, "reason"));
            earlier += is_alike && other < i;
            later += is_alike && other > i;
        }
        if (!earlier)
            printf("    not compressed: '%s'%s, since %s\n", field_text(tensor, "name"),
                   later ? phrase(" and %zu more", later).text : "", field_text(tensor, "reason"));
    }
}

static void print_calibration(const json_t *calibration)
{
    const json_t *outputs = json_object_get(calibration, "outputs");
    json_int_t samples = field_integer(calibration, "samples");
    json_int_t runs = field_integer(calibration, "measured_runs");
    bool is_fair = json_is_true(json_object_get(calibration, "set_aside"));
    printf("  calibrated with %s sample%s; in %s run%s %s:\n", phrase_count(samples).text,
           plural(samples), phrase_count(runs).text, plural(runs),
           is_fair ? "set aside from that" : "of the same");
    for (size_t i = 0; i < json_array_size(outputs) && i < MOST_OUTPUTS; i++) {
        const json_t *output = json_array_get(outputs, i);
        printf("    the error of '%s' is %s", field_text(output, "name"),
               percent(output, "error").text);
        if (json_object_get(output, "same_largest"))
            printf(", and %s of its rows keep their largest", percent(output, "same_largest").text);
        printf("\n");
    }
    if (json_array_size(outputs) > MOST_OUTPUTS)
        printf("    the report has the other outputs\n");
}

void compression_print_summary(const json_t *report)
{
    const json_t *compression = json_object_get(report, "compression");
    if (!compression)
        return;
    const json_t *tensors = json_object_get(compression, "tensors");
    const json_t *calibration = json_object_get(compression, "calibration");
    json_int_t count = (json_int_t)json_array_size(tensors);
    if (count)
        printf("  compressed to %s, with %s activations: %s tensor%s from %s to %s bytes, with an "
               "error of %s\n",
               field_text(compression, "form"), field_text(compression, "activations"),
               phrase_count(count).text, plural(count),
               field_count(compression, "bytes_before").text,
               field_count(compression, "bytes_after").text, percent(compression, "error").text);
    else
        printf("  --compress has changed no weights\n");
    print_worst(tensors, calibration ? "result_error" : "error",
                calibration ? "results" : "weights");
    print_kept(json_object_get(compression, "kept"));
    if (calibration)
        print_calibration(calibration);
    else if (count)
        printf("    that is the weights' own error; --calibrate SAMPLES measures the outputs'\n");
}

void compression_print_tensors(const json_t *report)
{
    const json_t *tensors = json_object_get(json_object_get(report, "compression"), "tensors");
    if (!json_array_size(tensors))
        return;
    printf("\nCompressed weights, with the relative error of each and of its layer's results:\n"
           "  %-4s  %13s  %13s  %8s  %8s  Layer\n",
           "Form", "Bytes before", "After", "Weights", "Results");
    for (size_t i = 0; i < json_array_size(tensors); i++) {
        const json_t *tensor = json_array_get(tensors, i);
        printf("  %-4s  %13s  %13s  %8s  %8s  '%s' (%s)\n", field_text(tensor, "form"),
               field_count(tensor, "bytes_before").text, field_count(tensor, "bytes_after").text,
               percent(tensor, "error").text,
               json_object_get(tensor, "result_error") ? percent(tensor, "result_error").text : "-",
               field_text(tensor, "name"), field_text(tensor, "op"));
    }
}
