/* A Relay program as written, with its variables and operators resolved. Each `at` is a place in
 * the source. */
#ifndef INGOT_IMPORT_RELAY_SYNTAX_H
#define INGOT_IMPORT_RELAY_SYNTAX_H

#include "base/list.h"
#include "base/type.h"
#include "import/relay/scan.h"

/* Expressions, types and lists inside one another. */
enum { MAX_RELAY_DEPTH = 256 };

/* A type as stated. */
typedef struct Annotation {
    const char *at;
    bool is_tuple, is_function;
    Type tensor; /* an open size is negative */
    LIST(const struct Annotation *) fields;
} Annotation;

typedef enum {
    LITERAL_NONE,
    LITERAL_NUMBER,
    LITERAL_STRING,
    LITERAL_LIST,
    LITERAL_META, /* an object in the metadata section */
} LiteralKind;

/* An attribute's value. */
typedef struct Literal {
    LiteralKind kind;
    const char *at;
    union {
        Number number;
        const char *string;
        LIST(struct Literal) list;
        struct {
            const char *key;
            int64_t index;
        } meta;
    };
} Literal;

typedef struct {
    const char *name, *at;
    Literal value;
} RelayAttribute;

typedef struct Function Function;
typedef struct Term Term;

typedef struct Variable {
    const char *name, *at;
    const Annotation *type; /* or NULL */
    const Function *owner;
    int slot;                  /* among the owner's variables */
    const Term *value;         /* NULL for a parameter */
    struct Variable *shadowed; /* what the name meant before */
} Variable;

typedef LIST(Variable *) Variables;

typedef enum {
    TERM_VARIABLE,
    TERM_NUMBER,
    TERM_CONSTANT, /* in the metadata section */
    TERM_FUNCTION,
    TERM_OPERATOR,
    TERM_CALL, /* of the first operand */
    TERM_TUPLE,
    TERM_FIELD, /* of the operand */
    TERM_IF,    /* the condition and both branches */
    TERM_BLOCK, /* bindings, and then the operand */
} TermKind;

struct Term {
    TermKind kind;
    int height; /* of the tree under it */
    const char *at;
    LIST(const Term *) operands;
    union {
        const Variable *variable;
        Number number;
        int64_t index; /* of a constant or field */
        const Function *function;
        Variables bindings;
        struct {
            const struct RelayOperator *translation;
            LIST(RelayAttribute) attributes;
        };
    };
};

struct Function {
    const char *at; /* of its parameters; NULL if it is named but not defined */
    Variables parameters;
    const Annotation *result; /* or NULL */
    const Term *body;
    int variable_count;
};

/* Which TVM printed a dump, as far as the meaning of an operator depends on it. */
typedef enum { TVM_UNKNOWN, TVM_0_6, TVM_0_7, TVM_LATER } Era;

typedef struct {
    const Function *entry;
    const char *metadata; /* the start of its JSON, or NULL */
    Era era;
    int64_t term_count; /* declarations included */
} Program;

/* Refuses unsupported operators, all at once, and unknown attributes. */
Program relay_parse(Source *source);

/* The parts of the grammar that hold no expression. `depth` counts what encloses them. */
const Annotation *relay_parse_type(Scanner *scanner, int depth);
Literal relay_parse_literal(Scanner *scanner, int depth);
void relay_check_depth(Scanner *scanner, int depth);

#endif
