/* What an Ingot handle holds, and what the files that implement ingot.h share. */
#ifndef INGOT_API_HANDLE_H
#define INGOT_API_HANDLE_H

#include "base/progress.h"
#include "driver/package.h"
#include "driver/report.h"
#include "host/model_file.h"
#include "host/save.h"
#include "ingot.h"

typedef LIST(GivenInput) GivenInputs;
/* The inputs of consecutive runs of one build. */
typedef LIST(GivenInputs) Runs;

/* Each part has the context that its memory lives in, since they are replaced at different times.
 */
typedef struct {
    Context cx;
    const char *path;
    Bytes bytes; /* without data when the model is the file at `path` */
} Model;

typedef struct {
    int epochs;
    double rate; /* of the first step */
} Descent;

typedef struct {
    Context cx;
    const Target *target;
    bool has_target;   /* that is not just the default */
    bool names_target; /* other than as `native` */
    CompileOptions compile;
    Budget budget;
    DeviceSettings device;
    Quantizing quantizing;
    Compression compression;
    Descent descent;
    GivenInputs fixed; /* shapes and constants */
    LIST(GivenDimension) dimensions;
    LIST(GivenState) states;
    LIST(GivenLast) lasts;
    LIST(GivenOperator) definitions; /* whose files are read for each action */
    const char *labels, *tensor_folder, *params, *depfile, *entry;
    int seed;
    const char *folder, *page; /* from ingot_set_destination */
    KeptFiles kept;
    const double *threshold; /* or NULL, for eval to choose */
    Package package;
    bool self_test, force;
} Options;

typedef struct {
    Context cx;
    GivenInputs given;
    Runs earlier;          /* those before each --then */
    const char *data_file; /* in Calyx's format, in place of them */
} Inputs;

typedef struct {
    Context cx;
    Compiled compiled;
    bool is_code; /* from ingot_compile, and in no package */
    Table loaded; /* by an entry's prefix: its IngotLoaded, once that was asked for */
    const char *report;
    Files files;
    SaveKind kind;   /* of those */
    Strings sources; /* the files that ingot_compile read */
    int runs;        /* whose outputs these are */
    Tensor *tensors; /* for each run, one for each of the plan's outputs */
    LIST(IngotTensor) outputs;
} Results;

typedef struct {
    IngotProgressFunction *function;
    void *user;
    Listener listener;
} Progress;

struct Ingot {
    Model model;
    Options options;
    Inputs inputs;
    Results results;
    Progress progress;
    Context keeper; /* for the option "keep-model" */
    char *error;
    bool failed;
};

/* Every entry point is a `body` run through one of these, which keep a failure's message. */
typedef void Body(Context *cx, Ingot *ingot, void *data);

IngotStatus handle_call(Ingot *ingot, Context *cx, Body *body, void *data);
/* Clears the results, and runs `body` in their context. */
IngotStatus handle_act(Ingot *ingot, Body *body, void *data);

/* Lets a copy of some options be added to, while the original's memory stays as it is. */
void handle_borrow_lists(Options *options);

/* What to compile: the options, and this model with these inputs taken as `kind`. */
CompileRequest handle_request(Context *cx, const Ingot *ingot, const Model *model,
                              GivenInputs inputs, GivenKind kind);

/* Where one run's files go: the folder itself if there is no other run. */
const char *results_run_folder(Context *cx, const char *folder, int run, int runs);
/* What --dump-tensors writes. Without `tensors`, only the index has contents. */
Files results_tensor_files(Context *cx, const Plan *plan, const Tensor *tensors, const char *folder,
                           const char *tensor_folder);

/* A view of the caller's tensor, checked. */
Tensor handle_tensor(Context *cx, const IngotTensor *tensor);

/* The position of `word` among `choices`, which end with NULL. `what` names one: "target". */
int handle_choose(Context *cx, const char *what, const char *word, const char *const *choices);
/* What that says of a word that is none of them. */
_Noreturn void handle_refuse_choice(Context *cx, const char *what, const char *word,
                                    const char *const *choices);

/* The forms of ingot_dump, and NULL. */
extern const char *const dump_forms[];

#endif
