/* What a name stands for, and for how long. */
#include "import/script/translator.h"
#include "loop/range.h"

void extent_open(Translator *t)
{
    Extent *extent = NEW(t->cx, Extent);
    *extent = (Extent){.outer = t->frame->extent, .level = t->level};
    t->frame->extent = extent;
}

void extent_close(Translator *t)
{
    t->frame->extent->closed = true;
    t->frame->extent = t->frame->extent->outer;
}

Frame *frame_enter_global(Translator *t, const char *at)
{
    Frame *caller = t->frame;
    t->frame = NEW(t->cx, Frame);
    *t->frame = (Frame){.depth = caller->depth + 1, .base_depth = -1};
    level_open(t, at);
    extent_open(t);
    return caller;
}

void frame_leave_global(Translator *t, Frame *caller, const char *at)
{
    if (level_close(t).first)
        refuse(t, at,
               "this is not a constant\n  help: compute it, or allocate it, inside a function");
    t->frame = caller;
}

static Binding *find(const Translator *t, const char *name)
{
    Binding *binding = table_get_named(&t->frame->bindings, name);
    return binding && !binding->extent->closed ? binding : NULL;
}

/* A variable that is first assigned under an `if`, and used after it, is declared further out. */
static void bring_into_scope(Translator *t, Binding *binding, const char *at)
{
    if (!binding->declaration || !binding->level->closed)
        return;
    Expr *variable = binding->item.number;
    if (binding->level->depth == 0 || binding->extent->level->closed)
        refuse(t, at,
               "'%s' belongs to another layer\n  help: pass values between layers in tensors",
               printable(t->cx, variable->name));
    Expr *zero = expr_integer(t->cx, variable->dtype, 0);
    binding->declaration->kind = STMT_ASSIGN;
    binding->level = binding->extent->level;
    binding->declaration = block_prepend(t->cx, &binding->level->block,
                                         (Stmt){.kind = STMT_DECLARE, .set = {variable, zero}});
    forget_value(t, variable);
}

bool name_read(Translator *t, const Syntax *name, Item *item)
{
    Binding *binding = table_get_named(&t->frame->bindings, name->text);
    if (!binding)
        return false;
    if (binding->extent->closed)
        refuse(t, name->at,
               "'%s' ended with the loop or layer that first assigned it\n"
               "  help: assign it before that",
               printable(t->cx, name->text));
    bring_into_scope(t, binding, name->at);
    if (binding->declaration && binding->assigned_in->closed)
        refuse(t, name->at,
               "'%s' has a value only if an earlier condition held\n"
               "  help: assign it before that `if`, or before the loop if it is to last",
               printable(t->cx, name->text));
    *item = binding->item;
    return true;
}

Binding *name_alias(Translator *t, const char *name, Item item)
{
    const Binding *earlier = find(t, name);
    Binding *binding = NEW(t->cx, Binding);
    *binding = (Binding){item, earlier ? earlier->extent : t->frame->extent, .level = t->level,
                         .repeat = t->repeat};
    table_put_named(t->cx, &t->frame->bindings, name, binding);
    return binding;
}

void name_counter(Translator *t, const Syntax *loop, Item item)
{
    if (find(t, loop->text))
        refuse(t, loop->at, "'%s' is in use already\n  help: give the loop's variable its own name",
               printable(t->cx, loop->text));
    name_alias(t, loop->text, item)->is_counter = true;
}

static void note_assigned(Translator *t, Binding *binding)
{
    if (binding->assigned_in && !binding->assigned_in->closed)
        return;
    binding->assigned_in = t->level;
    list_push(t->cx, &t->level->assigned, binding);
}

void names_join(Translator *t, const Level *taken, const Level *otherwise)
{
    for (int i = 0; i < taken->assigned.count; i++)
        if (taken->assigned.items[i]->assigned_in == otherwise)
            note_assigned(t, taken->assigned.items[i]);
}

static DType *start_of(Translator *t, const char *name, Item number)
{
    const char *key = format(t->cx, "%td %s", number.at - t->module->source->text, name);
    DType *start = table_get_named(&t->starts, key);
    if (!start) {
        start = NEW(t->cx, DType);
        table_put_named(t->cx, &t->starts, key, start);
    }
    return start;
}

