// The tensor cores and what feeds them: ldmatrix, mma.sync, TMA and wgmma. Lane l is in group
// l / 4, which is a row of a fragment, and has place l % 4 along it.
#pragma once
#include "transfer.h"

inline void load_matrices(Warp &warp, const Instruction &in)
{
    const Operand &results = in.operands[0];
    bool transposes = in.has("trans");
    uint16_t rows[LANES][8];
    for (size_t row = 0; row < 8 * results.size(); row++)
        memcpy(rows[row], warp.memory(SHARED, warp.get(source(in, 1), int(row)), 16), 16);
    for (size_t matrix = 0; matrix < results.size(); matrix++)
        warp.each_lane([&](int lane) {
            auto element = [&](int i) -> uint32_t {
                int group = lane / 4, place = lane % 4 * 2 + i;
                return transposes ? rows[8 * matrix + place][group]
                                  : rows[8 * matrix + group][place];
            };
            warp.set(results[matrix], lane, element(0) | element(1) << 16);
        });
}

// Both kinds of product go 32 bytes deep: 16 halves, or 8 of tf32 with zeros after them.
using Line = float[16];

// Register i has row 8 * (i / 2 % 2) + group, and column 8 * (i / 4) + 2 * place + i % 2.
inline void accumulate(Warp &warp, const Line *a, const Line *b, const Operand &results,
                       const Operand *addends)
{
    require(warp.active == ~0U, "a product lacks lanes");
    for (size_t i = 0; i < results.size(); i++)
        for (int lane = 0; lane < LANES; lane++) {
            const Line &row = a[8 * (i / 2 % 2) + lane / 4];
            const Line &column = b[8 * (i / 4) + lane % 4 * 2 + i % 2];
            float sum = addends ? same_bits<float>(uint32_t(warp.get((*addends)[i], lane))) : 0;
            for (int k = 0; k < 16; k++)
                sum += row[k] * column[k];
            warp.set(results[i], lane, same_bits<uint32_t>(sum));
        }
}

inline void mma(Warp &warp, const Instruction &in)
{
    Type type = in.types[1];
    int packed = 32 / type.bits;
    require(in.has(packed == 2 ? "m16n8k16" : "m16n8k8"), "mma has an unexpected shape");
    Line a[16] = {}, b[8] = {};
    warp.each_lane([&](int lane) {
        auto unpack = [&](Line &line, int half, const Term &term) {
            for (int i = 0; i < packed; i++)
                line[(4 * half + lane % 4) * packed + i] =
                    float(real_of(type, warp.get(term, lane) >> 16 * i));
        };
        for (int i = 0; i < 4; i++)
            unpack(a[8 * (i % 2) + lane / 4], i / 2, in.operands[1][i]);
        for (int i = 0; i < 2; i++)
            unpack(b[lane / 4], i, in.operands[2][i]);
    });
    accumulate(warp, a, b, in.operands[0], &in.operands[3]);
}

inline uint64_t swizzled(uint64_t address, int span)
{
    return address ^ (address >> 7 & (span / 16 - 1)) << 4;
}

// Lines from `first` on of the matrix in shared memory that a descriptor gives.
inline void read_lines(Warp &warp, uint64_t descriptor, Type type, bool transposed, int first,
                       int count, Line *lines)
{
    auto field = [&](int bit) { return (descriptor >> bit & 0x3fff) * 16; };
    require(descriptor >> 62, "wgmma without a swizzle is not supported");
    int span = 256 >> (descriptor >> 62), size = type.bits / 8;
    for (int line = first; line < first + count; line++)
        for (int k = 0; k < 32 / size; k++) {
            int along = (transposed ? line : k) * size, across = transposed ? k : line;
            uint64_t address = field(0) + along / span * field(16) + along % span +
                               across / 8 * field(32) + across % 8 * span;
            uint32_t bits = 0;
            memcpy(&bits, warp.memory(SHARED, swizzled(address, span), size), size);
            lines[line - first][k] = float(real_of(type, bits));
        }
}

inline void wgmma(Warp &warp, const Instruction &in)
{
    if (!in.has("mma_async"))
        return;
    auto value = [&](size_t i) { return i < in.operands.size() ? warp.get(source(in, i), 0) : 0; };
    require(in.operands[1].size() == 1 && value(4) == 1 && value(5) == 1,
            "wgmma has an unexpected form");
    Line a[16] = {}, b[256] = {};
    read_lines(warp, value(1), in.types[1], value(6), warp.index % 4 * 16, 16, a);
    read_lines(warp, value(2), in.types[2], value(7), 0, 2 * int(in.operands[0].size()), b);
    accumulate(warp, a, b, in.operands[0], value(3) ? &in.operands[0] : nullptr);
}

// Our own form of the opaque CUtensorMap. CUTLASS may clear a bit of its second word.
struct TensorMap {
    uint64_t address, unused, strides[5];
    uint32_t sizes[5], box[5];
    int rank, element_bytes, swizzle;
    bool rounds_to_tf32;
};
static_assert(sizeof(TensorMap) <= 128);

// A box of a tensor, as it lies in shared memory before the swizzle. Beyond the tensor are zeros.
inline std::vector<uint8_t> read_box(const TensorMap &map, const int32_t *corner)
{
    size_t count = 1, size = map.element_bytes;
    for (int axis = 0; axis < map.rank; axis++)
        count *= map.box[axis];
    std::vector<uint8_t> box(count * size);
    for (size_t i = 0; i < count; i++) {
        uint64_t address = map.address;
        bool inside = true;
        for (size_t axis = 0, rest = i; int(axis) < map.rank; rest /= map.box[axis++]) {
            uint32_t at = corner[axis] + rest % map.box[axis];
            inside &= at < map.sizes[axis];
            address += at * map.strides[axis];
        }
        uint32_t bits = 0;
        if (inside)
            memcpy(&bits, global_memory(address, size), size);
        bits += map.rounds_to_tf32 ? 0x1000 : 0;
        memcpy(&box[i * size], &bits, size);
    }
    return box;
}

// cp.async.bulk.tensor, from global to shared memory.
inline void load_tensor(Warp &warp, const Instruction &in)
{
    const Operand &place = in.operands[1];
    require(place.size() > 1 && __builtin_popcount(warp.active) == 1, "TMA has an unexpected form");
    int lane = __builtin_ctz(warp.active);
    TensorMap map;
    memcpy(&map, warp.memory(GENERIC, warp.get(place[0], lane), 64), sizeof map);
    require(int(place.size()) == 1 + map.rank, "TMA has the wrong rank for its tensor map");
    int32_t corner[5];
    for (int axis = 0; axis < map.rank; axis++)
        corner[axis] = int32_t(warp.get(place[1 + axis], lane));
    std::vector<uint8_t> box = read_box(map, corner);

    uint64_t own = 1 << (&warp.block - warp.cluster.blocks.data());
    uint16_t ranks = in.has("multicast") ? warp.get(source(in, 3), lane) : own;
    for (int rank = 0; ranks >> rank; rank++) {
        if (!(ranks >> rank & 1))
            continue;
        uint32_t start = in_block(warp.get(source(in, 0), lane), rank);
        require(start % 128 == 0, "TMA writes out of alignment");
        for (size_t at = 0; at < box.size(); at += 16)
            memcpy(warp.memory(SHARED, swizzled(start + at, map.swizzle), 16), &box[at], 16);
        Transaction::at(warp, in_block(warp.get(source(in, 2), lane), rank))
            .update(warp, 0, -int(box.size()));
    }
}
