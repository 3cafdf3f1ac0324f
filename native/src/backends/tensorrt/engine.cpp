#include "backends/tensorrt/engine.h"

#include <algorithm>
#include <mutex>
#include <utility>

#include "backends/cache_file.h"
#include "bundle/target.h"
#include "core/process.h"

namespace foldline {
namespace {

#ifdef TRT_MAJOR_RTX
constexpr const char* kFlavour = "rtx";
constexpr const char* kWheelFolder = "tensorrt_rtx_libs/";
constexpr const char* kLibraryStem = "libtensorrt_rtx.so.";
#else
constexpr const char* kFlavour = "enterprise";
constexpr const char* kWheelFolder = "tensorrt_libs/";
constexpr const char* kLibraryStem = "libnvinfer.so.";
#endif

// TensorRT's calls return only false or null, and give their reasons to the logger.
class Logger final : public nvinfer1::ILogger {
 public:
  void log(Severity severity, const char* message) noexcept override {
    if (severity == Severity::kWARNING) warn(std::string("TensorRT: ") + message);
    if (severity > Severity::kERROR) return;
    const std::lock_guard lock(mutex_);
    if (errors_.size() < 4000) errors_ += std::string(": ") + message;
  }

  std::string take_errors() {
    const std::lock_guard lock(mutex_);
    return std::exchange(errors_, {});
  }