/* `s = 0` says nothing of a width, so a wider value that is assigned later must not be cut. */
static void widen_to_hold(Translator *t, const Binding *binding, const Expr *value)
{
    DType held = binding->item.number->dtype, wider = value->dtype;
    wider = dtype_is_tiny(wider) ? dtype_widened(wider) : wider;
    if (!binding->start || wider <= held || dtype_is_float(wider) != dtype_is_float(held))
        return;
    if (!dtype_is_float(wider) && wider != DTYPE_UINT64) {
        if (range_within(value->range, dtype_range(held)))
            return;
        wider = held == DTYPE_BOOL && wider <= DTYPE_INT32 ? DTYPE_INT32 : DTYPE_INT64;
    }
    if (wider > *binding->start) {
        *binding->start = wider;
        t->widened = true;
    }
}

static void declare(Translator *t, const char *name, Item item)
{
    DType *start = item.weak ? start_of(t, name, item) : NULL;
    Expr *value = item_typed(t, item);
    if (start && *start > value->dtype && dtype_is_float(*start) == dtype_is_float(value->dtype))
        value = item_cast(t, item, *start);
    Expr *variable = emit_variable(t, name, value);
    Binding *binding = name_alias(t, name, item_number(variable, item.at));
    binding->start = start;
    binding->declaration = t->level->block.last;
    note_assigned(t, binding);
}

static void reassign(Translator *t, Binding *binding, const char *at, Item item)
{
    bring_into_scope(t, binding, at);
    Expr *variable = binding->item.number;
    item = item_as_number(t, item);
    if (dtype_is_float(item.number->dtype) && !dtype_is_float(variable->dtype))
        refuse(t, at,
               "'%s' is %s, by its first assignment, and cannot hold a float\n"
               "  help: start it as a float, such as 0.0, or cast this value",
               printable(t->cx, variable->name), dtype_name(variable->dtype));
    widen_to_hold(t, binding, item_typed(t, item));
    emit_assignment(t, variable, item_cast(t, item, variable->dtype));
    note_assigned(t, binding);
}

void name_assign(Translator *t, const char *name, const char *at, Item item)
{
    Binding *binding = find(t, name);
    if (binding && binding->is_counter)
        refuse(t, at, "a loop's variable cannot be assigned to");
    if (binding && binding->declaration) {
        reassign(t, binding, at, item);
        return;
    }
    if (binding && (binding->level->depth != t->level->depth || binding->repeat != t->repeat ||
                    (binding->level->depth && binding->level->closed)))
        refuse(t, at,
               "'%s' is %s, so what it stands for cannot depend on a loop or condition\n"
               "  help: use another name, or assign to its elements",
               printable(t->cx, name), item_kind_text(binding->item));
    bool is_conditional = t->level->depth != t->frame->extent->level->depth;
    Size size; /* between layers, a size is no variable, so that all of them can use it */
    if (!t->layer && !t->level->depth && item_varies(t, item, &size)) {
        name_alias(t, name, item_size(t, size, item.at));
        return;
    }
    if (item.kind == ITEM_NUMBER && (!item.weak || is_conditional)) {
        declare(t, name, item);
        return;
    }
    if (item.kind == ITEM_TENSOR && !tensor_notes(item.tensor)->is_named) {
        tensor_notes(item.tensor)->is_named = true;
        item.tensor->buffer.name = name;
    }
    name_alias(t, name, item);
}

static void prepare_target(Translator *t, const Syntax *target)
{
    for (int i = 0; target->kind == SYNTAX_TUPLE && i < target->parts.count; i++)
        prepare_target(t, target->parts.items[i]);
    const Binding *binding = target->kind == SYNTAX_NAME ? find(t, target->text) : NULL;
    if (!binding || binding->is_counter || binding->item.kind != ITEM_NUMBER)
        return;
    if (!binding->declaration)
        declare(t, target->text, binding->item);
    forget_value(t, find(t, target->text)->item.number);
}

void names_prepare(Translator *t, const Syntax *statement)
{
    if (statement->kind == SYNTAX_ASSIGN)
        prepare_target(t, statement->parts.items[0]);
    for (int i = 0; statement->kind >= SYNTAX_BLOCK && i < statement->parts.count; i++)
        if (statement->parts.items[i])
            names_prepare(t, statement->parts.items[i]);
}
