#pragma once

#include <filesystem>
#include <memory>
#include <nlohmann/json.hpp>

#include "bundle/bundle.h"
#include "executor/executor.h"

namespace foldline {

// A bundle that is ready to run.
struct Model {
  Model(const std::filesystem::path& path, const std::filesystem::path& cache);

  // Each must outlive those below it.
  const Bundle bundle;
  const Program program;
  const nlohmann::json tables;
  const std::unique_ptr<Backend> backend;
  Executor executor;

  // What every output says about its origin, whatever the options.
  const nlohmann::json provenance;
};

// Under XDG_CACHE_HOME or HOME; empty if neither is set.
std::filesystem::path default_cache();

}  // namespace foldline