 private:
  std::mutex mutex_;
  std::string errors_;
};

Logger& logger() {
  static auto* const instance = new Logger();  // TensorRT keeps it until the process ends
  return *instance;
}

void check(bool succeeded, const char* call, const char* tensor = "") {
  if (succeeded) return;
  throw std::runtime_error(call + ("(" + std::string(tensor) + ") failed") +
                           logger().take_errors());
}

nvinfer1::DataType data_type(DType type) {
  if (type == DType::f32) return nvinfer1::DataType::kFLOAT;
  return type == DType::bf16 ? nvinfer1::DataType::kBF16 : nvinfer1::DataType::kINT32;
}

nvinfer1::Dims to_dims(const Shape& shape) {
  nvinfer1::Dims dims{};
  dims.nbDims = static_cast<std::int32_t>(shape.size());
  std::copy(shape.begin(), shape.end(), dims.d);
  return dims;
}

}  // namespace

Library load_tensorrt(const nlohmann::json& target) {
  check_tensorrt_flavour(target, kFlavour);
  const auto name = kLibraryStem + std::to_string(NV_TENSORRT_MAJOR);
  const Library library(
      library_candidates("FOLDLINE_TENSORRT_LIBRARY", kWheelFolder + name,
                         {FOLDLINE_TENSORRT_ROOT "/lib/" + name, name}),
      "the tensorrt back end needs TensorRT's library: run `make setup` on a machine with a GPU, "
      "or set FOLDLINE_TENSORRT_LIBRARY to it");

  std::string version;
  for (const char* part : {"Major", "Minor", "Patch", "Build"}) {
    const auto symbol = std::string("getInferLib") + part + "Version";
    version += (version.empty() ? "" : ".") +
               std::to_string(library.function<std::int32_t()>(symbol.c_str())());
  }
  check_tensorrt_version(target, version);
  return library;
}

std::unique_ptr<nvinfer1::IRuntime> create_runtime(const Library& tensorrt) {
  // What the header's inline createInferRuntime calls.
  const auto create = tensorrt.function<void*(void*, std::int32_t)>("createInferRuntime_INTERNAL");
  nvinfer1::ILogger* const log = &logger();
  auto* runtime = static_cast<nvinfer1::IRuntime*>(create(log, NV_TENSORRT_VERSION));
  check(runtime, "createInferRuntime");
  return std::unique_ptr<nvinfer1::IRuntime>(runtime);
}

Engine::Engine(nvinfer1::IRuntime& runtime, const Graph& graph, std::string_view plan,
               std::filesystem::path cache_file)
    : cache_file_(std::move(cache_file)),
      engine_(runtime.deserializeCudaEngine(plan.data(), plan.size())) {
  check(engine_ != nullptr, "deserializeCudaEngine");
  find_ports(graph);
  create_context();
  check(context_ != nullptr, "createExecutionContext");
  save_cache();
}

Engine::~Engine() { save_cache(); }  // running may have compiled more

// An engine may lack an input that its graph does not use, and may order its tensors otherwise.
void Engine::find_ports(const Graph& graph) {
  std::size_t output_count = 0;
  for (std::int32_t i = 0; i < engine_->getNbIOTensors(); ++i) {
    const char* name = engine_->getIOTensorName(i);
    const bool is_input = engine_->getTensorIOMode(name) == nvinfer1::TensorIOMode::kINPUT;
    const auto& names = is_input ? graph.inputs : graph.outputs;
    const std::size_t index = std::find(names.begin(), names.end(), name) - names.begin();
    if (index == names.size()) {
      throw std::runtime_error(std::string("the program does not bind its tensor '") + name + "'");
    }
    if (engine_->getTensorLocation(name) != nvinfer1::TensorLocation::kDEVICE) {
      throw std::runtime_error(std::string("it wants the values of '") + name + "' on the host");
    }
    ports_.push_back({name, is_input ? index : graph.inputs.size() + index, is_input});
    output_count += !is_input;
  }
  if (output_count != graph.outputs.size()) throw std::runtime_error("it lacks an output");
}

#ifdef TRT_MAJOR_RTX

void Engine::create_context() {
  using Specialisation = nvinfer1::DynamicShapesKernelSpecializationStrategy;
  const auto choice = environment("FOLDLINE_RTX_SPECIALISE");
  if (!choice.empty() && choice != "none" && choice != "eager") {
    throw std::runtime_error("FOLDLINE_RTX_SPECIALISE must be none or eager, not '" + choice + "'");
  }
  const bool eager = choice == "eager";
  // Specialised kernels may round otherwise, so they must not reach the default mode's cache.
  if (eager && !cache_file_.empty()) cache_file_ += ".eager";

  config_.reset(engine_->createRuntimeConfig());
  check(config_ != nullptr, "createRuntimeConfig");
  config_->setExecutionContextAllocationStrategy(
      nvinfer1::ExecutionContextAllocationStrategy::kUSER_MANAGED);
  config_->setDynamicShapesKernelSpecializationStrategy(eager ? Specialisation::kEAGER
                                                              : Specialisation::kNONE);
  if (!cache_file_.empty()) {
    cache_.reset(config_->createRuntimeCache());
    check(cache_ != nullptr, "createRuntimeCache");
    const auto stored = read_cache_file(cache_file_);
    if (!stored.empty() && cache_->deserialize(stored.data(), stored.size())) {
      cached_bytes_ = stored.size();
    }
    check(config_->setRuntimeCache(*cache_), "setRuntimeCache");
  }
  context_.reset(engine_->createExecutionContext(config_.get()));
}

void Engine::save_cache() {
  if (!cache_) return;
  const std::unique_ptr<nvinfer1::IHostMemory> bytes(cache_->serialize());
  if (!bytes || bytes->size() == cached_bytes_) return;
  cached_bytes_ = bytes->size();
  write_cache_file(cache_file_, {static_cast<const char*>(bytes->data()), bytes->size()});
}

#else

void Engine::create_context() {
  context_.reset(
      engine_->createExecutionContext(nvinfer1::ExecutionContextAllocationStrategy::kUSER_MANAGED));
}

void Engine::save_cache() {}  // this flavour compiles everything when the engine is built

#endif

std::int64_t Engine::set_shapes(const std::vector<TensorType>& types) {
  logger().take_errors();
  for (const auto& [name, position, is_input] : ports_) {
    if (engine_->getTensorDataType(name) != data_type(types[position].dtype)) {
      throw std::runtime_error(std::string("'") + name + "' and its view differ in type");
    }
    if (!is_input) continue;
    check(context_->setInputShape(name, to_dims(types[position].shape)), "setInputShape", name);
  }
  // TensorRT is told no output's size, so a larger one would overwrite another buffer.
  for (const auto& [name, position, is_input] : ports_) {
    if (is_input) continue;
    const auto dims = context_->getTensorShape(name);
    check(dims.nbDims >= 0, "getTensorShape", name);
    if (const Shape shape(dims.d, dims.d + dims.nbDims); shape != types[position].shape) {
      throw std::runtime_error(std::string("'") + name + "' has shape " + shape_text(shape) +
                               ", and its view " + shape_text(types[position].shape));
    }
  }
  // Zero means either a failure or no scratch at all.
  const auto bytes = context_->updateDeviceMemorySizeForShapes();
  if (const auto errors = logger().take_errors(); bytes == 0 && !errors.empty()) {
    throw std::runtime_error("updateDeviceMemorySizeForShapes() failed" + errors);
  }
  return static_cast<std::int64_t>(bytes);
}

void Engine::set_scratch(Address address, std::int64_t bytes) {
  context_->setDeviceMemoryV2(reinterpret_cast<void*>(address), bytes);
  if (const auto errors = logger().take_errors(); !errors.empty()) {
    throw std::runtime_error("setDeviceMemoryV2() failed" + errors);
  }
}

void Engine::enqueue(const std::vector<Address>& tensors, cudaStream_t stream) {
  for (const auto& port : ports_) {
    check(context_->setTensorAddress(port.name, reinterpret_cast<void*>(tensors[port.position])),
          "setTensorAddress", port.name);
  }
  check(context_->enqueueV3(stream), "enqueueV3");
}

bool Engine::can_capture([[maybe_unused]] cudaStream_t stream) const {
#ifdef TRT_MAJOR_RTX
  return context_->isStreamCapturable(stream);
#else
  return true;  // this flavour cannot be asked, and a failed capture falls back to direct calls
#endif
}

}  // namespace foldline
