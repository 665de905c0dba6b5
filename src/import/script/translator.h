/* Turns a script's syntax into loop IR. Whatever is known now, such as shapes, lists, calls and
 * const_range, is evaluated on the way; the rest becomes statements. */
#ifndef INGOT_IMPORT_SCRIPT_TRANSLATOR_H
#define INGOT_IMPORT_SCRIPT_TRANSLATOR_H

#include "import/import.h"
#include "import/script/module.h"
#include "op/script.h"

typedef enum {
    ITEM_NONE,
    ITEM_NUMBER,
    ITEM_TEXT,
    ITEM_TUPLE,
    ITEM_TENSOR,
    ITEM_FLAT,
    ITEM_AXIS,
} ItemKind;

/* What a Python expression stands for. */
typedef struct Item {
    ItemKind kind;
    const char *at;
    Expr *number;
    bool weak; /* a Python number: an int64, float64 or bool literal that is still to get a type */
    const char *text;
    const struct Item *items; /* of a tuple; for a tensor, the indices that it has been given */
    int count;
    ScriptTensor *tensor;
    Range range; /* of an axis, from Size(...); its name is `text` */
} Item;

typedef struct Binding Binding;

/* A block that is being filled. */
typedef struct Level {
    struct Level *outer;
    Block block;
    LIST(Binding *) assigned; /* the variables that surely have a value from here to its end */
    int depth;                /* of loops and conditions */
    bool closed;
} Level;

/* A name lasts to the end of the loop, layer or function in which it is first assigned. */
typedef struct Extent {
    struct Extent *outer;
    Level *level;
    bool closed;
} Extent;

struct Binding {
    Item item;
    Extent *extent;
    Level *level;
    Stmt *declaration; /* of the variable that holds it, if one does */
    const Level *assigned_in;
    DType *start; /* if its variable starts as a Python number: the type that it is to have */
    int repeat;
    bool is_counter;
};

typedef struct {
    Table bindings;
    Extent *extent;
    int depth;      /* of calls */
    int base_depth; /* of the level that it was called at; -1 outside any function */
    bool returned;
    Item result;
} Frame;

/* What the importer alone needs to know of a tensor. */
typedef struct {
    ScriptTensor tensor;
    const char *at;
    Port port;          /* if it becomes an input or output */
    const Node *source; /* of an input */
    int declared_step;  /* the `repeat` that it is allocated in, or -1 */
    bool is_named, is_local, is_written;
} TensorNotes;

typedef struct {
    Context *cx;
    Import *import;
    Module *module;
    Script *script;
    const char *operator_name; /* if the script defines one, or NULL */
    const char *layer_name;    /* for statements outside any `with layer` */

    Frame *frame;
    Level *level;
    ScriptStep *layer; /* that is being filled, if the script opened it */
    int repeat,
        repeat_depth;   /* of the repeats and branches around: the last one's step, and how many */
    const char *target; /* the name that the current statement assigns to, or NULL */

    Table constants;             /* the module's, by name, once evaluated */
    Table definitions;           /* variables to the value that they are known to hold */
    Table sizes;                 /* numbers that depend only on sizes, to their formula */
    Table places;                /* loads and variables to where they are in the text */
    Table tables;                /* lists, by their items, to the tensors made of them */
    Table starts;                /* Binding.start, by the number's place and the variable's name */
    LIST(GivenDimension) bounds; /* that the script itself states */
    bool widened;                /* one of those has changed, so what was translated is void */
    int64_t work;
    int depth;      /* of recursion */
    const char *at; /* for failures in code that knows nothing of the text */
} Translator;

#define refuse(t, at, ...) source_fail((t)->module->source, at, __VA_ARGS__)

/* A call's arguments. Those with a keyword come last. */
typedef struct {
    const char *at, *function;
    LIST(Item) items;
    Strings keywords; /* by item; NULL for none */
} Arguments;

/* number.c: types and arithmetic */

