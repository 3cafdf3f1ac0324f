#pragma once

#include <nlohmann/json.hpp>

#include "core/job.h"

namespace foldline {

// Adds the host measures that `tables` (the bundle's tables.json) lists, and `ranking_score`, to a
// program's outputs, each f32 [samples]. Throws std::runtime_error if an output is missing,
// misshapen or not finite.
void add_measures(const nlohmann::json& tables, const Job& job, Tensors& outputs);

}  // namespace foldline
