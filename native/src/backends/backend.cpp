#include "backends/backend.h"

#include "backends/cpu.h"
#include "backends/library.h"
#include "backends/tensorrt/module.h"
#include "bundle/bundle.h"

namespace foldline {

std::unique_ptr<Backend> open_backend(const Bundle& bundle, const Program& program,
                                      const std::filesystem::path& cache) {
  const auto name = bundle.manifest().at("target").at("backend").get<std::string>();
  if (name == "cpu") return open_cpu_backend(bundle, program);
  if (name != "tensorrt") {
    throw std::runtime_error("the bundle is for the unknown back end '" + name + "'");
  }
  const Library module({own_folder() / "libfoldline_tensorrt.so"},
                       "the bundle needs the tensorrt back end: set TENSORRT_ROOT to TensorRT's "
                       "headers and run `make setup`, or build a bundle for the cpu back end");
  const auto open = module.function<decltype(foldline_open_tensorrt)>("foldline_open_tensorrt");
  return std::unique_ptr<Backend>(open(bundle, program, cache));
}

}  // namespace foldline
