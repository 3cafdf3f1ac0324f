#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "core/tensor.h"

namespace foldline {

// A prepared job, whether read from a file or assembled from FASTA.
struct Job {
  std::string name;  // safe as a file name
  nlohmann::json metadata;
  Tensors tensors;
};

}  // namespace foldline
