#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "core/job.h"
#include "inputs/msa_library.h"

namespace foldline {

// Makes the prepared job for some protein chains, one token a residue, as `tables` directs. It
// equals the Python package's to the bit. Throws BadInput if a chain's alignment cannot be used.
Job assemble(const nlohmann::json& tables, const std::string& name,
             const std::vector<std::string>& sequences, const MsaLibrary& library);

}  // namespace foldline
