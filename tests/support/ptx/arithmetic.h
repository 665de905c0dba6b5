// Instructions that work on each lane's own registers. Floats are computed as doubles and rounded
// once, so the approximate instructions come out exact.
#pragma once
#include "machine.h"

using Wide = __int128;

// Holds the rounding and saturation that an instruction asks for.
struct Rounder {
    Type type;
    bool saturates;
    char direction; // z, m or p; 0 is to nearest

    Rounder(const Instruction &in, Type result)
        : type(result), saturates(in.has("sat")), direction(in.has("rz")   ? 'z'
                                                            : in.has("rm") ? 'm'
                                                            : in.has("rp") ? 'p'
                                                                           : 0)
    {
    }

    uint64_t operator()(double x) const
    {
        x = saturates ? fmin(fmax(x, 0), 1) : x;
        if (!direction || type.bits != 32)
            return bits_of(type, x);
        bool down = direction == 'm' || (direction == 'z' && x > 0);
        float near = float(x);
        return bits_of(type, (down ? near > x : near < x)
                                 ? nextafterf(near, down ? -INFINITY : INFINITY)
                                 : near);
    }
};

inline const Term &source(const Instruction &in, size_t position)
{
    return in.operands[std::min(position, in.operands.size() - 1)][0];
}

template <class Function> void on_reals(Warp &warp, const Instruction &in, Function function)
{
    Type type = in.types[0];
    require(type.is_real() && !type.paired, "an instruction has an unexpected type");
    Rounder round(in, type);
    const Term &a = source(in, 1), &b = source(in, 2), &c = source(in, 3);
    warp.each_lane([&](int lane) {
        auto read = [&](const Term &term) { return real_of(type, warp.get(term, lane)); };
        warp.set(source(in, 0), lane, round(function(read(a), read(b), read(c))));
    });
}

// The third operand has the result's width, and is passed as it is.
template <class Function> void on_integers(Warp &warp, const Instruction &in, Function function)
{
    Type type = in.types[0];
    require(!type.is_real() && !in.has("cc") && !in.has("sat"),
            "an instruction has an unexpected form");
    int bits = in.has("wide") ? 2 * type.bits : type.bits;
    const Term &a = source(in, 1), &b = source(in, 2), &c = source(in, 3);
    warp.each_lane([&](int lane) {
        auto read = [&](const Term &term) {
            int64_t value = integer_of(type, warp.get(term, lane));
            return type.kind == 's' ? Wide(value) : Wide(uint64_t(value));
        };
        warp.set(source(in, 0), lane,
                 low_bits(function(read(a), read(b), warp.get(c, lane)), bits));
    });
}

#define REAL(result)                                                                             \
    [](Warp &warp, const Instruction &in) {                                                      \
        on_reals(warp, in, [&](double a, [[maybe_unused]] double b, [[maybe_unused]] double c) { \
            return result;                                                                       \
        });                                                                                      \
    }
#define INTEGER(result)                                                                           \
    [](Warp &warp, const Instruction &in) {                                                       \
        [[maybe_unused]] int bits = in.types[0].bits;                                             \
        on_integers(warp, in, [&](Wide a, [[maybe_unused]] Wide b, [[maybe_unused]] uint64_t c) { \
            return uint64_t(result);                                                              \
        });                                                                                       \
    }

inline void multiply_integers(Warp &warp, const Instruction &in)
{
    int shift = in.has("hi") ? in.types[0].bits : 0;
    bool adds = in.name == "mad";
    on_integers(warp, in, [&](Wide a, Wide b, uint64_t c) {
        return uint64_t((unsigned __int128)a * (unsigned __int128)b >> shift) + (adds ? c : 0);
    });
}

inline double extreme(const Instruction &in, double a, double b)
{
    if ((std::isnan(a) || std::isnan(b)) && in.has("NaN"))
        return NAN;
    return in.name[1] == 'a' ? fmax(a, b) : fmin(a, b);
}

inline uint64_t permuted_bytes(uint64_t bytes, uint64_t selectors)
{
    uint64_t result = 0;
    for (int i = 0; i < 4; i++, selectors >>= 4) {
        uint8_t byte = bytes >> 8 * (selectors & 7);
        result |= uint64_t(selectors & 8 ? uint8_t(int8_t(byte) >> 7) : byte) << 8 * i;
    }
    return result;
}

