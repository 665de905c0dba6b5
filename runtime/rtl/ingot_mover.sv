// Moves one tensor between the arena and a stream, at a beat a cycle.
//
// AXI-Stream lets nobody withdraw or change a beat that is on offer. So an abort only stops the
// reading: the beats under way, which are two at most, still go out, and end their packet.
module ingot_mover #(
    parameter BEAT_BYTES   = 8,
    parameter ADDRESS_BITS = 14
) (
    input logic clock,
    input logic reset,
    input logic abort,

    input  logic                    receive,
    input  logic                    send,
    input  logic [ADDRESS_BITS-1:0] tensor_address,
    input  logic [            23:0] tensor_bytes,
    output logic                    done,

    input  logic in_valid,
    output logic in_ready,

    output logic                    out_valid,
    input  logic                    out_ready,
    output logic [BEAT_BYTES*8-1:0] out_data,
    output logic [  BEAT_BYTES-1:0] out_keep,
    output logic                    out_last,
    output logic [             1:0] beats_under_way,

    // The arena. The stream's own data is what it writes.
    output logic [ADDRESS_BITS-1:0] address,
    output logic [  BEAT_BYTES-1:0] write_mask,
    output logic                    reading,
    output logic                    read_enable,
    input  logic [BEAT_BYTES*8-1:0] read_data
);
    logic [23:0] bytes_left;
    wire clear = reset || abort;
    wire last = bytes_left <= 24'(BEAT_BYTES);
    wire [BEAT_BYTES-1:0] keep = ~({BEAT_BYTES{1'b1}} << bytes_left);
    wire received = in_valid && in_ready;
    wire step = received || reading && read_enable;

    assign write_mask = received ? keep : '0;
    assign done = received && last || out_valid && out_ready && out_last;

    always_ff @(posedge clock) begin
        if (receive || send) begin
            address    <= tensor_address;
            bytes_left <= tensor_bytes;
        end else if (step) begin
            address    <= address + ADDRESS_BITS'(BEAT_BYTES);
            bytes_left <= bytes_left - 24'(BEAT_BYTES);
        end
        in_ready <= !clear && (receive || in_ready && !(step && last));
        reading  <= !clear && (send || reading && !(step && last));
    end

    // The arena's two read stages are the output's pipeline: back-pressure halts them both.
    logic read_valid, read_last;
    logic [BEAT_BYTES-1:0] read_keep;
    assign read_enable = !out_valid || out_ready;
    assign beats_under_way = 2'(read_valid) + 2'(out_valid);
    always_ff @(posedge clock) begin
        if (read_enable) begin
            {read_valid, read_last, read_keep} <= {reading, last, keep};
            {out_valid, out_last, out_keep} <= {read_valid, read_last, read_keep};
        end
        if (abort) read_last <= 1;
        if (reset) {read_valid, out_valid} <= 0;
    end

    for (genvar i = 0; i < BEAT_BYTES; i++) begin : lane
        assign out_data[i*8+:8] = out_keep[i] ? read_data[i*8+:8] : 8'b0;
    end
endmodule
