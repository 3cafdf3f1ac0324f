#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "core/shapes.h"
#include "program/program.h"

namespace foldline {

class Bundle;

// A place in the device's memory, which on the `cpu` back end is the host's.
using Address = std::uint64_t;

struct TensorType {
  DType dtype;
  Shape shape;

  std::int64_t bytes() const { return checked_product(element_count(shape), element_bytes(dtype)); }
  bool operator==(const TensorType& other) const {
    return dtype == other.dtype && shape == other.shape;
  }
};

// What jobs of one size ask of a back end.
struct Needs {
  std::int64_t arena_bytes = 0;
  std::int64_t staging_bytes = 0;
  // By graph: its inputs, then its outputs. Empty for a graph that these jobs never call.
  std::vector<std::vector<TensorType>> graphs;
};

// Each is aligned to 256 bytes.
struct Memory {
  Address weights = 0;
  Address arena = 0;
  std::byte* staging = nullptr;  // host memory that transfers need not wait for
};

using Grid = std::array<std::uint32_t, 3>;

// Captured work. Calling it enqueues that work again.
using Recording = std::function<void()>;

// A device with one queue. Work is done in order, and maybe after the call that asked for it has
// returned. Failures are std::runtime_error. The bundle and program must outlive the back end.
class Backend {
 public:
  virtual ~Backend() = default;

  virtual std::string device() const = 0;

  // Starts a job, on the calling thread, and forgets all marks.
  virtual void begin() = 0;

  // Fixes the graphs' shapes and provides memory. It voids earlier memory and recordings, even if
  // it fails, as it does when memory runs out; a later call may still succeed.
  virtual Memory prepare(const Needs& needs) = 0;

  // Host memory must stay untouched until finish().
  virtual void upload(Address to, const std::byte* from, std::int64_t bytes) = 0;
  virtual void download(std::byte* to, Address from, std::int64_t bytes) = 0;
  virtual void copy(Address to, Address from, std::int64_t bytes) = 0;
  virtual void zero(Address to, std::int64_t bytes) = 0;

  // `tensors` are the inputs, then the outputs, each aligned to 256 bytes.
  virtual void run_graph(std::size_t graph, const std::vector<Address>& tensors) = 0;

  // An i32 argument fills the low half of its slot.
  virtual void launch(std::size_t kernel, Grid grid,
                      const std::vector<std::uint64_t>& arguments) = 0;

  // Waits for all work.
  virtual void finish() = 0;

  // Notes the time at which the queue gets here. Marks can be compared after finish().
  virtual std::size_t mark() = 0;
  virtual double seconds_between(std::size_t first, std::size_t second) = 0;

  virtual bool can_capture() const { return false; }

  // Whether a recording may hold this graph. Ask only after it has run with the present shapes.
  virtual bool can_capture_graph(std::size_t /*graph*/) const { return false; }

  // Records what `enqueue` asks for, without doing it.
  virtual Recording capture(const std::function<void()>& /*enqueue*/) {
    throw std::logic_error("this back end cannot capture");
  }

  // Memory that the last job needed, weights included.
  virtual std::int64_t peak_bytes() = 0;
};

// Opens the back end that the bundle was built for. An empty `cache` keeps nothing on disk.
std::unique_ptr<Backend> open_backend(const Bundle& bundle, const Program& program,
                                      const std::filesystem::path& cache);

}  // namespace foldline
