// The AXI4-Lite port. No output depends on an input within a cycle.
module ingot_registers #(
    parameter ROWS        = 8,
    parameter COLUMNS     = 8,
    parameter ARENA_BYTES = 16384,
    parameter WEIGHT_ROWS = 512,
    parameter SCALE_ROWS  = 512,
    parameter STAMPS      = 64
) (
    input logic clock,
    input logic reset,

    input  logic [ 5:0] awaddr,
    input  logic        awvalid,
    output logic        awready,
    input  logic [31:0] wdata,
    input  logic [ 3:0] wstrb,
    input  logic        wvalid,
    output logic        wready,
    output logic [ 1:0] bresp,
    output logic        bvalid,
    input  logic        bready,
    input  logic [ 5:0] araddr,
    input  logic        arvalid,
    output logic        arready,
    output logic [31:0] rdata,
    output logic [ 1:0] rresp,
    output logic        rvalid,
    input  logic        rready,

    output logic        abort,
    output logic        load_weights,
    output logic        load_scales,
    output logic        run,
    output logic        discard,
    output logic [31:0] argument,
    input  logic        is_busy,
    input  logic        has_failed,
    input  logic [ 1:0] beats_left_over,
    input  logic [31:0] cycles,
    input  logic [31:0] stamp
);
    localparam [3:0] AT_IDENTITY = 0, AT_LANES = 1, AT_ARENA_BYTES = 2, AT_WEIGHT_ROWS = 3;
    localparam [3:0] AT_SCALE_ROWS = 4, AT_STAMPS = 5, AT_COMMAND = 6, AT_ARGUMENT = 7;
    localparam [3:0] AT_STATUS = 8, AT_CYCLES = 9, AT_STAMP = 10;
    localparam [31:0] IDENTITY = 32'h494e_4701;  // "ING", and the version of the program's format
    localparam [1:0] OKAY = 0, SLAVE_ERROR = 2;

    wire [3:0] written = awaddr[5:2];
    wire [3:0] read = araddr[5:2];
    wire unused_byte_addresses = &{awaddr[1:0], araddr[1:0]};

    // The address and the data are taken together, a cycle after both have come.
    wire is_command = awready && written == AT_COMMAND && wstrb[0];
    assign wready = awready;
    assign abort = is_command && wdata[7:0] == 0;
    assign load_weights = is_command && wdata[7:0] == 1;
    assign load_scales = is_command && wdata[7:0] == 2;
    assign run = is_command && wdata[7:0] == 3;
    assign discard = is_command && wdata[7:0] == 4;

    always_ff @(posedge clock) begin
        awready <= awvalid && wvalid && !awready && !bvalid;
        bvalid  <= awready || bvalid && !bready;
        if (awready) bresp <= written == AT_COMMAND || written == AT_ARGUMENT ? OKAY : SLAVE_ERROR;
        for (int i = 0; i < 4; i++)
            if (awready && written == AT_ARGUMENT && wstrb[i]) argument[i*8+:8] <= wdata[i*8+:8];
        if (reset) {awready, bvalid, argument} <= 0;
    end

    assign arready = !rvalid;
    always_ff @(posedge clock) begin
        rvalid <= !reset && (rvalid ? !rready : arvalid);
        if (arvalid && arready) begin
            rresp <= read <= AT_STAMP ? OKAY : SLAVE_ERROR;
            case (read)
                AT_IDENTITY: rdata <= IDENTITY;
                AT_LANES: rdata <= {16'(ROWS), 16'(COLUMNS)};
                AT_ARENA_BYTES: rdata <= ARENA_BYTES;
                AT_WEIGHT_ROWS: rdata <= WEIGHT_ROWS;
                AT_SCALE_ROWS: rdata <= SCALE_ROWS;
                AT_STAMPS: rdata <= STAMPS;
                AT_ARGUMENT: rdata <= argument;
                AT_STATUS: rdata <= {28'b0, beats_left_over, has_failed, is_busy};
                AT_CYCLES: rdata <= cycles;
                AT_STAMP: rdata <= stamp;
                default: rdata <= 0;
            endcase
        end
    end
endmodule