inline uint32_t dot_pairs(const Instruction &in, uint32_t halves, uint32_t bytes)
{
    require(in.text == "dp2a.lo.u32.u32", "dp2a has an unexpected form");
    return (halves & 0xffff) * (bytes & 0xff) + (halves >> 16) * (bytes >> 8 & 0xff);
}

inline uint32_t dot_bytes(const Instruction &in, uint32_t a, uint32_t b)
{
    Type left = {in.types[0].kind, 8}, right = {in.types[1].kind, 8};
    uint32_t sum = 0;
    for (int shift = 0; shift < 32; shift += 8)
        sum += uint32_t(integer_of(left, a >> shift) * integer_of(right, b >> shift));
    return sum;
}

inline uint64_t funnel_shift(const Instruction &in, uint64_t both, uint32_t amount)
{
    amount = in.has("clamp") ? std::min(amount, 32U) : amount % 32;
    return in.has("l") ? both << amount >> 32 : both >> amount;
}

inline void insert_bits(Warp &warp, const Instruction &in)
{
    warp.each_lane([&](int lane) {
        auto read = [&](int position) { return warp.get(source(in, position), lane); };
        uint64_t mask = low_bits(~0ULL, read(4) & 255) << read(3);
        warp.set(source(in, 0), lane, (read(2) & ~mask) | (read(1) << read(3) & mask));
    });
}

inline void choose(Warp &warp, const Instruction &in)
{
    warp.each_lane([&](int lane) {
        const Term &chosen = source(in, warp.get(source(in, 3), lane) ? 1 : 2);
        warp.set(source(in, 0), lane, low_bits(warp.get(chosen, lane), in.types[0].bits));
    });
}

// Also packs several registers into one, and unpacks them.
inline void move(Warp &warp, const Instruction &in)
{
    const Operand &to = in.operands[0], &from = in.operands[1];
    int bits = in.types[0].bits, to_bits = bits / int(to.size()),
        from_bits = bits / int(from.size());
    warp.each_lane([&](int lane) {
        uint64_t value = 0;
        for (size_t i = 0; i < from.size(); i++)
            value |= low_bits(warp.get(from[i], lane), from_bits) << i * from_bits;
        for (size_t i = 0; i < to.size(); i++)
            warp.set(to[i], lane, low_bits(value >> i * to_bits, to_bits));
    });
}

inline void compare(Warp &warp, const Instruction &in)
{
    enum { LESS = 1, EQUAL = 2, GREATER = 4, UNORDERED = 8 };
    static const std::map<std::string, int> tests = {
        {"lt", 1},   {"eq", 2},   {"le", 3},  {"gt", 4},   {"ne", 5},   {"ge", 6},
        {"num", 7},  {"nan", 8},  {"ltu", 9}, {"equ", 10}, {"leu", 11}, {"gtu", 12},
        {"neu", 13}, {"geu", 14}, {"lo", 1},  {"ls", 3},   {"hi", 4},   {"hs", 6}};
    require(in.operands.size() == 3 && in.operands[0].size() == 1, "setp has an unexpected form");
    int wanted = tests.at(in.modifiers[0]);
    Type type = in.types[0];
    bool is_real = type.is_real();
    auto order = [](auto a, auto b) {
        return a < b ? LESS : a == b ? EQUAL : a > b ? GREATER : UNORDERED;
    };
    warp.each_lane([&](int lane) {
        uint64_t a = warp.get(source(in, 1), lane), b = warp.get(source(in, 2), lane);
        int found = is_real            ? order(real_of(type, a), real_of(type, b))
                    : type.kind == 's' ? order(integer_of(type, a), integer_of(type, b))
                                       : order(low_bits(a, type.bits), low_bits(b, type.bits));
        warp.set(source(in, 0), lane, (found & wanted) != 0);
    });
}

inline uint64_t saturated(Type type, long double x)
{
    long double end = ldexpl(1, type.bits - (type.kind == 's'));
    x = x != x ? 0 : std::min(std::max(x, type.kind == 's' ? -end : 0), end - 1);
    return uint64_t(Wide(x));
}

