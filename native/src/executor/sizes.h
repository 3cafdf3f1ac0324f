#pragma once

#include <map>
#include <string>

#include "core/tensor.h"
#include "program/program.h"

namespace foldline {

// The tensors that a program's `input` steps load, by name. Absent optional ones are left out.
using Inputs = std::map<std::string, const Tensor*>;

// The sizes that the caller chose. The others take the program's defaults.
using Choices = std::map<std::string, std::int64_t>;

// Takes each input from `replay` if it is there, and else from `job`. Throws if one is missing.
Inputs select_inputs(const Program& program, const Tensors& job, const Tensors& replay);

// The value of each of the program's sizes. Throws if one is out of range or the inputs disagree.
Values resolve_sizes(const Program& program, const Inputs& inputs, const Choices& choices);

}  // namespace foldline
