#include "backends/tensorrt/module.h"

#include <algorithm>
#include <set>

#include "backends/tensorrt/driver.h"
#include "backends/tensorrt/engine.h"
#include "bundle/bundle.h"
#include "bundle/target.h"
#include "core/digest.h"
#include "core/process.h"

namespace foldline {
namespace {

// Runs `work`, and adds what it concerned to any error.
template <typename Work>
void concerning(const char* kind, const std::string& name, Work work) {
  try {
    work();
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(kind + (" '" + name + "': ") + error.what());
  }
}

struct LoadedKernel {
  Owned<CUmodule> module;
  CUfunction function = nullptr;
};

LoadedKernel load_kernel(const Kernel& kernel, std::string_view cubin) {
  CUmodule module = nullptr;
  cuda().cuModuleLoadData(&module, cubin.data());
  LoadedKernel loaded{own(module, cuda().cuModuleUnload)};
  cuda().cuModuleGetFunction(&loaded.function, module, kernel.symbol.c_str());

  // A kernel must opt in to more than about 48 KiB.
  constexpr auto kLimit = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
  int allowed = 0;
  cuda().cuFuncGetAttribute(&allowed, kLimit, loaded.function);
  if (kernel.shared_bytes > allowed) {
    cuda().cuFuncSetAttribute(loaded.function, kLimit, kernel.shared_bytes);
  }
  return loaded;
}

class TensorRtBackend final : public Backend {
 public:
  TensorRtBackend(const Bundle& bundle, const Program& program, const std::filesystem::path& cache)
      : program_(program),
        tensorrt_(load_tensorrt(bundle.manifest().at("target"))),
        free_before_loading_(gpu_.free_bytes()) {
    check_gpu(bundle.manifest().at("target"), gpu_.name(), gpu_.compute_capability());
    CUstream stream = nullptr;
    cuda().cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING);
    stream_ = own(stream, cuda().cuStreamDestroy);

    for (const auto& kernel : program.kernels) {
      concerning("kernel", kernel.name, [&] {
        kernels_.push_back(
            load_kernel(kernel, bundle.section("kernels/" + kernel.name + ".cubin")));
      });
    }
    load_weights(bundle.section("weights"));
    load_engines(bundle, cache);
  }

  ~TensorRtBackend() override {
    try {
      gpu_.make_current();  // for the members' destructors
      finish();
    } catch (const std::runtime_error&) {  // already reported by the job that it failed
    }
  }

  std::string device() const override { return gpu_.name(); }

  void begin() override {
    gpu_.make_current();
    mark_count_ = 0;
  }

  Memory prepare(const Needs& needs) override {
    std::int64_t scratch_bytes = 0;
    for_called_engines(needs, [&](Engine& engine, const auto& types) {
      scratch_bytes = std::max(scratch_bytes, engine.set_shapes(types));
    });

    // Engines run one at a time, so they share the scratch memory that follows the arena.
    constexpr std::int64_t kScratchAlignment = 4096;
    const auto scratch_offset =
        checked_sum(needs.arena_bytes, kScratchAlignment) / kScratchAlignment * kScratchAlignment;
    workspace_bytes_ = checked_sum(scratch_offset, scratch_bytes);
    const Address arena = workspace_.reserve(workspace_bytes_);
    for_called_engines(needs, [&](Engine& engine, const auto&) {
      engine.set_scratch(arena + scratch_offset, workspace_.capacity() - scratch_offset);
    });
    return {weights_address_, arena,
            reinterpret_cast<std::byte*>(staging_.reserve(needs.staging_bytes))};
  }

  void upload(Address to, const std::byte* from, std::int64_t bytes) override {
    cuda().cuMemcpyHtoDAsync(to, from, bytes, stream());
  }
  void download(std::byte* to, Address from, std::int64_t bytes) override {
    cuda().cuMemcpyDtoHAsync(to, from, bytes, stream());
  }
  void copy(Address to, Address from, std::int64_t bytes) override {
    cuda().cuMemcpyDtoDAsync(to, from, bytes, stream());
  }
  void zero(Address to, std::int64_t bytes) override {
    cuda().cuMemsetD8Async(to, 0, bytes, stream());
  }

  void run_graph(std::size_t graph, const std::vector<Address>& tensors) override {
    engines_[graph]->enqueue(tensors, stream());
  }

  void launch(std::size_t kernel, Grid grid, const std::vector<std::uint64_t>& arguments) override {
    // The driver copies as many bytes from each slot as the kernel's parameter has.
    std::vector<void*> slots;
    for (const auto& argument : arguments) slots.push_back(const_cast<std::uint64_t*>(&argument));
    const auto& description = program_.kernels[kernel];
    cuda().cuLaunchKernel(kernels_[kernel].function, grid[0], grid[1], grid[2], description.threads,
                          1, 1, description.shared_bytes, stream(), slots.data(), nullptr);
  }

