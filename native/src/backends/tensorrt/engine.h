#pragma once

#include <NvInferRuntime.h>

#include <filesystem>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <string_view>
#include <vector>

#include "backends/backend.h"
#include "backends/library.h"

// Everything that differs between TensorRT and TensorRT-RTX is behind this header.
namespace foldline {

// Loads TensorRT. Throws unless it has the flavour and version of the manifest's `target`.
Library load_tensorrt(const nlohmann::json& target);

std::unique_ptr<nvinfer1::IRuntime> create_runtime(const Library& tensorrt);

// One graph's engine and its only execution context, which owns no scratch memory.
class Engine {
 public:
  // Takes seconds on TensorRT-RTX, unless `cache_file` (which may be empty) holds its kernels.
  // Several threads may each construct one at the same time.
  Engine(nvinfer1::IRuntime& runtime, const Graph& graph, std::string_view plan,
         std::filesystem::path cache_file);
  ~Engine();

  // Returns the bytes of scratch memory that these shapes need.
  std::int64_t set_shapes(const std::vector<TensorType>& types);
  void set_scratch(Address address, std::int64_t bytes);

  void enqueue(const std::vector<Address>& tensors, cudaStream_t stream);
  bool can_capture(cudaStream_t stream) const;

 private:
  struct Port {
    const char* name;
    std::size_t position;  // among a step's views
    bool is_input;
  };

  void find_ports(const Graph& graph);
  void create_context();
  void save_cache();

  std::filesystem::path cache_file_;
  std::size_t cached_bytes_ = 0;
  std::vector<Port> ports_;

  // Each must outlive those below it.
  std::unique_ptr<nvinfer1::ICudaEngine> engine_;
#ifdef TRT_MAJOR_RTX
  std::unique_ptr<nvinfer1::IRuntimeCache> cache_;
  std::unique_ptr<nvinfer1::IRuntimeConfig> config_;
#endif
  std::unique_ptr<nvinfer1::IExecutionContext> context_;
};

}  // namespace foldline
