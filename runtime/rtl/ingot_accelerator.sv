// Ingot's int8 accelerator. One array of ROWS x COLUMNS multipliers runs a model layer after layer,
// by a program that is loaded with the weights. So it runs any model that was compiled for its
// lanes and fits its memories.
module ingot_accelerator #(
    // Powers of two, from 2 to 32. A stream's beat has COLUMNS bytes.
    parameter ROWS = 8,
    parameter COLUMNS = 8,
    // A multiple of ROWS * COLUMNS. It and the other memories have at least two rows.
    parameter ARENA_BYTES = 16384,
    // Of ROWS * COLUMNS bytes, for the weights and the program.
    parameter WEIGHT_ROWS = 512,
    // Of 9 * COLUMNS bytes: each lane's bias, multiplier and shift.
    parameter SCALE_ROWS = 512,
    // Times that a run can record: two more than its layers.
    parameter STAMPS = 64
) (
    input logic aclk,
    input logic aresetn,

    // Control and counters.
    input  logic [ 5:0] s_axil_awaddr,
    input  logic        s_axil_awvalid,
    output logic        s_axil_awready,
    input  logic [31:0] s_axil_wdata,
    input  logic [ 3:0] s_axil_wstrb,
    input  logic        s_axil_wvalid,
    output logic        s_axil_wready,
    output logic [ 1:0] s_axil_bresp,
    output logic        s_axil_bvalid,
    input  logic        s_axil_bready,
    input  logic [ 5:0] s_axil_araddr,
    input  logic        s_axil_arvalid,
    output logic        s_axil_arready,
    output logic [31:0] s_axil_rdata,
    output logic [ 1:0] s_axil_rresp,
    output logic        s_axil_rvalid,
    input  logic        s_axil_rready,

    // Weights and inputs. Each starts on a new beat, and the program knows its length.
    input  logic [COLUMNS*8-1:0] s_axis_tdata,
    input  logic                 s_axis_tvalid,
    output logic                 s_axis_tready,

    // Outputs, one packet each.
    output logic [COLUMNS*8-1:0] m_axis_tdata,
    output logic [  COLUMNS-1:0] m_axis_tkeep,
    output logic                 m_axis_tlast,
    output logic                 m_axis_tvalid,
    input  logic                 m_axis_tready
);
    localparam BEAT_BITS = COLUMNS * 8;
    localparam ROW_BITS = ROWS * BEAT_BITS;
    localparam ADDRESS_BITS = $clog2(ARENA_BYTES);
    localparam WEIGHT_BITS = $clog2(WEIGHT_ROWS);
    localparam SCALE_BITS = $clog2(SCALE_ROWS);

    wire clock = aclk;
    wire abort, load_weights, load_scales, run, discard, discarding, is_busy, has_failed;
    wire [1:0] beats_under_way, beats_left_over;
    wire [31:0] argument, cycles, stamp;
    wire clear = !aresetn || abort;

    ingot_registers #(
        .ROWS(ROWS), .COLUMNS(COLUMNS), .ARENA_BYTES(ARENA_BYTES), .WEIGHT_ROWS(WEIGHT_ROWS),
        .SCALE_ROWS(SCALE_ROWS), .STAMPS(STAMPS)
    ) registers (
        .clock, .reset(!aresetn),
        .awaddr(s_axil_awaddr), .awvalid(s_axil_awvalid), .awready(s_axil_awready),
        .wdata(s_axil_wdata), .wstrb(s_axil_wstrb), .wvalid(s_axil_wvalid), .wready(s_axil_wready),
        .bresp(s_axil_bresp), .bvalid(s_axil_bvalid), .bready(s_axil_bready),
        .araddr(s_axil_araddr), .arvalid(s_axil_arvalid), .arready(s_axil_arready),
        .rdata(s_axil_rdata), .rresp(s_axil_rresp), .rvalid(s_axil_rvalid), .rready(s_axil_rready),
        .abort, .load_weights, .load_scales, .run, .discard, .argument, .is_busy, .has_failed,
        .beats_left_over, .cycles, .stamp
    );

    wire loading_weights, loading_scales, weights_filled, scales_filled, fetching;
    wire receive, send, compute, moved, computed;
    wire [WEIGHT_BITS-1:0] fetch_row, weight_row;
    wire [SCALE_BITS-1:0] scale_row;
    wire [ROW_BITS-1:0] weights, window;
    wire [9*BEAT_BITS-1:0] scales;
    wire [23:0] tensor_address, tensor_bytes;
    wire [90*8-1:0] layer_fields;
    wire unused_address_bits = &tensor_address;

    ingot_control #(
        .ROW_BITS(ROW_BITS), .WEIGHT_ROWS(WEIGHT_ROWS), .SCALE_ROWS(SCALE_ROWS), .STAMPS(STAMPS)
    ) control (
        .clock, .clear, .load_weights, .load_scales, .run, .discard, .argument, .is_busy,
        .has_failed, .cycles, .stamp, .beats_under_way, .beats_left_over, .discarding,
        .loading_weights, .loading_scales,
        .row_filled(weights_filled || scales_filled), .fetching, .fetch_row, .row(weights),
        .receive, .send, .compute, .fields({layer_fields, tensor_bytes, tensor_address}),
        .done(moved || computed)
    );

    ingot_table #(.BEAT_BITS(BEAT_BITS), .BEATS(ROWS), .DEPTH(WEIGHT_ROWS)) weight_table (
        .clock, .rewind(!loading_weights), .fill(loading_weights && s_axis_tvalid),
        .beat(s_axis_tdata), .row_filled(weights_filled),
        .read_row(fetching ? fetch_row : weight_row), .read_data(weights)
    );
    ingot_table #(.BEAT_BITS(BEAT_BITS), .BEATS(9), .DEPTH(SCALE_ROWS)) scale_table (
        .clock, .rewind(!loading_scales), .fill(loading_scales && s_axis_tvalid),
        .beat(s_axis_tdata), .row_filled(scales_filled), .read_row(scale_row), .read_data(scales)
    );

    wire receiving, sending, read_enable;
    wire [ADDRESS_BITS-1:0] moved_address, read_address, write_address;
    wire [COLUMNS-1:0] received_mask, write_mask;
    wire [BEAT_BITS-1:0] write_data;
    assign s_axis_tready = loading_weights || loading_scales || receiving || discarding;

    ingot_mover #(.BEAT_BYTES(COLUMNS), .ADDRESS_BITS(ADDRESS_BITS)) mover (
        .clock, .reset(!aresetn), .abort, .receive, .send,
        .tensor_address(tensor_address[ADDRESS_BITS-1:0]),
        .tensor_bytes, .done(moved), .in_valid(s_axis_tvalid), .in_ready(receiving),
        .out_valid(m_axis_tvalid), .out_ready(m_axis_tready), .out_data(m_axis_tdata),
        .out_keep(m_axis_tkeep), .out_last(m_axis_tlast), .beats_under_way, .address(moved_address),
        .write_mask(received_mask), .reading(sending), .read_enable,
        .read_data(window[BEAT_BITS-1:0])
    );

    ingot_engine #(
        .ROWS(ROWS), .COLUMNS(COLUMNS), .ADDRESS_BITS(ADDRESS_BITS), .WEIGHT_BITS(WEIGHT_BITS),
        .SCALE_BITS(SCALE_BITS)
    ) engine (
        .clock, .clear, .start(compute), .image_address(tensor_address[ADDRESS_BITS-1:0]),
        .image_bytes(tensor_bytes), .fields(layer_fields), .done(computed), .weight_row, .weights,
        .scale_row, .scales, .read_address, .window, .write_address, .write_mask, .write_data
    );

    ingot_arena #(.BANKS(ROWS), .WORD_BYTES(COLUMNS), .BYTES(ARENA_BYTES)) arena (
        .clock, .read_enable, .read_address(sending ? moved_address : read_address), .window,
        .write_address(receiving ? moved_address : write_address),
        .write_mask(receiving ? received_mask : write_mask),
        .write_data(receiving ? s_axis_tdata : write_data)
    );
endmodule
