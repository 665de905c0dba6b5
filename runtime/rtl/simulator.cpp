// An IngotBus that leads to the Verilated accelerator. Neither stream ever keeps it waiting, so
// its counter shows its own pace. The Verilator model is called Vaccelerator.
#include <algorithm>
#include <cstring>

#include "Vaccelerator.h"
#include "bus.h"
#if VM_TRACE
#include "verilated_vcd_c.h"
#endif

namespace
{

// Registers answer within a few cycles. One that does not reads as all ones, which is an error.
constexpr int REGISTER_PATIENCE = 100;

class Simulator
{
  public:
    Simulator(VerilatedContext *context, const char *waveform) : top(context)
    {
#if VM_TRACE
        top.trace(&trace, 99);
        trace.open(waveform);
#endif
        (void)waveform;
        top.s_axil_awvalid = top.s_axil_wvalid = top.s_axil_arvalid = 0;
        top.s_axis_tvalid = top.m_axis_tready = 0;
        top.s_axil_bready = top.s_axil_rready = 1;
        top.s_axil_wstrb = 0xf;
        top.aresetn = 0;
        tick();
        top.aresetn = 1;
    }

    void write(uint32_t offset, uint32_t value)
    {
        top.s_axil_awaddr = offset;
        top.s_axil_wdata = value;
        top.s_axil_awvalid = top.s_axil_wvalid = 1;
        await(top.s_axil_awready, REGISTER_PATIENCE);
        tick();
        top.s_axil_awvalid = top.s_axil_wvalid = 0;
        await(top.s_axil_bvalid, REGISTER_PATIENCE);
        tick();
    }

    uint32_t read(uint32_t offset)
    {
        top.s_axil_araddr = offset;
        top.s_axil_arvalid = 1;
        await(top.s_axil_arready, REGISTER_PATIENCE);
        tick();
        top.s_axil_arvalid = 0;
        uint32_t value = await(top.s_axil_rvalid, REGISTER_PATIENCE) ? top.s_axil_rdata : ~0U;
        tick();
        return value;
    }

    bool send(const char *data, size_t bytes, uint64_t patience)
    {
        for (size_t at = 0; at < bytes; at += BEAT_BYTES) {
            std::memcpy(&top.s_axis_tdata, data + at, std::min(BEAT_BYTES, bytes - at));
            top.s_axis_tvalid = 1;
            if (!await(top.s_axis_tready, patience))
                return false;
            tick();
        }
        return true;
    }

    bool receive(char *data, size_t bytes, uint64_t patience)
    {
        for (size_t at = 0; at < bytes; at += BEAT_BYTES) {
            if (!await(top.m_axis_tvalid, patience))
                return false;
            top.m_axis_tready = 1;
            std::memcpy(data + at, &top.m_axis_tdata, std::min(BEAT_BYTES, bytes - at));
            tick();
            top.m_axis_tready = 0;
        }
        return true;
    }

  private:
    Vaccelerator top;
    static constexpr size_t BEAT_BYTES = sizeof top.s_axis_tdata;
#if VM_TRACE
    VerilatedVcdC trace;
    uint64_t time = 0;
#endif

    // A beat stays on offer until it is taken, even after `send` has given up on it.
    void tick()
    {
        bool is_taken = top.s_axis_tvalid != 0 && top.s_axis_tready != 0;
        for (int level = 0; level <= 1; level++) {
            top.aclk = level;
            top.eval();
#if VM_TRACE
            trace.dump(time += 5000); // picoseconds: 100 MHz
#endif
        }
        if (is_taken)
            top.s_axis_tvalid = 0;
    }

    bool await(const CData &signal, uint64_t patience)
    {
        for (; signal == 0 && patience > 0; patience--)
            tick();
        return signal != 0;
    }
};

Simulator *simulator_of(void *context)
{
    return static_cast<Simulator *>(context);
}

} // namespace

// Registers and memories start as junk, as they may on a chip.
extern "C" IngotBus ingot_simulator_open(const char *waveform)
{
    static VerilatedContext verilator;
    verilator.randReset(2);
    verilator.randSeed(1);
    verilator.traceEverOn(VM_TRACE != 0);
    IngotBus bus;
    bus.context = new Simulator(&verilator, waveform);
    bus.write = [](void *context, uint32_t offset, uint32_t value) {
        simulator_of(context)->write(offset, value);
    };
    bus.read = [](void *context, uint32_t offset) { return simulator_of(context)->read(offset); };
    bus.send = [](void *context, const void *data, size_t bytes, uint64_t patience) {
        return simulator_of(context)->send(static_cast<const char *>(data), bytes, patience) ? 0
                                                                                             : 1;
    };
    bus.receive = [](void *context, void *data, size_t bytes, uint64_t patience) {
        return simulator_of(context)->receive(static_cast<char *>(data), bytes, patience) ? 0 : 1;
    };
    return bus;
}

extern "C" void ingot_simulator_close(IngotBus *bus)
{
    delete simulator_of(bus->context);
}
