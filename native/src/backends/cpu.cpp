#include "backends/cpu.h"

#define ORT_API_MANUAL_INIT
#include <onnxruntime_cxx_api.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <cstring>

#include "backends/library.h"
#include "bundle/bundle.h"
#include "core/process.h"
#include "executor/arena.h"

namespace foldline {
namespace {

// One for the process, so that all sessions share one pool of threads.
Ort::Env& shared_environment() {
  static Ort::Env* const instance = [] {
    const Library library(
        library_candidates("FOLDLINE_ONNXRUNTIME_LIBRARY", "onnxruntime/capi/libonnxruntime.so*",
                           {"libonnxruntime.so.1"}),
        "the cpu back end needs ONNX Runtime: run `make setup`, or set "
        "FOLDLINE_ONNXRUNTIME_LIBRARY to its library");
    const auto* base = library.function<decltype(OrtGetApiBase)>("OrtGetApiBase")();
    const auto* api = base->GetApi(ORT_API_VERSION);
    if (!api) {
      throw std::runtime_error(std::string("ONNX Runtime ") + base->GetVersionString() +
                               " is too old: the cpu back end needs 1." +
                               std::to_string(ORT_API_VERSION));
    }
    Ort::InitApi(api);

    Ort::ThreadingOptions threads;
    threads.SetGlobalIntraOpNumThreads(thread_count()).SetGlobalInterOpNumThreads(1);
    threads.SetGlobalSpinControl(0);  // idle threads would take cores from other processes
    // Failures come back as statuses, and need not be logged as well.
    auto* created = new Ort::Env(threads, ORT_LOGGING_LEVEL_FATAL, "foldline");
    created->DisableTelemetryEvents();
    return created;
  }();
  return *instance;
}

ONNXTensorElementDataType element_type(DType type) {
  if (type == DType::f32) return ONNX_TENSOR_ELEMENT_DATA_TYPE_FLOAT;
  if (type == DType::bf16) return ONNX_TENSOR_ELEMENT_DATA_TYPE_BFLOAT16;
  return ONNX_TENSOR_ELEMENT_DATA_TYPE_INT32;
}

void* pointer(Address address) { return reinterpret_cast<void*>(address); }

class Session {
 public:
  Session(const Graph& graph, std::string_view model) {
    auto& environment = shared_environment();
    Ort::SessionOptions options;
    // Each session would otherwise keep its own peak of scratch memory for good.
    options.DisablePerSessionThreads().DisableCpuMemArena().DisableMemPattern();
    session_ = Ort::Session(environment, model.data(), model.size(), options);
    memory_ = Ort::MemoryInfo::CreateCpu(OrtDeviceAllocator, OrtMemTypeDefault);

    // An exporter drops the inputs that a graph does not use.
    const auto used = session_.GetInputNames();
    for (std::size_t i = 0; i < graph.inputs.size(); ++i) {
      if (std::count(used.begin(), used.end(), graph.inputs[i])) bind(graph.inputs[i], i);
    }
    input_count_ = names_.size();
    for (std::size_t i = 0; i < graph.outputs.size(); ++i) {
      bind(graph.outputs[i], graph.inputs.size() + i);
    }
  }

  void run(const std::vector<TensorType>& types, const std::vector<Address>& tensors) {
    std::vector<Ort::Value> values;
    for (const auto i : positions_) {
      const auto& shape = types[i].shape;
      values.push_back(Ort::Value::CreateTensor(memory_, pointer(tensors[i]), types[i].bytes(),
                                                shape.data(), shape.size(),
                                                element_type(types[i].dtype)));
    }
    session_.Run(Ort::RunOptions(nullptr), names_.data(), values.data(), input_count_,
                 names_.data() + input_count_, values.data() + input_count_,
                 names_.size() - input_count_);
  }

 private:
  void bind(const std::string& name, std::size_t position) {
    names_.push_back(name.c_str());
    positions_.push_back(position);
  }

