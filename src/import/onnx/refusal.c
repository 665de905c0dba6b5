#include "import/onnx/refusal.h"

#include <string.h>

#include "base/context.h"
#include "import/dimensions.h"

enum { MAX_PATTERNS = 5 };

typedef struct {
    const char *patterns[MAX_PATTERNS];
    const char *reason, *remedy;
} LeftOut;

static const LeftOut left_out[] = {
    {{"StringConcat", "StringNormalizer", "StringSplit", "RegexFullMatch",
      "com.microsoft.Tokenizer"},
     "strings are not supported",
     "turn text into numbers before the model, and export the numeric part alone or cut it out "
     "with onnx.utils.extract_model"},
    {{"ai.onnx.ml.CastMap", "ai.onnx.ml.DictVectorizer"},
     "maps are not supported",
     "vectorise the features before the model, and export the steps after that"},
    {{"ImageDecoder", "com.microsoft.extensions.DecodeImage"},
     "decoding images is not supported",
     "decode the image before the model, and pass its pixels to the rest, which "
     "onnx.utils.extract_model cuts out"},
    {{"ai.onnx.preview.training.*", "com.microsoft.*Grad", "com.microsoft.*Optimizer*",
      "com.microsoft.InPlaceAccumulator*"},
     "training operators are not supported",
     "export the model for inference, or cut that part out with onnx.utils.extract_model; --train "
     "adds a loss, gradients and an optimiser to it"},
    {{"com.microsoft.nchwc.*"},
     "ONNX Runtime has laid this model out for the vectors of one processor",
     "use the model as it was exported, or optimise that again with graph_optimization_level at "
     "ORT_ENABLE_EXTENDED or lower"},
};

static const OperatorRefusal unknown_standard = {
    "this operator is not supported",
    "rewrite it with operators from docs/operators.md, or define it as a function in the model",
    true};
static const OperatorRefusal unknown_custom = {
    "this custom operator is unknown",
    "export the model with standard operators, or define it as a function in the model", true};

OperatorRefusal onnx_refusal_of(const char *operator_name)
{
    for (int i = 0; i < COUNT(left_out); i++)
        for (int j = 0; j < MAX_PATTERNS && left_out[i].patterns[j]; j++)
            if (dimension_matches(left_out[i].patterns[j], operator_name))
                return (OperatorRefusal){left_out[i].reason, left_out[i].remedy, false};
    return strchr(operator_name, '.') ? unknown_custom : unknown_standard;
}
