// Loads, stores, atomics, shuffles and barriers. Copies finish at once, so fences do nothing.
#pragma once
#include "arithmetic.h"

inline void load_or_store(Warp &warp, const Instruction &in)
{
    bool loads = in.name[0] == 'l';
    const Operand &values = in.operands[!loads];
    Type type = in.types[0];
    Space space = space_of(in);
    size_t size = type.bits / 8;
    warp.each_lane([&](int lane) {
        uint8_t *place =
            warp.memory(space, warp.get(source(in, loads), lane), size * values.size(), lane);
        for (const Term &term : values) {
            uint64_t value = loads ? 0 : warp.get(term, lane);
            loads ? memcpy(&value, place, size) : memcpy(place, &value, size);
            if (loads)
                warp.set(term, lane, integer_of(type, value));
            place += size;
        }
    });
}

inline void prefetch(Warp &warp, const Instruction &in)
{
    if (in.has("global"))
        warp.each_lane([&](int lane) { global_memory(warp.get(source(in, 0), lane), 1); });
}

inline void convert_address(Warp &warp, const Instruction &in)
{
    uint64_t tag = uint64_t(space_of(in)) << SPACE_SHIFT;
    warp.each_lane([&](int lane) {
        uint64_t address = warp.get(source(in, 1), lane);
        warp.set(source(in, 0), lane, in.has("to") ? address - tag : address + tag);
    });
}

inline uint32_t in_block(uint64_t address, uint64_t rank)
{
    return uint32_t((rank + 1) << RANK_SHIFT | low_bits(address, RANK_SHIFT));
}

inline void atomic(Warp &warp, const Instruction &in)
{
    Type type = in.types[0];
    require(type.is_real() ? in.has("add")
                           : type.bits == 32 && (in.has("add") || in.has("or") ||
                                                 (in.has("max") && type.kind == 'u')),
            "atom has an unexpected form");
    size_t size = type.bits / 8;
    warp.each_lane([&](int lane) {
        uint8_t *place = warp.memory(space_of(in), warp.get(source(in, 1), lane), size);
        uint64_t old = 0, value = warp.get(source(in, 2), lane);
        memcpy(&old, place, size);
        uint64_t next = type.is_real()  ? bits_of(type, real_of(type, old) + real_of(type, value))
                        : in.has("add") ? old + value
                        : in.has("or")  ? old | value
                                        : std::max<uint32_t>(old, value);
        memcpy(place, &next, size);
        warp.set(source(in, 0), lane, old);
    });
}

// cp.async: fills with zeros beyond the size of the source.
inline void copy_to_shared(Warp &warp, const Instruction &in)
{
    warp.each_lane([&](int lane) {
        uint32_t bytes = warp.get(source(in, 2), lane), given = warp.get(source(in, 3), lane);
        uint8_t *to = warp.memory(SHARED, warp.get(source(in, 0), lane), bytes);
        memset(to, 0, bytes);
        if (given)
            memcpy(to, warp.memory(GLOBAL, warp.get(source(in, 1), lane), bytes), given);
    });
}

inline void shuffle(Warp &warp, const Instruction &in)
{
    bool by_xor = in.has("bfly");
    require(warp.active == ~0U && (by_xor || in.has("idx")) && warp.get(source(in, 3), 0) == 31,
            "shfl has an unexpected form, or lacks lanes");
    uint64_t values[LANES];
    warp.each_lane([&](int lane) { values[lane] = warp.get(source(in, 1), lane); });
    warp.each_lane([&](int lane) {
        uint64_t other = warp.get(source(in, 2), lane) ^ (by_xor ? lane : 0);
        warp.set(in.operands[0].back(), lane, 1);
        warp.set(in.operands[0][0], lane, values[other % LANES]);
    });
}

inline void elect(Warp &warp, const Instruction &in)
{
    int leader = __builtin_ctz(warp.active);
    warp.each_lane([&](int lane) {
        warp.set(in.operands[0][0], lane, leader);
        warp.set(in.operands[0][1], lane, lane == leader);
    });
}

inline void arrive(Warp &warp, Barrier &barrier, int warps)
{
    warp.cluster.progressed = true;
    warp.waited_from = barrier.generation;
    if (++barrier.arrived == warps)
        barrier = {0, barrier.generation + 1};
}

inline void wait(Warp &warp, const Barrier &barrier)
{
    warp.repeats = barrier.generation == warp.waited_from;
    warp.waiting |= warp.repeats ? warp.active : 0;
    warp.waited_from = warp.repeats ? warp.waited_from : -1;
}

inline void synchronize(Warp &warp, const Instruction &in)
{
    if (in.has("warp"))
        return;
    if (in.has("cluster")) {
        int warps = 0;
        for (const Block &block : warp.cluster.blocks)
            warps += block.live_warps;
        return in.has("wait") ? wait(warp, warp.cluster.barrier)
                              : arrive(warp, warp.cluster.barrier, warps);
    }
    require(in.has("sync") && in.operands.size() == 1, "bar has an unexpected form");
    Barrier &barrier = warp.block.barriers[warp.get(source(in, 0), 0)];
    if (warp.waited_from < 0)
        arrive(warp, barrier, warp.block.live_warps);
    wait(warp, barrier);
}

// An mbarrier. Its phase ends when all have arrived and all expected bytes have come.
struct Transaction {
    int16_t expected, pending;
    int32_t bytes : 31;
    uint32_t phase : 1;

    static Transaction &at(Warp &warp, uint64_t address)
    {
        return *reinterpret_cast<Transaction *>(warp.memory(SHARED, address, 8));
    }

    void update(Warp &warp, int arrivals, int more_bytes)
    {
        warp.cluster.progressed = true;
        pending -= arrivals;
        bytes += more_bytes;
        require(pending >= 0, "too many arrive at an mbarrier");
        if (!pending && !bytes)
            *this = {expected, expected, 0, !phase};
    }
};

inline void mbarrier(Warp &warp, const Instruction &in)
{
    warp.each_lane([&](int lane) {
        auto &barrier = Transaction::at(warp, warp.get(source(in, !in.has("init")), lane));
        int32_t value = warp.get(source(in, 2), lane); // a count, bytes or a phase
        if (in.has("init")) {
            barrier = {int16_t(value), int16_t(value), 0, 0};
        } else if (in.has("arrive")) {
            barrier.update(warp, 1, in.has("expect_tx") ? value : 0);
        } else {
            require(in.has("parity"), "mbarrier has an unexpected form");
            bool ended = barrier.phase != (value & 1);
            warp.set(source(in, 0), lane, ended);
            warp.waiting |= uint32_t(!ended) << lane;
        }
    });
}