  void finish() override { cuda().cuStreamSynchronize(stream()); }

  std::size_t mark() override {
    if (mark_count_ == events_.size()) {
      CUevent event = nullptr;
      cuda().cuEventCreate(&event, CU_EVENT_DEFAULT);
      events_.push_back(own(event, cuda().cuEventDestroy));
    }
    cuda().cuEventRecord(events_[mark_count_].get(), stream());
    return mark_count_++;
  }

  double seconds_between(std::size_t first, std::size_t second) override {
    float milliseconds = 0;
    cuda().cuEventElapsedTime(&milliseconds, events_[first].get(), events_[second].get());
    return milliseconds / 1000.0;
  }

  bool can_capture() const override { return use_cuda_graphs_; }

  bool can_capture_graph(std::size_t graph) const override {
    if (engines_[graph]->can_capture(stream())) return true;
    if (uncapturable_.insert(graph).second) {
      warn("TensorRT cannot run graph '" + program_.graphs[graph].name + "' in a CUDA graph");
    }
    return false;
  }

  Recording capture(const std::function<void()>& enqueue) override {
    CUgraph graph = nullptr;
    cuda().cuStreamBeginCapture(stream(), CU_STREAM_CAPTURE_MODE_THREAD_LOCAL);
    try {
      enqueue();
    } catch (...) {
      cuda().cuStreamEndCapture.unchecked(stream(), &graph);
      if (graph) cuda().cuGraphDestroy.unchecked(graph);
      throw;
    }
    cuda().cuStreamEndCapture(stream(), &graph);
    const auto owned_graph = own(graph, cuda().cuGraphDestroy);
    CUgraphExec executable = nullptr;
    cuda().cuGraphInstantiateWithFlags(&executable, graph, 0);
    return [executable = own(executable, cuda().cuGraphExecDestroy), stream = stream_] {
      cuda().cuGraphLaunch(executable.get(), stream.get());
    };
  }

  // All that the driver counts as taken since before loading, less what only an earlier job needed.
  std::int64_t peak_bytes() override {
    const auto taken = free_before_loading_ - gpu_.free_bytes();
    const auto other = taken - weights_.capacity() - workspace_.capacity();
    return weights_.capacity() + workspace_bytes_ + std::max<std::int64_t>(other, 0);
  }

 private:
  CUstream stream() const { return stream_.get(); }

  void load_weights(std::string_view weights) {
    weights_address_ = weights_.reserve(weights.size());
    if (weights.empty()) return;
    upload(weights_address_, reinterpret_cast<const std::byte*>(weights.data()), weights.size());
    finish();
  }

  void load_engines(const Bundle& bundle, const std::filesystem::path& cache) {
    runtime_ = create_runtime(tensorrt_);
    engines_.resize(program_.graphs.size());
    parallel_for(engines_.size(), [&](std::size_t i) {
      const auto& graph = program_.graphs[i];
      concerning("graph", graph.name, [&] {
        gpu_.make_current();
        const auto plan = bundle.section("engines/" + graph.name + ".plan");
        const auto key = digest_of(bundle.manifest().at("target").dump() + digest_of(plan));
        engines_[i] = std::make_unique<Engine>(*runtime_, graph, plan,
                                               cache.empty() ? cache : cache / (key + ".rtx"));
      });
    });
  }

  template <typename Work>
  void for_called_engines(const Needs& needs, Work work) {
    for (std::size_t i = 0; i < engines_.size(); ++i) {
      if (needs.graphs[i].empty()) continue;
      concerning("graph", program_.graphs[i].name, [&] { work(*engines_[i], needs.graphs[i]); });
    }
  }

  const Program& program_;
  const bool use_cuda_graphs_ = environment("FOLDLINE_CUDA_GRAPHS") != "0";
  mutable std::set<std::size_t> uncapturable_;

  // Each must outlive those below it.
  Library tensorrt_;
  Gpu gpu_;
  std::int64_t free_before_loading_;
  Owned<CUstream> stream_;
  std::vector<Owned<CUevent>> events_;
  std::vector<LoadedKernel> kernels_;
  GrowingMemory weights_{GrowingMemory::Place::device};
  GrowingMemory workspace_{GrowingMemory::Place::device};
  GrowingMemory staging_{GrowingMemory::Place::pinned_host};
  std::unique_ptr<nvinfer1::IRuntime> runtime_;
  std::vector<std::unique_ptr<Engine>> engines_;

  Address weights_address_ = 0;
  std::int64_t workspace_bytes_ = 0;
  std::size_t mark_count_ = 0;
};

}  // namespace
}  // namespace foldline

foldline::Backend* foldline_open_tensorrt(const foldline::Bundle& bundle,
                                          const foldline::Program& program,
                                          const std::filesystem::path& cache) {
  return new foldline::TensorRtBackend(bundle, program, cache);
}
