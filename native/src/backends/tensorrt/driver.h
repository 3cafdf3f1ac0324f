#pragma once

#include <cuda.h>

#include <memory>
#include <stdexcept>
#include <string>

#include "backends/library.h"

namespace foldline {

std::string cuda_error_text(CUresult result);

// A function of the CUDA driver. Calling it throws std::runtime_error, with its name, on failure.
template <typename Signature>
struct DriverFunction {
  DriverFunction(const Library& library, const char* symbol)
      : unchecked(library.function<Signature>(symbol)), name(symbol) {}

  template <typename... Arguments>
  void operator()(Arguments... arguments) const {
    if (const CUresult result = unchecked(arguments...); result != CUDA_SUCCESS) {
      throw std::runtime_error(std::string(name) + " failed: " + cuda_error_text(result));
    }
  }

  Signature* const unchecked;
  const char* const name;
};

// cuda.h renames functions to their current versions, such as cuMemAlloc to cuMemAlloc_v2. Passing
// the name through a second macro looks up the version whose signature the header declares.
#define FOLDLINE_QUOTE(name) #name
#define FOLDLINE_DRIVER_FUNCTION(name) \
  DriverFunction<decltype(::name)> name { library, FOLDLINE_QUOTE(name) }

struct Driver {
  Library library{{"libcuda.so.1"},
                  "the bundle needs an NVIDIA GPU and its driver; without one, build a bundle for "
                  "the cpu back end"};

  FOLDLINE_DRIVER_FUNCTION(cuCtxSetCurrent);
  FOLDLINE_DRIVER_FUNCTION(cuDeviceGet);
  FOLDLINE_DRIVER_FUNCTION(cuDeviceGetAttribute);
  FOLDLINE_DRIVER_FUNCTION(cuDeviceGetName);
  FOLDLINE_DRIVER_FUNCTION(cuDevicePrimaryCtxRelease);
  FOLDLINE_DRIVER_FUNCTION(cuDevicePrimaryCtxRetain);
  FOLDLINE_DRIVER_FUNCTION(cuEventCreate);
  FOLDLINE_DRIVER_FUNCTION(cuEventDestroy);
  FOLDLINE_DRIVER_FUNCTION(cuEventElapsedTime);
  FOLDLINE_DRIVER_FUNCTION(cuEventRecord);
  FOLDLINE_DRIVER_FUNCTION(cuFuncGetAttribute);
  FOLDLINE_DRIVER_FUNCTION(cuFuncSetAttribute);
  FOLDLINE_DRIVER_FUNCTION(cuGetErrorString);
  FOLDLINE_DRIVER_FUNCTION(cuGraphDestroy);
  FOLDLINE_DRIVER_FUNCTION(cuGraphExecDestroy);
  FOLDLINE_DRIVER_FUNCTION(cuGraphInstantiateWithFlags);
  FOLDLINE_DRIVER_FUNCTION(cuGraphLaunch);
  FOLDLINE_DRIVER_FUNCTION(cuInit);
  FOLDLINE_DRIVER_FUNCTION(cuLaunchKernel);
  FOLDLINE_DRIVER_FUNCTION(cuMemAlloc);
  FOLDLINE_DRIVER_FUNCTION(cuMemFree);
  FOLDLINE_DRIVER_FUNCTION(cuMemFreeHost);
  FOLDLINE_DRIVER_FUNCTION(cuMemGetInfo);
  FOLDLINE_DRIVER_FUNCTION(cuMemHostAlloc);
  FOLDLINE_DRIVER_FUNCTION(cuMemcpyDtoDAsync);
  FOLDLINE_DRIVER_FUNCTION(cuMemcpyDtoHAsync);
  FOLDLINE_DRIVER_FUNCTION(cuMemcpyHtoDAsync);
  FOLDLINE_DRIVER_FUNCTION(cuMemsetD8Async);
  FOLDLINE_DRIVER_FUNCTION(cuModuleGetFunction);
  FOLDLINE_DRIVER_FUNCTION(cuModuleLoadData);
  FOLDLINE_DRIVER_FUNCTION(cuModuleUnload);
  FOLDLINE_DRIVER_FUNCTION(cuStreamBeginCapture);
  FOLDLINE_DRIVER_FUNCTION(cuStreamCreate);
  FOLDLINE_DRIVER_FUNCTION(cuStreamDestroy);
  FOLDLINE_DRIVER_FUNCTION(cuStreamEndCapture);
  FOLDLINE_DRIVER_FUNCTION(cuStreamSynchronize);
};

#undef FOLDLINE_DRIVER_FUNCTION
#undef FOLDLINE_QUOTE

// Loads the driver at the first call.
const Driver& cuda();

// Owns one of the driver's handles, such as a CUstream.
template <typename Handle>
using Owned = std::shared_ptr<std::remove_pointer_t<Handle>>;

template <typename Handle, typename Signature>
Owned<Handle> own(Handle handle, const DriverFunction<Signature>& destroy) {
  return {handle, destroy.unchecked};
}

// The first visible GPU, through its primary context, which TensorRT uses too.
class Gpu {
 public:
  Gpu();
  ~Gpu();
  Gpu(const Gpu&) = delete;
  Gpu& operator=(const Gpu&) = delete;

  // Each thread must call this before it uses the GPU.
  void make_current() const;

  std::string name() const;
  int compute_capability() const;  // such as 90
  std::int64_t free_bytes() const;

 private:
  CUdevice device_ = 0;
  CUcontext context_ = nullptr;
};

// Memory that is replaced, without its contents, when more is asked for.
class GrowingMemory {
 public:
  enum class Place { device, pinned_host };

  explicit GrowingMemory(Place place) : place_(place) {}
  ~GrowingMemory() { release(); }
  GrowingMemory(const GrowingMemory&) = delete;
  GrowingMemory& operator=(const GrowingMemory&) = delete;

  // Returns the memory's address, which is never zero.
  std::uint64_t reserve(std::int64_t bytes);
  std::int64_t capacity() const { return capacity_; }

 private:
  void release();

  Place place_;
  CUdeviceptr address_ = 0;
  std::int64_t capacity_ = 0;
};

}  // namespace foldline
