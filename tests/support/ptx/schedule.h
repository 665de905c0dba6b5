// Runs a grid: one cluster at a time, and each of its warps until that has to wait.
#pragma once
#include "tensor.h"

inline void nothing(Warp &, const Instruction &)
{
}

inline void copy(Warp &warp, const Instruction &in)
{
    if (in.has("tensor"))
        load_tensor(warp, in);
    else if (in.has("global"))
        copy_to_shared(warp, in);
}

// Refuses an unknown instruction, even in code that would not run.
inline void decode(Instruction &instruction)
{
    static const std::map<std::string, Execute> by_lane = {
        {"ld", load_or_store},
        {"st", load_or_store},
        {"prefetch", prefetch},
        {"cvta", convert_address},
        {"mapa", INTEGER(in_block(uint64_t(a), uint64_t(b)))},
        {"atom", atomic},
        {"cp", copy},
        {"mbarrier", mbarrier},
        {"bra", nothing},
        {"ret", nothing},
        {"fence", nothing},
        {"membar", nothing},
        {"setmaxnreg", nothing},
    };
    static const std::map<std::string, Execute> collectives = {
        {"shfl", shuffle}, {"elect", elect}, {"bar", synchronize},       {"barrier", synchronize},
        {"mma", mma},      {"wgmma", wgmma}, {"ldmatrix", load_matrices}};
    const std::string &name = instruction.name;
    instruction.is_collective = collectives.count(name);
    instruction.execute = instruction.is_collective ? collectives.at(name)
                          : by_lane.count(name)     ? by_lane.at(name)
                                                    : find_arithmetic(instruction);
    if (!instruction.execute)
        fault("unknown instruction " + instruction.text);
}

inline void join(Warp &warp, int position, uint32_t lanes)
{
    for (Group &group : warp.groups)
        if (group.position == position)
            return void(group.lanes |= lanes);
    if (lanes)
        warp.groups.push_back({position, lanes});
}

// The lanes that are furthest behind and not waiting, or none. A collective instruction needs all.
inline Group take_group(Warp &warp)
{
    auto best = warp.groups.end();
    for (auto group = warp.groups.begin(); group != warp.groups.end(); ++group)
        if ((warp.groups.size() == 1 || !warp.cluster.kernel.code[group->position].is_collective) &&
            group->lanes & ~warp.waiting &&
            (best == warp.groups.end() || group->position < best->position))
            best = group;
    if (best == warp.groups.end())
        return {};
    Group taken = *best;
    warp.groups.erase(best);
    return taken;
}

inline uint64_t instructions_run;

inline void run_until_it_waits(Warp &warp)
{
    warp.waiting = 0;
    for (Group group; (group = take_group(warp)).lanes; instructions_run++) {
        const Instruction &in = warp.cluster.kernel.code.at(group.position);
        warp.active = group.lanes;
        if (in.guard.slot >= 0)
            warp.each_lane([&](int lane) { warp.active &= ~(!warp.get(in.guard, lane) << lane); });
        warp.repeats = false;
        if (warp.active)
            in.execute(warp, in);
        bool leaves = in.execute == nothing && (in.name == "bra" || in.name == "ret");
        join(warp, group.position + !warp.repeats, group.lanes & ~(leaves ? warp.active : 0));
        if (leaves && in.name == "bra")
            join(warp, in.target, warp.active);
        if (warp.groups.empty()) {
            warp.block.live_warps--;
            warp.cluster.progressed = true;
        }
    }
}

struct Dimensions {
    unsigned x, y, z;
};

struct Launch {
    Dimensions grid;
    unsigned threads, cluster; // both along x
    size_t shared_bytes;
};

inline void set_special_registers(Warp &warp, const Launch &launch, Dimensions block)
{
    const auto &slots = warp.cluster.kernel.slots;
    auto set = [&](const std::string &name, unsigned first, unsigned step = 0) {
        for (int lane = 0; slots.count(name) && lane < LANES; lane++)
            warp.set({slots.at(name)}, lane, first + step * lane);
    };
    auto set_all = [&](const std::string &name, Dimensions value, unsigned step = 0) {
        set(name + ".x", value.x, step), set(name + ".y", value.y), set(name + ".z", value.z);
    };
    set_all("%tid", {unsigned(warp.index) * LANES, 0, 0}, 1);
    set_all("%ntid", {launch.threads, 1, 1});
    set_all("%ctaid", block);
    set_all("%nctaid", launch.grid);
    set_all("%cluster_ctaid", {block.x % launch.cluster, 0, 0});
    set("%cluster_ctarank", block.x % launch.cluster);
    set("%laneid", 0, 1);
}

inline std::string deadlock_text(const std::vector<Warp> &warps)
{
    std::string text = "deadlock";
    for (const Warp &warp : warps)
        for (const Group &group : warp.groups)
            text += "\nwarp " + std::to_string(warp.index) + " is at instruction " +
                    std::to_string(group.position) + ", " +
                    warp.cluster.kernel.code[group.position].text;
    return text;
}

inline void run_cluster(Cluster cluster, const Launch &launch, Dimensions first)
{
    const Kernel &kernel = cluster.kernel;
    std::vector<Warp> warps;
    cluster.blocks.resize(launch.cluster);
    for (Block &block : cluster.blocks) {
        block.shared.assign(launch.shared_bytes, 0xff);
        for (unsigned thread = 0; thread < launch.threads; thread += LANES) {
            Warp &warp = warps.emplace_back(Warp{cluster, block, block.live_warps++, {}, {}, {}});
            warp.registers.assign(kernel.slots.size() * LANES, ~0ULL);
            warp.local.assign(kernel.local_bytes * LANES, 0xff);
            join(warp, 0, low_bits(~0U, int(launch.threads - thread)));
            set_special_registers(warp, launch, first);
        }
        first.x++;
    }
    // A warp that failed one test of a barrier may need a few turns to reach what it really waits
    // on.
    for (int idle = 0, live = 1; live; idle = cluster.progressed ? 0 : idle + 1) {
        if (idle == 16)
            fault(deadlock_text(warps));
        cluster.progressed = false;
        live = 0;
        for (Warp &warp : warps) {
            run_until_it_waits(warp);
            live += !warp.groups.empty();
        }
    }
}

inline void run_grid(Kernel &kernel, const Launch &launch, void **arguments)
{
    for (Instruction &instruction : kernel.code)
        if (!instruction.execute)
            decode(instruction);
    std::vector<uint8_t> parameters(kernel.parameter_bytes);
    for (const Kernel::Parameter &parameter : kernel.parameters)
        memcpy(&parameters[parameter.offset], *arguments++, parameter.bytes);
    for (unsigned z = 0; z < launch.grid.z; z++)
        for (unsigned y = 0; y < launch.grid.y; y++)
            for (unsigned x = 0; x < launch.grid.x; x += launch.cluster)
                run_cluster({kernel, parameters, {}, {}}, launch, {x, y, z});
}
