#pragma once

#include <filesystem>
#include <vector>

#include "api/model.h"
#include "foldline.h"

namespace foldline {

// Does foldline_fold's work, on options that have been checked. Throws only if `out` cannot be
// written.
int fold_batch(Model& model, const std::vector<std::filesystem::path>& inputs,
               const std::vector<std::filesystem::path>& msas, const std::filesystem::path& out,
               const foldline_options& options);

}  // namespace foldline
