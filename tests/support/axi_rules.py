"""Runs inside cocotb: holds all seven channels of the accelerator to AXI's rules, every cycle."""

from collections import Counter

from cocotb.triggers import RisingEdge

# What each channel carries beside its `valid` and `ready`.
CHANNELS = {
    "s_axil_aw": ("addr",),
    "s_axil_w": ("data", "strb"),
    "s_axil_b": ("resp",),
    "s_axil_ar": ("addr",),
    "s_axil_r": ("data", "resp"),
    "s_axis_t": ("data",),
    "m_axis_t": ("data", "keep", "last"),
}
# A response may be offered only once its requests have been taken.
REQUESTS = {"s_axil_b": ("s_axil_aw", "s_axil_w"), "s_axil_r": ("s_axil_ar",)}


class AxiRules:
    def __init__(self, dut):
        self.dut = dut
        self.taken = Counter()
        self.waiting = {}

    def bits(self, channel, signal):
        return str(getattr(self.dut, channel + signal).value)

    def check(self, channel):
        """Returns whether a transfer takes place."""
        valid, ready = self.bits(channel, "valid"), self.bits(channel, "ready")
        assert {valid, ready} <= {"0", "1"}, f"{channel}: the handshake is undefined"
        waiting = self.waiting.pop(channel, None)
        if valid == "0":
            assert waiting is None, f"{channel}valid fell with no handshake"
            return False
        assert self.dut.aresetn.value == 1, f"{channel}valid is high in reset"
        offered = {signal: self.bits(channel, signal) for signal in CHANNELS[channel]}
        assert set("".join(offered.values())) <= {"0", "1"}, f"{channel}: undefined bits"
        assert waiting in (None, offered), f"{channel}: what was on offer changed"
        for request in REQUESTS.get(channel, ()):
            assert self.taken[request] > self.taken[channel], f"{channel}: answers no request"
        if offered.get("last") == "0":
            assert "0" not in offered["keep"], f"{channel}: a gap inside a packet"
        if ready == "0":
            self.waiting[channel] = offered
        return ready == "1"

    async def watch(self):
        while True:
            await RisingEdge(self.dut.aclk)
            self.taken.update([channel for channel in CHANNELS if self.check(channel)])
