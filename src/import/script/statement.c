#include <string.h>

#include "import/script/translator.h"

Item item_captured(Translator *t, Item item, int depth)
{
    t->at = item.at;
    Size size;
    if (item_varies(t, item, &size))
        return item_size(t, size, item.at);
    if (item.kind == ITEM_NUMBER && item.number->kind != EXPR_LITERAL)
        item.number = emit_variable(t, "item", item.number);
    if (!item.count)
        return item;
    count_work(t, item.at, item.count);
    if (depth > MAX_SCRIPT_EXPRESSION)
        refuse(t, item.at, "tuples are nested too deeply; the limit is %d", MAX_SCRIPT_EXPRESSION);
    Item *items = NEW_ARRAY(t->cx, Item, item.count);
    for (int i = 0; i < item.count; i++)
        items[i] = item_captured(t, item.items[i], depth + 1);
    item.items = items;
    return item;
}

static Expr *place_of(Translator *t, const Syntax *target)
{
    Item owner = evaluate_syntax(t, target->parts.items[0]);
    return tensor_place(t, owner, evaluate_syntax(t, target->parts.items[1]), target->at);
}

static void assign(Translator *t, const Syntax *target, Item value)
{
    if (target->kind == SYNTAX_NAME) {
        name_assign(t, target->text, target->at, value);
    } else if (target->kind == SYNTAX_SUBSCRIPT) {
        Expr *place = place_of(t, target);
        emit_assignment(t, place, item_cast(t, value, place->dtype));
    } else if (target->kind != SYNTAX_TUPLE) {
        refuse(t, target->at, "only names and elements can be assigned to");
    } else if (value.kind != ITEM_TUPLE || value.count != target->parts.count) {
        refuse(t, value.at, "a tuple of %d is needed here", target->parts.count);
    } else {
        for (int i = 0; i < value.count; i++)
            assign(t, target->parts.items[i], value.items[i]);
    }
}

static void execute_assignment(Translator *t, const Syntax *statement)
{
    const Syntax *target = statement->parts.items[0], *source = statement->parts.items[1];
    if (!statement->text[0]) {
        t->target = target->kind == SYNTAX_NAME ? target->text : NULL;
        Item value = evaluate_syntax(t, source);
        t->target = NULL;
        assign(t, target, value.count ? item_captured(t, value, 0) : item_before(t, value, target));
        return;
    }
    Expr *place = target->kind == SYNTAX_SUBSCRIPT ? place_of(t, target) : NULL;
    Item before = place ? item_number(place, target->at) : evaluate_syntax(t, target);
    before = item_before(t, before, source);
    Item after =
        item_combine(t, statement->text, before, evaluate_syntax(t, source), statement->at);
    if (place)
        emit_assignment(t, place, item_cast(t, after, place->dtype));
    else
        assign(t, target, after);
}

static void execute_if(Translator *t, const Syntax *statement)
{
    const Syntax *const *parts = statement->parts.items;
    Expr *condition = item_condition(t, evaluate_syntax(t, parts[0]));
    if (condition->kind == EXPR_LITERAL) {
        execute_statement(t, parts[condition->value.integer ? 1 : 2]);
        return;
    }
    names_prepare(t, statement);
    const Level *sides[2];
    for (int i = 0; i < 2; i++) {
        level_open(t, statement->at);
        execute_statement(t, parts[1 + i]);
        sides[i] = t->level;
        level_close(t);
    }
    emit_branches(t, condition, sides[0]->block, sides[1]->block);
    names_join(t, sides[0], sides[1]);
}

static void execute_assertion(Translator *t, const Syntax *statement)
{
    const Syntax *const *parts = statement->parts.items;
    Expr *condition = item_condition(t, evaluate_syntax(t, parts[0]));
    const char *message = parts[1] ? known_text(t, evaluate_syntax(t, parts[1]), "a message")
                                   : "an assertion of the script does not hold";
    if (expr_is_integer(condition, 0) && !t->level->depth)
        refuse(t, statement->at, "this assertion fails%s%s", parts[1] ? ": " : "",
               parts[1] ? printable(t->cx, message) : "");
    emit_statement(t, (Stmt){.kind = STMT_ASSERT, .text = message, .condition = condition});
}

void finish_layer(Translator *t)
{
    ScriptStep *layer = t->layer;
    Block block = check_layer(t, &t->level->block);
    t->level->closed = true;
    t->level = NEW(t->cx, Level);
    t->layer = NULL;
    if (!layer && !block.first)
        return;
    if (!layer) {
        layer = NEW(t->cx, ScriptStep);
        layer->name = t->layer_name;
    }
    if (t->operator_name && !layer->operators.count)
        list_push(t->cx, &layer->operators, t->operator_name);
    layer->block = block;
    list_push(t->cx, &t->script->steps, layer);
}

/* Inside a loop, a condition or another layer, it is only a block. */
static void execute_with(Translator *t, const Syntax *statement)
{
    const Syntax *manager = statement->parts.items[0];
    if (strcmp(called_name(manager), "layer") != 0 || manager->parts.count < 2)
        refuse(t, manager->at, "a script's only `with` is `with layer(\"name\")`");
    Arguments given = call_arguments(t, manager);
    ScriptStep *layer = NEW(t->cx, ScriptStep);
    layer->name = known_text(t, given.items.items[0], "a layer's name");
    for (int i = 1; i < given.items.count; i++)
        list_push(t->cx, &layer->operators, known_text(t, given.items.items[i], "an operator"));
    bool opens = !t->layer && !t->level->depth && !t->depth;
    if (opens) {
        finish_layer(t);
        t->layer = layer;
    }
    extent_open(t);
    execute_statement(t, statement->parts.items[1]);
    extent_close(t);
    if (opens)
        finish_layer(t);
}

static void execute_return(Translator *t, const Syntax *statement)
{
    if (t->level->depth + t->repeat_depth != t->frame->base_depth)
        refuse(t, statement->at,
               "`return` cannot depend on a loop or on a condition at run time\n"
               "  help: return once, at the end of the function");
    t->frame->result = evaluate_syntax(t, statement->parts.items[0]);
    t->frame->returned = true;
}

void execute_statement(Translator *t, const Syntax *statement)
{
    count_work(t, statement->at, 1);
    switch ((int)statement->kind) {
    case SYNTAX_BLOCK:
        for (int i = 0; i < statement->parts.count && !t->frame->returned; i++)
            execute_statement(t, statement->parts.items[i]);
        break;
    case SYNTAX_ASSIGN:
        execute_assignment(t, statement);
        break;
    case SYNTAX_FOR:
        execute_loop(t, statement);
        break;
    case SYNTAX_IF:
        if (!execute_branch(t, statement))
            execute_if(t, statement);
        break;
    case SYNTAX_WITH:
        execute_with(t, statement);
        break;
    case SYNTAX_ASSERT:
        execute_assertion(t, statement);
        break;
    case SYNTAX_RETURN:
        execute_return(t, statement);
        break;
    default:
        evaluate_syntax(t, statement);
    }
}
