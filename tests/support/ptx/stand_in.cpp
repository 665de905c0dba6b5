// A stand-in for the CUDA runtime and driver that interprets each kernel's PTX. A program that is
// linked with it runs unchanged, so CUTLASS's host code is checked too. It shows what the code
// computes and what it touches, but nothing of speed or of races.
//
// PTX_GPU is the compute capability to claim, as 90; 0 claims that there is no GPU.
#include <cuda.h>
#include <cuda_runtime_api.h>

#include "schedule.h"

namespace {

// So few that a persistent kernel goes round its loop.
constexpr int MULTIPROCESSORS = 4;

struct Registry {
    std::map<std::string, Kernel> kernels;
    std::map<const void *, Kernel *> by_address;
};

Registry &registry()
{
    static Registry one;
    return one;
}

int capability()
{
    return getenv("PTX_GPU") ? atoi(getenv("PTX_GPU")) : 90;
}

int attribute_of(int attribute)
{
    if (attribute == cudaDevAttrMultiProcessorCount)
        return MULTIPROCESSORS;
    require(attribute == cudaDevAttrComputeCapabilityMajor ||
                attribute == cudaDevAttrComputeCapabilityMinor,
            "unknown device attribute");
    return attribute == cudaDevAttrComputeCapabilityMajor ? capability() / 10 : capability() % 10;
}

// With the limits that cuda.h states.
CUresult encode_tensor_map(CUtensorMap *result, CUtensorMapDataType type, unsigned rank, void *data,
                           const uint64_t *sizes, const uint64_t *strides, const unsigned *box,
                           const unsigned *steps, int interleave, int swizzle, int, int)
{
    bool is_tf32 = type == CU_TENSOR_MAP_DATA_TYPE_TFLOAT32;
    require((is_tf32 || type == CU_TENSOR_MAP_DATA_TYPE_UINT16) && !interleave && rank <= 5,
            "a tensor map has an unexpected form");
    TensorMap map = {uint64_t(data), 0,      {}, {}, {}, int(rank), is_tf32 ? 4 : 2,
                     16 << swizzle,  is_tf32};
    bool valid = uint64_t(result) % 64 == 0 && map.address % 16 == 0 &&
                 box[0] * map.element_bytes % 16 == 0 &&
                 (!swizzle || int(box[0]) * map.element_bytes <= map.swizzle);
    for (unsigned axis = 0; axis < rank; axis++) {
        map.strides[axis] = axis ? strides[axis - 1] : map.element_bytes;
        map.sizes[axis] = sizes[axis];
        map.box[axis] = box[axis];
        valid &= (!axis || map.strides[axis] % 16 == 0) && map.strides[axis] >> 40 == 0 &&
                 sizes[axis] && box[axis] && box[axis] <= 256 && steps[axis] == 1;
    }
    require(valid, "the driver would refuse a tensor map");
    memcpy(result, &map, sizeof map);
    return CUDA_SUCCESS;
}

} // namespace

extern "C" {

// Needs the PTX as plain text, which nvcc --no-compress leaves.
void **__cudaRegisterFatBinary(void **wrapper)
{
    auto *image = static_cast<const char *>(wrapper[1]);
    size_t bytes = reinterpret_cast<const uint64_t *>(image)[1];
    if (const void *text = memmem(image, bytes, "\n.version ", strlen("\n.version ")))
        Parser(static_cast<const char *>(text), registry().kernels);
    return wrapper;
}

void __cudaRegisterFunction(void **, const void *address, char *, const char *name)
{
    require(registry().kernels.count(name), "a kernel has no PTX");
    registry().by_address[address] = &registry().kernels[name];
}

// clang-format off
void __cudaRegisterVar() {}
void __cudaRegisterFatBinaryEnd() {}
void __cudaUnregisterFatBinary() {}
void __cudaInitModule() {}
// Only launches with <<< >>> would call these.
void __cudaPopCallConfiguration() { abort(); }
void __cudaGetKernel() { abort(); }
void __cudaLaunchKernel() { abort(); }
// clang-format on

cudaError_t cudaFuncSetAttribute(const void *function, cudaFuncAttribute, int bytes)
{
    int kilobytes = capability() == 90 ? 227 : capability() == 80 ? 163 : 99;
    registry().by_address.at(function)->dynamic_shared_limit = bytes;
    return bytes <= kilobytes * 1024 ? cudaSuccess : cudaErrorInvalidValue;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *given, const void *function,
                                void **arguments)
{
    Kernel &kernel = *registry().by_address.at(function);
    dim3 grid = given->gridDim;
    Launch launch = {{grid.x, grid.y, grid.z},
                     given->blockDim.x,
                     given->numAttrs ? given->attrs->val.clusterDim.x : 1,
                     given->dynamicSmemBytes};
    if (!grid.x || !grid.y || !grid.z || grid.y > 65535 || grid.x % launch.cluster ||
        launch.threads > 1024 || launch.shared_bytes > size_t(kernel.dynamic_shared_limit))
        return cudaErrorInvalidConfiguration;
    run_grid(kernel, launch, arguments);
    return cudaSuccess;
}

cudaError_t cudaGetDriverEntryPointByVersion(const char *name, void **function, unsigned,
                                             unsigned long long,
                                             cudaDriverEntryPointQueryResult *status)
{
    require(strcmp(name, "cuTensorMapEncodeTiled") == 0, "unknown driver function");
    *function = reinterpret_cast<void *>(encode_tensor_map);
    *status = cudaDriverEntryPointSuccess;
    return cudaSuccess;
}

CUresult cuInit(unsigned)
{
    return capability() ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice)
{
    *value = attribute_of(attribute);
    return CUDA_SUCCESS;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int)
{
    *value = attribute_of(attribute);
    return cudaSuccess;
}

cudaError_t cudaGetDevice(int *device)
{
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaGetLastError()
{
    return cudaSuccess;
}

const char *cudaGetErrorString(cudaError_t error)
{
    static std::string text;
    return (text = "error " + std::to_string(error)).c_str();
}

cudaError_t cudaMalloc(void **address, size_t bytes)
{
    *address = allocate_global(bytes);
    return cudaSuccess;
}

cudaError_t cudaMemsetAsync(void *address, int value, size_t bytes, cudaStream_t)
{
    memset(global_memory(uint64_t(address), bytes), value, bytes);
    return cudaSuccess;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t)
{
    if (kind != cudaMemcpyHostToDevice)
        global_memory(uint64_t(from), bytes);
    if (kind != cudaMemcpyDeviceToHost)
        global_memory(uint64_t(to), bytes);
    memcpy(to, from, bytes);
    return cudaSuccess;
}

cudaError_t cudaStreamCreate(cudaStream_t *stream)
{
    *stream = nullptr;
    return cudaSuccess;
}

cudaError_t cudaStreamSynchronize(cudaStream_t)
{
    return cudaSuccess;
}

// An event holds the count of instructions, and each passes for a microsecond.
cudaError_t cudaEventCreate(cudaEvent_t *event)
{
    *event = reinterpret_cast<cudaEvent_t>(new uint64_t);
    return cudaSuccess;
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t)
{
    *reinterpret_cast<uint64_t *>(event) = instructions_run;
    return cudaSuccess;
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end)
{
    *milliseconds =
        1e-3f * float(*reinterpret_cast<uint64_t *>(end) - *reinterpret_cast<uint64_t *>(start));
    return cudaSuccess;
}

} // extern "C"
