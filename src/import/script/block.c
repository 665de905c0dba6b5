/* Adds statements to the block that is being filled. */
#include "import/script/translator.h"

void count_work(Translator *t, const char *at, int64_t amount)
{
    t->at = at;
    t->work += amount;
    if (t->work > MAX_SCRIPT_WORK)
        refuse(t, at,
               "the script is too large once it is expanded; the limit is %d operations\n"
               "  help: use range in place of a long const_range",
               MAX_SCRIPT_WORK);
}

Stmt *emit_statement(Translator *t, Stmt stmt)
{
    return block_append(t->cx, &t->level->block, stmt);
}

Expr *emit_variable(Translator *t, const char *name, Expr *value)
{
    Expr *variable = expr_variable(t->cx, name, value->dtype, dtype_range(value->dtype));
    emit_statement(t, (Stmt){.kind = STMT_DECLARE, .set = {variable, value}});
    table_put(t->cx, &t->definitions, &variable, sizeof variable, value);
    size_note_variable(t, variable, value);
    table_put(t->cx, &t->places, &variable, sizeof variable, (void *)t->at);
    return variable;
}

void forget_value(Translator *t, const Expr *variable)
{
    table_put(t->cx, &t->definitions, &variable, sizeof variable, NULL);
    if (t->cx->sizes)
        table_put(t->cx, &t->sizes, &variable, sizeof variable, NULL);
}

void emit_assignment(Translator *t, Expr *place, Expr *value)
{
    emit_statement(t, (Stmt){.kind = STMT_ASSIGN, .set = {place, value}});
    forget_value(t, place);
}

void emit_branches(Translator *t, Expr *condition, Block taken, Block otherwise)
{
    if (otherwise.first && block_changes(&taken, condition))
        condition = emit_variable(t, "condition", condition);
    if (taken.first)
        emit_statement(t, (Stmt){.kind = STMT_IF, .body = taken, .condition = condition});
    Expr *negated = expr_binary(t->cx, SCALAR_NOT, condition, condition);
    if (otherwise.first)
        emit_statement(t, (Stmt){.kind = STMT_IF, .body = otherwise, .condition = negated});
}

void level_open(Translator *t, const char *at)
{
    if (t->level->depth == MAX_SCRIPT_BLOCKS)
        refuse(t, at, "blocks are nested too deeply; the limit is %d", MAX_SCRIPT_BLOCKS);
    Level *level = NEW(t->cx, Level);
    *level = (Level){.outer = t->level, .depth = t->level->depth + 1};
    t->level = level;
}

Block level_close(Translator *t)
{
    Level *level = t->level;
    level->closed = true;
    t->level = level->outer;
    return level->block;
}
