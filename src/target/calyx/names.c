#include "target/calyx/names.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

/* Simulators name a file after each memory, and Verilator hashes long names. */
enum { MAX_CELL_NAME = 64 };

/* Each word has a space on either side. */
static const char reserved[] =
    /* Calyx, and the Verilog that it writes */
    " CODE DATA cells clk comb component control done extern go group invoke main par primitive"
    " reset seq wires"
    /* What Calyx or Verilator also takes for a keyword */
    " mailbox noshowcancelledno process pulsestyle_ondetectglitch pulsestyle_oneventglitch remos"
    " semaphore std"
    /* SystemVerilog, IEEE 1800-2017 */
    " accept_on alias always always_comb always_ff always_latch and assert assign assume automatic"
    " before begin bind bins binsof bit break buf bufif0 bufif1 byte case casex casez cell chandle"
    " checker class clocking cmos config const constraint context continue cover covergroup"
    " coverpoint cross deassign default defparam design disable dist do edge else end endcase"
    " endchecker endclass endclocking endconfig endfunction endgenerate endgroup endinterface"
    " endmodule endpackage endprimitive endprogram endproperty endsequence endspecify endtable"
    " endtask enum event eventually expect export extends final first_match for force foreach"
    " forever fork forkjoin function generate genvar global highz0 highz1 if iff ifnone"
    " ignore_bins illegal_bins implements implies import incdir include initial inout input inside"
    " instance int integer interconnect interface intersect join join_any join_none large let"
    " liblist library local localparam logic longint macromodule matches medium modport module"
    " nand negedge nettype new nexttime nmos nor noshowcancelled not notif0 notif1 null or output"
    " package packed parameter pmos posedge priority program property protected pull0 pull1"
    " pulldown pullup pulsestyle_ondetect pulsestyle_onevent pure rand randc randcase randsequence"
    " rcmos real realtime reg reject_on release repeat restrict return rnmos rpmos rtran rtranif0"
    " rtranif1 s_always s_eventually s_nexttime s_until s_until_with scalared sequence shortint"
    " shortreal showcancelled signed small soft solve specify specparam static string strong"
    " strong0 strong1 struct super supply0 supply1 sync_accept_on sync_reject_on table tagged task"
    " this throughout time timeprecision timeunit tran tranif0 tranif1 tri tri0 tri1 triand trior"
    " trireg type typedef union unique unique0 unsigned until until_with untyped use uwire var"
    " vectored virtual void wait wait_order wand weak weak0 weak1 while wildcard wire with within"
    " wor xnor xor ";

static bool is_reserved(Context *cx, const char *name)
{
    /* Calyx's parser takes the first for a keyword, and its passes make cells from the rest. */
    static const char *const prefixes[] = {"ref",           "fsm",      "tdcc",       "invoke",
                                           "_guard",        "wrapper_", "signal_reg", "early_reset",
                                           "static_invoke", "cond_",    "comb_reg",   "init_repeat",
                                           "incr_repeat"};
    for (int i = 0; i < COUNT(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return true;
    return strstr(reserved, format(cx, " %s ", name));
}

static const char *legal_name(Context *cx, const char *wanted)
{
    char *name = (char *)format(cx, "%.*s", MAX_CELL_NAME, wanted);
    for (char *at = name; *at; at++)
        if (!isalnum((unsigned char)*at))
            *at = '_';
    if (!name[0] || isdigit((unsigned char)name[0]))
        return format(cx, "var_%s", name);
    return is_reserved(cx, name) ? format(cx, "_%s", name) : name;
}

/* In Verilog, port P of cell C is a wire C_P beside the cells. */
static const char *const suffixes[] = {
    "",     "_addr0", "_clk",   "_content_en", "_done",  "_go",         "_in",      "_layer",
    "_out", "_left",  "_right", "_read_data",  "_reset", "_write_data", "_write_en"};

static bool is_free(Context *cx, const Table *taken, const char *name)
{
    for (int i = 0; i < COUNT(suffixes); i++)
        if (table_get_named(taken, format(cx, "%s%s", name, suffixes[i])))
            return false;
    return !strstr(reserved, format(cx, " %s ", name));
}

void calyx_name_take(Context *cx, Table *taken, const char *name)
{
    for (int i = 0; i < COUNT(suffixes); i++)
        table_put_named(cx, taken, format(cx, "%s%s", name, suffixes[i]), NEW(cx, int));
}

const char *calyx_name(Context *cx, Table *taken, const char *wanted)
{
    const char *stem = legal_name(cx, wanted), *name = stem;
    int *repeats = table_get_named(taken, stem);
    repeats = repeats ? repeats : NEW(cx, int);
    while (!is_free(cx, taken, name))
        name = format(cx, "%s%d", stem, ++*repeats);
    calyx_name_take(cx, taken, name);
    return name;
}