  Ort::Session session_{nullptr};
  Ort::MemoryInfo memory_{nullptr};
  std::vector<const char*> names_;      // inputs, then outputs
  std::vector<std::size_t> positions_;  // of each name among a step's views
  std::size_t input_count_ = 0;
};

class CpuBackend final : public Backend {
 public:
  CpuBackend(const Bundle& bundle, const Program& program)
      : weights_(bundle.section("weights")), sessions_(program.graphs.size()) {
    if (!program.kernels.empty())
      throw std::runtime_error("the cpu back end cannot launch kernels");
    shared_environment();
    parallel_for(sessions_.size(), [&](std::size_t i) {
      const auto& graph = program.graphs[i];
      try {
        sessions_[i] =
            std::make_unique<Session>(graph, bundle.section("graphs/" + graph.name + ".onnx"));
      } catch (const Ort::Exception& error) {
        throw std::runtime_error("graph '" + graph.name + "': " + error.what());
      }
    });
  }

  ~CpuBackend() override { release(); }

  std::string device() const override { return "cpu"; }
  void begin() override { marks_.clear(); }

  Memory prepare(const Needs& needs) override {
    const auto arena_bytes = aligned(needs.arena_bytes);
    const auto bytes = checked_sum(checked_sum(arena_bytes, needs.staging_bytes), kAlignment);
    if (bytes > capacity_) {
      release();
      void* block =
          mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (block == MAP_FAILED) {
        throw std::runtime_error("out of memory: the job needs " + std::to_string(bytes >> 20) +
                                 " MiB");
      }
      block_ = static_cast<std::byte*>(block);
      capacity_ = bytes;
    }
    types_ = needs.graphs;
    return {reinterpret_cast<Address>(weights_.data()), reinterpret_cast<Address>(block_),
            block_ + arena_bytes};
  }

  void upload(Address to, const std::byte* from, std::int64_t bytes) override {
    std::memcpy(pointer(to), from, bytes);
  }
  void download(std::byte* to, Address from, std::int64_t bytes) override {
    std::memcpy(to, pointer(from), bytes);
  }
  void copy(Address to, Address from, std::int64_t bytes) override {
    std::memcpy(pointer(to), pointer(from), bytes);
  }
  void zero(Address to, std::int64_t bytes) override { std::memset(pointer(to), 0, bytes); }

  void run_graph(std::size_t graph, const std::vector<Address>& tensors) override {
    try {
      sessions_[graph]->run(types_[graph], tensors);
    } catch (const Ort::Exception& error) {
      throw std::runtime_error(error.what());
    }
  }

  void launch(std::size_t, Grid, const std::vector<std::uint64_t>&) override {
    throw std::logic_error("a program with kernels was refused when it was loaded");
  }

  void finish() override {}

  std::size_t mark() override {
    marks_.push_back(std::chrono::steady_clock::now());
    return marks_.size() - 1;
  }
  double seconds_between(std::size_t first, std::size_t second) override {
    return std::chrono::duration<double>(marks_[second] - marks_[first]).count();
  }

  // ONNX Runtime's scratch is not ours to count, so this is the whole process's peak so far.
  std::int64_t peak_bytes() override {
    rusage usage{};
    getrusage(RUSAGE_SELF, &usage);
    return std::int64_t{usage.ru_maxrss} * 1024;
  }

 private:
  void release() {
    if (capacity_ > 0) munmap(block_, capacity_);
    capacity_ = 0;
  }

  std::string_view weights_;
  std::vector<std::unique_ptr<Session>> sessions_;
  std::vector<std::vector<TensorType>> types_;
  std::byte* block_ = nullptr;  // the arena, then the staging memory
  std::int64_t capacity_ = 0;
  std::vector<std::chrono::steady_clock::time_point> marks_;
};

}  // namespace

std::unique_ptr<Backend> open_cpu_backend(const Bundle& bundle, const Program& program) {
  return std::make_unique<CpuBackend>(bundle, program);
}

}  // namespace foldline
