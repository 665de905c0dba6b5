"""Runs inside cocotb: drives the accelerator through cocotbext-axi, with every channel stalling.

The folder that it runs in holds the compiled model `net`, and runs.npz with the oracle's answers.
"""

import itertools
import random
import re
from pathlib import Path

import cocotb
import numpy as np
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles, RisingEdge
from cocotbext.axi import (
    AxiLiteBus,
    AxiLiteMaster,
    AxiResp,
    AxiStreamBus,
    AxiStreamSink,
    AxiStreamSource,
)

from axi_rules import AxiRules

IDENTITY, WEIGHT_ROWS, COMMAND, ARGUMENT, STATUS, CYCLES = 0x00, 0x0C, 0x18, 0x1C, 0x20, 0x24
ABORT, LOAD_WEIGHTS, LOAD_SCALES, RUN, DISCARD = range(5)
BUSY, FAILED, LEFT_OVER_SHIFT = 1, 2, 2


def stalls(seed):
    """Bursts of pauses and of full speed."""
    chance = random.Random(seed)
    while True:
        yield from itertools.repeat(chance.random() < 0.4, chance.choice([1, 1, 2, 5]))


class Host:
    def __init__(self, dut):
        self.rules = AxiRules(dut)
        clocking = (dut.aclk, dut.aresetn, False)
        self.registers = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), *clocking)
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), *clocking)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), *clocking)
        writes, reads = self.registers.write_if, self.registers.read_if
        channels = (writes.aw_channel, writes.w_channel, writes.b_channel)
        channels += (reads.ar_channel, reads.r_channel, self.source, self.sink)
        for seed, channel in enumerate(channels):
            channel.set_pause_generator(stalls(seed))

    async def command(self, code, argument=0):
        await self.registers.write_dword(ARGUMENT, argument)
        await self.registers.write_dword(COMMAND, code)

    async def settle(self):
        while (status := await self.registers.read_dword(STATUS)) & BUSY:
            pass
        return status

    async def load(self, code, name):
        rows = [bytes.fromhex(line)[::-1] for line in Path(name).read_text().split()]
        await self.command(code, len(rows))
        await self.source.send(b"".join(rows))
        assert await self.settle() == 0

    async def load_image(self):
        """Returns the row to run from."""
        await self.load(LOAD_WEIGHTS, "net_weights.hex")
        await self.load(LOAD_SCALES, "net_scales.hex")
        return int(re.search(r"(\d+)  receive", Path("net_program.txt").read_text())[1])

    async def check_run(self, entry, inputs, answers):
        await self.source.send(inputs.tobytes())  # before the accelerator wants it
        await self.command(RUN, entry)
        for answer in answers:
            assert bytes((await self.sink.recv()).tdata) == answer.tobytes()
        assert await self.settle() == 0
        assert await self.registers.read_dword(CYCLES) > inputs.size / 4


def oracle_runs():
    runs = np.load("runs.npz")
    return [
        (x, answers) for x, *answers in zip(runs["x"], runs["first"], runs["second"], strict=True)
    ]


async def connect(dut):
    cocotb.start_soon(Clock(dut.aclk, 2, "step").start())
    dut.aresetn.value = 0
    host = Host(dut)
    await ClockCycles(dut.aclk, 2)
    cocotb.start_soon(host.rules.watch())
    await ClockCycles(dut.aclk, 2)
    dut.aresetn.value = 1
    return host


@cocotb.test(timeout_time=60000)
async def answers_survive_back_pressure(dut):
    host = await connect(dut)
    entry = await host.load_image()

    # A run that is abandoned halfway leaves nothing behind.
    await host.command(RUN, entry)
    await host.source.send(bytes(8))
    await host.source.wait()
    await host.command(ABORT)

    for run in oracle_runs():
        await host.check_run(entry, *run)
    assert host.sink.empty()


async def abort_an_output(dut, host, beats, is_stalled):
    """Aborts once so many beats are out. Returns how many the status then says are left."""
    start = host.rules.taken["m_axis_t"]
    # Beats go out singly, so that a stall comes after just that many.
    host.sink.set_pause_generator(itertools.cycle([True] * 5 * is_stalled + [False]))
    while dut.m_axis_tvalid.value == 0 or host.rules.taken["m_axis_t"] - start < beats:
        await RisingEdge(dut.aclk)
    if is_stalled:
        host.sink.clear_pause_generator()
        host.sink.pause = True
    await host.registers.write_dword(COMMAND, ABORT)
    status = await host.registers.read_dword(STATUS)
    left, before = status >> LEFT_OVER_SHIFT, host.rules.taken["m_axis_t"]
    assert status & (BUSY | FAILED) == (BUSY if left else 0)
    host.sink.set_pause_generator(stalls(beats))
    assert await host.settle() == 0
    assert not is_stalled or host.rules.taken["m_axis_t"] - before == left
    return left


@cocotb.test(timeout_time=400000)
async def an_abort_ends_the_packet_that_it_cuts(dut):
    host = await connect(dut)
    entry = await host.load_image()
    (inputs, answers), other_run = oracle_runs()
    whole = -(-answers[0].nbytes // len(dut.m_axis_tkeep))
    left = set()
    for beats, is_stalled in (1, True), (2, False), (whole - 2, True), (whole - 1, True):
        await host.source.send(inputs.tobytes())
        await host.command(RUN, entry)
        left.add(await abort_an_output(dut, host, beats, is_stalled))
        assert host.sink.idle(), "a packet is left open"
        assert not host.sink.empty()
        for answer in answers[: host.sink.count()]:
            assert answer.tobytes().startswith(bytes(host.sink.recv_nowait().tdata))
    assert left == {0, 1, 2}

    # Input that nobody asked for cannot be withdrawn either.
    await host.source.send(bytes(range(12)))
    await host.command(DISCARD)
    await host.source.wait()
    await host.command(ABORT)
    await host.check_run(entry, *other_run)


@cocotb.test(timeout_time=10000)
async def registers_refuse_what_is_wrong(dut):
    host = await connect(dut)
    registers = host.registers
    assert await registers.read_dword(IDENTITY) == 0x494E4701
    assert (await registers.write(IDENTITY, bytes(4))).resp == AxiResp.SLVERR
    assert (await registers.read(0x3C, 4)).resp == AxiResp.SLVERR

    await registers.write_dword(ARGUMENT, 0x11223344)
    writes = [registers.init_write(ARGUMENT + i, bytes([0xA0 + i])) for i in (1, 3)]
    reads = [registers.init_read(IDENTITY, 4) for _ in range(8)]
    for transfer in writes + reads:
        await transfer.wait()
        assert transfer.data.resp == AxiResp.OKAY
    assert await registers.read_dword(ARGUMENT) == 0xA322A144

    await host.command(LOAD_WEIGHTS, await registers.read_dword(WEIGHT_ROWS) + 1)
    assert await host.settle() == FAILED
    await host.command(ABORT)
    assert await host.settle() == 0
