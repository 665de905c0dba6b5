// Warps, blocks and memory. Every access is checked for its bounds and its alignment.
#pragma once
#include <algorithm>
#include <cmath>

#include "program.h"

constexpr int LANES = 32;

// Global addresses are the host's own. Fresh memory is all ones, which is NaN as any float.
inline std::map<uint64_t, size_t> &allocations()
{
    static std::map<uint64_t, size_t> all;
    return all;
}

uint8_t *allocate_global(size_t bytes)
{
    auto *data = static_cast<uint8_t *>(aligned_alloc(256, (bytes / 256 + 2) * 256));
    memset(data, 0xff, bytes);
    allocations()[uint64_t(data)] = bytes;
    return data;
}

inline uint8_t *global_memory(uint64_t address, size_t bytes)
{
    auto found = allocations().upper_bound(address);
    require(found-- != allocations().begin() && address + bytes <= found->first + found->second,
            "a global access is out of bounds");
    return reinterpret_cast<uint8_t *>(address);
}

// A generic address has its space in its top byte. A shared one may name a block of the cluster.
enum Space : uint64_t { GLOBAL, SHARED, LOCAL, PARAMETER, GENERIC };
constexpr int SPACE_SHIFT = 56, RANK_SHIFT = 24;

inline Space space_of(const Instruction &instruction)
{
    return instruction.has("global") || instruction.has("const") ? GLOBAL
           : instruction.has("shared")                           ? SHARED
           : instruction.has("local")                            ? LOCAL
           : instruction.has("param")                            ? PARAMETER
                                                                 : GENERIC;
}

struct Barrier {
    int arrived = 0, generation = 0;
};

struct Block {
    std::vector<uint8_t> shared;
    std::map<uint64_t, Barrier> barriers;
    int live_warps = 0;
};

struct Cluster {
    const Kernel &kernel;
    std::vector<uint8_t> &parameters;
    std::vector<Block> blocks;
    Barrier barrier;
    bool progressed = false; // towards anything that a warp might wait for
};

// Lanes that are at the same instruction.
struct Group {
    int position;
    uint32_t lanes;
};

struct Warp {
    Cluster &cluster;
    Block &block;
    int index; // in its block
    std::vector<uint64_t> registers;
    std::vector<uint8_t> local;
    std::vector<Group> groups;

    uint32_t active = 0;  // the lanes that execute the present instruction
    uint32_t waiting = 0; // those that go no further until other warps have had a turn
    bool repeats = false; // the present instruction, then
    int waited_from = -1; // the generation of the barrier that it has arrived at

    uint64_t get(const Term &term, int lane) const
    {
        uint64_t value = term.constant + (term.slot < 0 ? 0 : registers[term.slot * LANES + lane]);
        return term.negated ? !value : value;
    }

    void set(const Term &term, int lane, uint64_t value)
    {
        registers[term.slot * LANES + lane] = value;
    }

    template <class Body> void each_lane(Body body) const
    {
        for (uint32_t left = active; left; left &= left - 1)
            body(__builtin_ctz(left));
    }

    static uint8_t *inside(uint8_t *data, size_t size, uint64_t offset, size_t bytes)
    {
        require(offset <= size && bytes <= size - offset,
                "a shared, local or parameter access is out of bounds");
        return data + offset;
    }

    uint8_t *memory(Space space, uint64_t address, size_t bytes, int lane = 0)
    {
        require(address % bytes == 0, "an access is out of alignment");
        if (space == GENERIC)
            return memory(Space(address >> SPACE_SHIFT), address << 8 >> 8, bytes, lane);
        if (space == GLOBAL)
            return global_memory(address, bytes);
        if (space == PARAMETER)
            return inside(cluster.parameters.data(), cluster.parameters.size(), address, bytes);
        size_t frame = local.size() / LANES;
        if (space == LOCAL)
            return inside(local.data() + lane * frame, frame, address, bytes);
        uint32_t rank = uint32_t(address) >> RANK_SHIFT;
        std::vector<uint8_t> &shared = (rank ? cluster.blocks.at(rank - 1) : block).shared;
        return inside(shared.data(), shared.size(), address % (1 << RANK_SHIFT) - SHARED_START,
                      bytes);
    }
};

template <class To, class From> To same_bits(From from)
{
    To to;
    memcpy(&to, &from, sizeof to);
    return to;
}

inline uint64_t low_bits(uint64_t value, int bits)
{
    return bits >= 64 ? value : value & ((uint64_t(1) << bits) - 1);
}

// Sign-extended or zero-extended, as the type says.
inline int64_t integer_of(Type type, uint64_t bits)
{
    int spare = 64 - type.bits;
    return type.kind == 's' ? int64_t(bits << spare) >> spare : low_bits(bits, type.bits);
}

inline double real_of(Type type, uint64_t bits)
{
    if (type.bits == 64)
        return same_bits<double>(bits);
    if (type.kind != 'h')
        return same_bits<float>(uint32_t(type.kind == 'B'   ? bits << 16
                                         : type.kind == 't' ? bits & ~0x1fff
                                                            : bits));
    uint32_t sign = uint32_t(bits & 0x8000) << 16, rest = uint32_t(bits & 0x7fff) << 13;
    return rest >= 31 << 23 ? same_bits<float>(sign | rest | 255 << 23)
                            : same_bits<float>(sign | rest) * 0x1p112;
}

// To nearest, with ties to even.
inline uint64_t bits_of(Type type, double x)
{
    if (type.bits > 16)
        return type.bits == 64 ? same_bits<uint64_t>(x) : same_bits<uint32_t>(float(x));
    int width = type.kind == 'h' ? 10 : 7, top = 0x7fff >> width, least = 1 - top / 2;
    uint32_t sign = std::signbit(x) ? 0x8000 : 0, infinity = top << width;
    if (!std::isfinite(x))
        return std::isnan(x) ? 0x7fff : sign | infinity;
    int exponent = x == 0 ? least : std::max(ilogb(x), least);
    auto significand = uint32_t(nearbyint(ldexp(fabs(x), width - exponent)));
    return sign | std::min(((exponent - least) << width) + significand, infinity);
}