Item item_number(Expr *number, const char *at);
Item item_integer(Context *cx, int64_t integer, const char *at);
Item item_weak(Context *cx, DType dtype, Value value, const char *at);
/* "a tensor" */
const char *item_kind_text(Item item);
/* A tensor without axes is a number too. Refuses anything else. */
Item item_as_number(Translator *t, Item item);
/* A Python number becomes an int32 or a float32, as in TVM. */
Expr *item_typed(Translator *t, Item item);
Expr *item_cast(Translator *t, Item item, DType dtype);
Expr *item_condition(Translator *t, Item item);
/* An int32. A wider integer saturates, so that it stays out of range. */
Expr *item_index(Translator *t, Item item);
DType item_common_type(Translator *t, Item a, Item b);
Item number_apply(Translator *t, ScalarOp op, Item a, Item b, const char *at);
Item number_unary(Translator *t, const char *symbol, Item a, const char *at);
Item number_binary(Translator *t, const char *symbol, Item a, Item b, const char *at);
/* `a`, with a name if it is too large to be mentioned twice. */
Item number_shared(Translator *t, Item a);
/* Later assignments must not change what an item has already read. `depth` starts at 0. */
Item item_captured(Translator *t, Item item, int depth);
/* Only a call of the script's own functions can assign within an expression. */
bool syntax_calls_own(const Translator *t, const Syntax *syntax);
/* `item`, captured if `later` has such a call. */
Item item_before(Translator *t, Item item, const Syntax *later);

/* known.c: what must be known now. `role` names it: "a size". */

int64_t known_integer(Translator *t, Item item, const char *role);
double known_real(Translator *t, Item item, const char *role);
const char *known_text(Translator *t, Item item, const char *role);
DType known_dtype(Translator *t, Item item);
Type known_type(Translator *t, Item shape, DType dtype);

/* sizes.c: sizes that vary */

/* A Python number if it does not vary, and otherwise an int32. */
Item item_size(Translator *t, Size size, const char *at);
/* Whether the item is an int32 that varies, and depends only on sizes. */
bool item_varies(Translator *t, Item item, Size *size);
/* A size that may vary, but that no data decides. */
Size known_size(Translator *t, Item item, const char *role);
/* Notes what a new variable holds, or the result of // or %, if that is a size. */
void size_note_variable(Translator *t, const Expr *variable, const Expr *value);
void size_note_division(Translator *t, bool quotient, Item a, Item b, Item result);
/* A size with the number's value, which each run checks to be in the range. */
Item size_learned(Translator *t, Item number, const char *name, Range range, const char *cause);
/* learn_size() and require(), with their arguments. */
Item size_learn_call(Translator *t, const Item *items, const char *at);
Item size_require_call(Translator *t, const Item *items, const char *at);

/* steps.c: what stands between layers */

/* Refuses the call unless it stands among the layers of a model's own function. */
void step_require_among_layers(Translator *t, const char *function, const char *at,
                               const char *help);
/* Ends the layer that is being filled, and adds the step. */
void step_add(Translator *t, ScriptStep step);
/* Has the step read this number from memory. */
void step_read(Translator *t, ScriptStep *step, Expr *number, const char *at);
void execute_repeat(Translator *t, const Syntax *loop, const Arguments *given);
/* False if the `if` is not one of branch(). */
bool execute_branch(Translator *t, const Syntax *statement);

/* block.c */

void count_work(Translator *t, const char *at, int64_t amount);
Stmt *emit_statement(Translator *t, Stmt stmt);
Expr *emit_variable(Translator *t, const char *name, Expr *value);
/* From here on, the variable may hold something else than its first value. */
void forget_value(Translator *t, const Expr *variable);
void emit_assignment(Translator *t, Expr *place, Expr *value);
/* An `if` with an `else`; either block may be empty. */
void emit_branches(Translator *t, Expr *condition, Block taken, Block otherwise);
void level_open(Translator *t, const char *at);
Block level_close(Translator *t);

/* names.c: variables and scopes */

