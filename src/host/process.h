/* Runs other programs. No shell is involved, so every word stays one argument. */
#ifndef INGOT_HOST_PROCESS_H
#define INGOT_HOST_PROCESS_H

#include "base/list.h"

typedef struct {
    const char *role;   /* for messages: "the C compiler" */
    Strings words;      /* the first is an absolute path */
    const char *folder; /* to run in, or NULL */
    Bytes input;        /* for its standard input */
    double seconds;     /* after which it is taken to hang, and is stopped; 0 waits for ever */
    const char *hang;   /* what to say then */
} Process;

/* Returns its standard output. If it does not exit with 0, fails with its standard error. */
Bytes process_run(Context *cx, const Process *process);

/* The absolute path of a program, searched for as a shell would, or NULL. */
const char *process_find(Context *cx, const char *program);

/* Appends the words of `text`, which may be NULL. Quotes and backslashes work as in a shell, and
 * nothing is expanded. On Windows, where paths hold the others, only double quotes are special. */
void process_split_words(Context *cx, Strings *words, const char *text);

#endif
