#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>

#include "core/job.h"

namespace foldline {

inline constexpr int kPreparedFormat = 1;

// A prepared job's name, from the file's header alone. Throws BadInput.
std::string read_prepared_name(const std::filesystem::path& path);

// Throws BadInput unless the job is for this family and passes check_tensors.
Job read_prepared(const std::filesystem::path& path, const nlohmann::json& tables);

// Checks names, types, shapes and ranges against `rules` (the tables' "tensors"), and the indices
// against each other, so that a program can follow them blindly. Throws BadInput.
void check_tensors(const Job& job, const nlohmann::json& rules);

}  // namespace foldline