inline void convert(Warp &warp, const Instruction &in)
{
    Type to = in.types[0], from = in.types[1];
    double (*whole)(double) = nullptr;
    whole = in.has("rni") ? nearbyint : whole;
    whole = in.has("rzi") ? trunc : whole;
    whole = in.has("rmi") ? floor : whole;
    whole = in.has("rpi") ? ceil : whole;
    Rounder round(in, to);
    bool to_real = to.is_real(), from_real = from.is_real();
    auto one = [&](uint64_t bits) -> uint64_t {
        int64_t integer = integer_of(from, bits);
        if (!to_real && !from_real && !round.saturates)
            return integer_of(to, integer);
        if (to.kind == 't')
            return (bits + 0x1000) & ~0x1fffULL;
        double x = from_real          ? real_of(from, bits)
                   : from.kind == 's' ? double(integer)
                                      : double(uint64_t(integer));
        x = whole ? whole(x) : x;
        return to_real ? round(x) : saturated(to, x);
    };
    warp.each_lane([&](int lane) {
        uint64_t value = one(warp.get(source(in, 1), lane));
        warp.set(source(in, 0), lane,
                 to.paired ? value << 16 | one(warp.get(source(in, 2), lane)) : value);
    });
}

using Execute = void (*)(Warp &, const Instruction &);

inline Execute find_arithmetic(const Instruction &instruction)
{
    static const std::map<std::string, Execute> any = {
        {"mov", move}, {"selp", choose}, {"setp", compare}, {"cvt", convert}};
    static const std::map<std::string, Execute> reals = {
        {"add", REAL(a + b)},
        {"sub", REAL(a - b)},
        {"mul", REAL(a * b)},
        {"div", REAL(a / b)},
        {"fma", REAL(fma(a, b, c))},
        {"neg", REAL(-a)},
        {"abs", REAL(fabs(a))},
        {"min", REAL(extreme(in, a, b))},
        {"max", REAL(extreme(in, a, b))},
        {"copysign", REAL(copysign(b, a))},
        {"rcp", REAL(1 / a)},
        {"sqrt", REAL(sqrt(a))},
        {"rsqrt", REAL(1 / sqrt(a))},
        {"ex2", REAL(exp2(a))},
        {"lg2", REAL(log2(a))},
    };
    static const std::map<std::string, Execute> integers = {
        {"add", INTEGER(a + b)},
        {"sub", INTEGER(a - b)},
        {"mul", multiply_integers},
        {"mad", multiply_integers},
        {"div", INTEGER(b ? a / b : -1)},
        {"rem", INTEGER(b ? a % b : -1)},
        {"neg", INTEGER(-a)},
        {"abs", INTEGER(a < 0 ? -a : a)},
        {"min", INTEGER(a < b ? a : b)},
        {"max", INTEGER(a > b ? a : b)},
        {"and", INTEGER(a & b)},
        {"or", INTEGER(a | b)},
        {"xor", INTEGER(a ^ b)},
        {"not", INTEGER(~a)},
        // The amount is the last operand, and has 32 bits whatever the type.
        {"shl", INTEGER(uint32_t(c) < 64 ? uint64_t(a) << uint32_t(c) : 0)},
        {"shr", INTEGER(a >> std::min(uint32_t(c), 64U))},
        {"shf", INTEGER(funnel_shift(in, uint64_t(b << 32 | a), c))},
        {"clz", INTEGER(a ? __builtin_clzll(uint64_t(a)) - (64 - bits) : bits)},
        {"bfe", INTEGER(integer_of({in.types[0].kind, int(c & 255)}, uint64_t(a >> (b & 127))))},
        {"bfi", insert_bits},
        {"dp2a", INTEGER(c + dot_pairs(in, uint32_t(a), uint32_t(b)))},
        {"dp4a", INTEGER(c + dot_bytes(in, uint32_t(a), uint32_t(b)))},
        {"prmt", INTEGER(permuted_bytes(uint64_t(b << 32 | a), c))},
    };
    if (instruction.types.empty())
        return nullptr;
    for (const auto *table : {&any, instruction.types[0].is_real() ? &reals : &integers})
        if (table->count(instruction.name))
            return table->at(instruction.name);
    return nullptr;
}
