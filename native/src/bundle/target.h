#pragma once

#include <nlohmann/json.hpp>
#include <string>

namespace foldline {

// Engines and cubins run only where they were built. Given the manifest's `target` and what this
// machine has, each of these throws std::runtime_error if they differ.
void check_tensorrt_flavour(const nlohmann::json& target, const std::string& flavour);
void check_tensorrt_version(const nlohmann::json& target, const std::string& version);
void check_gpu(const nlohmann::json& target, const std::string& name, int compute_capability);

}  // namespace foldline
