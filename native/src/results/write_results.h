#pragma once

#include <filesystem>
#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "core/job.h"

namespace foldline {

enum class StructureFormat { cif, pdb };

// `provenance` is a flat JSON object. It needs "model" (the family), "weights" (the set), "notice"
// (the weights' notice, or ""), "version" (Foldline's) and "seed". Every key, such as "precision",
// "backend", "device", "bundle", "weights_sha256", "steps" or "recycles", is repeated in every file
// and row. Leave timings out, so that a rerun writes the same bytes.

// Ranks a job's samples and writes the folder `out/<job.name>` in one step, in place of an earlier
// run's. `outputs` has been through add_measures. Returns the rows of predictions.jsonl, best
// first, each with `seconds`. Throws std::runtime_error and leaves nothing half-written on failure.
std::vector<nlohmann::json> write_results(const std::filesystem::path& out, const Job& job,
                                          const Tensors& outputs, const nlohmann::json& provenance,
                                          StructureFormat format, double seconds);

// Returns the row of a job that failed, and removes the folder that an earlier run wrote for it.
// `job_name` is empty for an error that belongs to no one job.
nlohmann::json record_failure(const std::filesystem::path& out, const std::string& job_name,
                              const std::string& error, const nlohmann::json& provenance);

// Replaces `path` with one line of JSON a row, atomically.
void write_rows(const std::filesystem::path& path, const std::vector<nlohmann::json>& rows);

}  // namespace foldline
