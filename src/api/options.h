/* Options by name. The command line passes its own straight through. */
#ifndef INGOT_API_OPTIONS_H
#define INGOT_API_OPTIONS_H

#include "api/handle.h"

typedef struct {
    const char *name;
    const char *value; /* NULL for a switch; it lasts as long as what it sets */
} Setting;

typedef struct {
    const char *name;
    void (*apply)(Context *cx, Ingot *ingot, Setting setting);
    bool is_switch;
} Option;

/* Each group has a file, and ends with an option that has no name. */
extern const Option options_for_model[], options_for_code[], options_for_weights[],
    options_for_device[], options_for_files[];

/* `wanted` follows "give": "a folder". */
_Noreturn void setting_refuse(Context *cx, Setting setting, const char *wanted);
/* The value as a whole number in this range, or a refusal. */
int setting_number(Context *cx, Setting setting, int least, int most);

/* Reads digits and moves past them. Negative if there are none, or too many. */
int64_t setting_take_number(const char **at);
/* The same, if they are all of the text. */
int64_t setting_whole_number(const char *text);
const char *setting_text_before(Context *cx, const char *start, const char *end);
/* Reads the tensor in FILE or NAME=FILE. */
GivenInput setting_named_file(Context *cx, const char *word);

#endif
