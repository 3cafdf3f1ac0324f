#include "bundle/target.h"

#include <stdexcept>

namespace foldline {
namespace {

void require_same(const std::string& built_for, const std::string& found) {
  if (built_for == found) return;
  throw std::runtime_error("the bundle was built for " + built_for + ", and this runtime has " +
                           found + "; build the bundle again on this machine");
}

std::string describe_gpu(const std::string& name, int compute_capability) {
  return "the GPU " + name + " (sm_" + std::to_string(compute_capability) + ")";
}

}  // namespace

void check_tensorrt_flavour(const nlohmann::json& target, const std::string& flavour) {
  const auto built_for = target.at("tensorrt").at("flavour").get<std::string>();
  if (built_for == flavour) return;
  throw std::runtime_error("the bundle was built for TensorRT's " + built_for +
                           " flavour, and this runtime for its " + flavour +
                           " flavour; run `make setup` with TENSORRT_ROOT at the " + built_for +
                           " headers, or build the bundle again");
}

void check_tensorrt_version(const nlohmann::json& target, const std::string& version) {
  require_same("TensorRT " + target.at("tensorrt").at("version").get<std::string>(),
               "TensorRT " + version);
}

void check_gpu(const nlohmann::json& target, const std::string& name, int compute_capability) {
  require_same(describe_gpu(target.at("gpu"), target.at("compute_capability")),
               describe_gpu(name, compute_capability));
}

}  // namespace foldline
