#include "backends/tensorrt/driver.h"

#include "core/shapes.h"

namespace foldline {

const Driver& cuda() {
  static const Driver* const driver = new Driver();  // outlives every static destructor
  return *driver;
}

std::string cuda_error_text(CUresult result) {
  const char* text = nullptr;
  cuda().cuGetErrorString.unchecked(result, &text);
  return (text ? text : "unknown error") + (" (" + std::to_string(result) + ")");
}

Gpu::Gpu() {
  cuda().cuInit(0);
  cuda().cuDeviceGet(&device_, 0);
  cuda().cuDevicePrimaryCtxRetain(&context_, device_);
  make_current();
}

Gpu::~Gpu() { cuda().cuDevicePrimaryCtxRelease.unchecked(device_); }

void Gpu::make_current() const { cuda().cuCtxSetCurrent(context_); }

std::string Gpu::name() const {
  char name[256] = {};
  cuda().cuDeviceGetName(name, static_cast<int>(sizeof name) - 1, device_);
  return name;
}

int Gpu::compute_capability() const {
  int major = 0, minor = 0;
  cuda().cuDeviceGetAttribute(&major, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, device_);
  cuda().cuDeviceGetAttribute(&minor, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, device_);
  return major * 10 + minor;
}

std::int64_t Gpu::free_bytes() const {
  std::size_t free = 0, total = 0;
  cuda().cuMemGetInfo(&free, &total);
  return static_cast<std::int64_t>(free);
}

std::uint64_t GrowingMemory::reserve(std::int64_t bytes) {
  if (bytes < capacity_) return address_;
  release();
  // Allocating takes milliseconds, so jobs of nearly one size should not each do it.
  constexpr std::int64_t kGranule = 16 << 20;
  const auto capacity = checked_sum(bytes, kGranule) / kGranule * kGranule;
  try {
    if (place_ == Place::device) {
      cuda().cuMemAlloc(&address_, capacity);
    } else {
      void* host = nullptr;
      cuda().cuMemHostAlloc(&host, capacity, 0u);
      address_ = reinterpret_cast<CUdeviceptr>(host);
    }
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("cannot allocate " + std::to_string(capacity >> 20) + " MiB of " +
                             (place_ == Place::device ? "GPU" : "pinned host") +
                             " memory: " + error.what());
  }
  capacity_ = capacity;
  return address_;
}

void GrowingMemory::release() {
  if (capacity_ == 0) return;
  if (place_ == Place::device) {
    cuda().cuMemFree.unchecked(address_);
  } else {
    cuda().cuMemFreeHost.unchecked(reinterpret_cast<void*>(address_));
  }
  capacity_ = 0;
}

}  // namespace foldline