void extent_open(Translator *t);
void extent_close(Translator *t);
/* Between these, only the module's names are seen, and no statement may arise. */
Frame *frame_enter_global(Translator *t, const char *at);
void frame_leave_global(Translator *t, Frame *caller, const char *at);
/* False if the function has no such name of its own. */
bool name_read(Translator *t, const Syntax *name, Item *item);
void name_assign(Translator *t, const char *name, const char *at, Item item);
/* The name stands for the item itself, and not for a variable that starts as a copy. */
Binding *name_alias(Translator *t, const char *name, Item item);
void name_counter(Translator *t, const Syntax *loop, Item item);
/* Call before a loop or an `if` at run time: gives a variable to each number that it assigns to. */
void names_prepare(Translator *t, const Syntax *statement);
/* Call after an `if`: what both its sides assign to has a value from here on. */
void names_join(Translator *t, const Level *taken, const Level *otherwise);

/* tensor.c */

TensorNotes *tensor_notes(const ScriptTensor *tensor);
ScriptTensor *tensor_new(Translator *t, ScriptRole role, Type type, const char *at);
Item tensor_item(ScriptTensor *tensor, const char *at);
/* An item for an input of the graph. One without axes is a number. */
Item tensor_of_input(Translator *t, const char *name, const Node *node, int position);
Item tensor_subscript(Translator *t, Item owner, Item index, const char *at);
/* The load that an assignment to owner[index] stores to. */
Expr *tensor_place(Translator *t, Item owner, Item index, const char *at);
Item tensor_attribute(Translator *t, Item owner, const Syntax *attribute);
Block tensor_copy(Translator *t, const ScriptTensor *from, const ScriptTensor *to);

/* expression.c */

Item evaluate_syntax(Translator *t, const Syntax *syntax);
/* Outside any function. */
Item evaluate_global(Translator *t, const Syntax *syntax);
Item item_combine(Translator *t, const char *symbol, Item a, Item b, const char *at);

/* call.c */

/* The name of the function that `call` calls, or "" if it is no call of a plain name. */
const char *called_name(const Syntax *call);
Arguments call_arguments(Translator *t, const Syntax *call);
/* By position in `names`, which each end in a space. Those left out are ITEM_NONE. */
const Item *arguments_match(Translator *t, const Arguments *given, const char *names, int required);
Item call_evaluate(Translator *t, const Syntax *call);
/* Expands the function here, with an item for each formal. */
Item call_expand(Translator *t, const Function *function, const Item *items, const char *at);

/* signature.c */

/* False if the annotation, which may be NULL, states no type. Adds each Size(...) to
 * `t->bounds`. */
bool signature_read(Translator *t, const Syntax *annotation, DeclaredInput *input);
/* Refuses a type that is not the one stated, if one is. */
void signature_require(Translator *t, const Formal *formal, Type type);

/* builtins.c */

/* False if there is no such function. */
bool builtin_call(Translator *t, const Arguments *given, Item *result);
/* name, alias, scale and zero_point, in that order. */
Port builtin_port(Translator *t, const Item *items);

/* statement.c */

void execute_statement(Translator *t, const Syntax *statement);
/* Ends the layer that is being filled, and starts another. */
void finish_layer(Translator *t);

/* loop.c */

/* One trip's statements. */
void execute_loop_body(Translator *t, const Syntax *loop, Item counter);
void execute_loop(Translator *t, const Syntax *loop);

/* independence.c */

void check_independent(Translator *t, Stmt *loop, const Syntax *header);

/* check.c */

/* Folds a layer's statements, and refuses what is provably wrong in them. */
Block check_layer(Translator *t, const Block *block);
/* Refuses tensors that are read, or returned, before anything writes them. */
void check_script(Translator *t);

/* translate.c */

/* Runs `body` on a new translator, and gives any failure a place in the text. */
void translator_run(Import *import, Module *module, void (*body)(Translator *t, void *data),
                    void *data);
/* Translates the module's entry, and returns its results as ports. */
Ports translator_build(Translator *t, const Item *items, Node *const *inputs, int input_count);

#endif
