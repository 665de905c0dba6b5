// Carries out the host's commands: fills a table from the stream, or runs the program that lies
// among the weights, an instruction at a time. It counts the cycles of each command.
module ingot_control #(
    parameter ROW_BITS    = 512,
    parameter WEIGHT_ROWS = 512,
    parameter SCALE_ROWS  = 512,
    parameter STAMPS      = 64
) (
    input logic clock,
    input logic clear,

    input  logic        load_weights,
    input  logic        load_scales,
    input  logic        run,
    input  logic        discard,
    input  logic [31:0] argument,      // rows to load, or the row to run from
    output logic        is_busy,
    output logic        has_failed,
    output logic [31:0] cycles,
    output logic [31:0] stamp,         // the one that `argument` chooses

    input  logic [1:0] beats_under_way,
    output logic [1:0] beats_left_over,  // by an abort
    output logic       discarding,

    output logic loading_weights,
    output logic loading_scales,
    input  logic row_filled,

    output logic                           fetching,
    output logic [$clog2(WEIGHT_ROWS)-1:0] fetch_row,
    input  logic [           ROW_BITS-1:0] row,

    output logic            receive,
    output logic            send,
    output logic            compute,
    output logic [96*8-1:0] fields,
    input  logic            done
);
    localparam INSTRUCTION_BITS = ROW_BITS > 1024 ? ROW_BITS : 1024;
    localparam INSTRUCTION_ROWS = INSTRUCTION_BITS / ROW_BITS;
    localparam [7:0] RECEIVE = 1, SEND = 2, COMPUTE = 3;

    logic [INSTRUCTION_BITS-1:0] instruction;
    wire [7:0] operation = instruction[7:0];
    wire is_last = instruction[8];
    wire [$clog2(STAMPS)-1:0] stamp_index = instruction[16+:$clog2(STAMPS)];
    assign fields = instruction[32+:96*8];
    wire unused_padding = &instruction;

    logic arriving, starting, executing;
    logic [31:0] rows_left;
    wire loading = loading_weights || loading_scales;
    wire is_known = operation == RECEIVE || operation == SEND || operation == COMPUTE;
    wire is_command = load_weights || load_scales || run;
    wire fits = run ? argument < WEIGHT_ROWS
                    : argument != 0 && argument <= (load_weights ? WEIGHT_ROWS : SCALE_ROWS);
    wire is_working = loading || fetching || arriving || starting || executing;

    assign is_busy = is_working || beats_under_way != 0;
    assign beats_left_over = is_working ? '0 : beats_under_way;
    assign receive = starting && operation == RECEIVE;
    assign send = starting && operation == SEND;
    assign compute = starting && operation == COMPUTE;

    always_ff @(posedge clock) begin
        if (is_working) cycles <= cycles + 1;

        if (row_filled || fetching) begin
            rows_left <= rows_left - 1;
            if (rows_left == 1) {loading_weights, loading_scales, fetching} <= 0;
        end

        if (fetching) fetch_row <= fetch_row + 1'b1;
        // Rows are not shifted in, because Yosys 0.23 drops the enable of a shift register.
        for (int i = 0; i < INSTRUCTION_ROWS; i++)
            if (arriving && rows_left[4:0] == 5'(INSTRUCTION_ROWS - 1 - i))
                instruction[i*ROW_BITS+:ROW_BITS] <= row;
        arriving <= fetching;
        starting <= arriving && !fetching;
        if (starting) {executing, has_failed} <= {is_known, has_failed || !is_known};

        if (executing && done) begin
            {executing, fetching} <= {1'b0, !is_last};
            rows_left <= INSTRUCTION_ROWS;
        end

        if (is_command || discard) discarding <= discard && !is_busy;
        if (is_command && (is_busy || !fits) || discard && is_busy) begin
            has_failed <= 1;
        end else if (is_command) begin
            {loading_weights, loading_scales, fetching} <= {load_weights, load_scales, run};
            rows_left <= run ? INSTRUCTION_ROWS : argument;
            fetch_row <= argument[$clog2(WEIGHT_ROWS)-1:0];
            cycles <= 0;
        end

        if (clear) begin
            {loading_weights, loading_scales, fetching, arriving, starting, executing} <= 0;
            {discarding, has_failed, cycles} <= 0;
        end
    end

    // When each instruction ended. Those of one layer share a stamp, so the last one stands.
    logic [31:0] stamps[0:STAMPS-1];
    always_ff @(posedge clock) begin
        if (executing && done) stamps[stamp_index] <= cycles + 1;
        stamp <= stamps[argument[$clog2(STAMPS)-1:0]];
    end
endmodule
