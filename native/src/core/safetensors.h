#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "core/tensor.h"

namespace foldline {

struct Safetensors {
  std::map<std::string, std::string> metadata;
  Tensors tensors;
};

// Reads F32, F64 and BF16 as floats, and BOOL and every integer type as 32-bit integers.
// Throws std::runtime_error, naming the file, if it is damaged or an integer does not fit.
Safetensors read_safetensors(const std::filesystem::path& path);

// Writes F32 and I32 tensors, atomically.
void write_safetensors(const std::filesystem::path& path, const Tensors& tensors,
                       const std::map<std::string, std::string>& metadata = {});

}  // namespace foldline
