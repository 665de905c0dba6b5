/* Options by name. option_table.c declares each one, and the functions here read its value. */
#ifndef INGOT_API_OPTIONS_H
#define INGOT_API_OPTIONS_H

#include "api/handle.h"

typedef struct OptionRow OptionRow;

/* An option with the value that it was given. */
typedef struct {
    const char *name;
    const char *value; /* NULL for a switch; it lasts as long as what it sets */
    const OptionRow *row;
} Setting;

typedef void Setter(Context *cx, Ingot *ingot, Setting setting);
typedef void DataSetter(Context *cx, Ingot *ingot, GivenInput data);

struct OptionRow {
    IngotOption about;
    Setter *set;          /* NULL if only the command line has the option */
    DataSetter *set_data; /* for INGOT_VALUE_DATA */

    /* A case's options.txt may give it. It takes a value, which names no file or program. */
    bool suits_cases;

    /* For the setters that store a plain value. */
    size_t field; /* its offset in Options */
    int least, most;
    const char *wanted; /* what to give in place of empty text; NULL allows that */
};

/* It ends with a row that has no name. */
extern const OptionRow option_table[];

/* Gives each option of a new handle its default. */
IngotStatus options_set_defaults(Ingot *ingot);
/* The row of an option that has `set_data`, or a refusal. */
const OptionRow *options_find_for_data(Context *cx, const char *name);

/* These store a plain value in the row's `field`. */
Setter option_store_true, option_store_false, option_store_number, option_store_text;

/* options_model.c */
Setter option_dim, option_shape, option_state, option_last, option_const, option_op, option_io,
    option_input, option_then, option_threshold;
/* options_code.c */
Setter option_target, option_name, option_lanes, option_fixed_point, option_max_cycles, option_ram,
    option_flash, option_precision, option_weights, option_package;
/* options_weights.c */
Setter option_compress, option_calibrate, option_activations, option_quantize, option_ranges,
    option_keep_float, option_train, option_loss, option_checkpoint, option_rate;
/* options_device.c */
Setter option_reset_cycles, option_cycle_counter;
/* options_files.c */
Setter option_keep_model;
/* given.c */
DataSetter option_const_data, option_calibrate_data, option_quantize_data, option_checkpoint_data;

/* `wanted` follows "give": "a folder". */
_Noreturn void setting_refuse(Context *cx, Setting setting, const char *wanted);
/* The value as a whole number in this range, or a refusal. */
int setting_number(Context *cx, Setting setting, int least, int most);
/* The value's position among the row's choices, or a refusal. `what` names one: "package". */
int setting_choice(Context *cx, Setting setting, const char *what);

/* Reads digits and moves past them. Negative if there are none, or too many. */
int64_t setting_take_number(const char **at);
/* The same, if they are all of the text. */
int64_t setting_whole_number(const char *text);
const char *setting_text_before(Context *cx, const char *start, const char *end);
/* Reads the tensor in FILE or NAME=FILE. */
GivenInput setting_named_file(Context *cx, const char *word);

#endif
