// For tests: measures and writes given outputs as if a program had returned them. It also writes
// OUT/areas.safetensors: the first sample's accessible areas, if RADII names a file with "radii".
//
//   foldline-write-job TABLES JOB OUTPUTS PROVENANCE cif|pdb OUT [RADII]
#include <fstream>

#include "core/safetensors.h"
#include "inputs/prepared.h"
#include "results/measures.h"
#include "results/outputs.h"
#include "results/surface.h"
#include "results/write_results.h"

int main(int argc, char** argv) {
  using namespace foldline;
  const std::vector<std::filesystem::path> args(argv + 1, argv + argc);
  if (args.size() < 6) return 2;
  const auto tables = nlohmann::json::parse(std::ifstream(args[0]));
  const auto job = read_prepared(args[1], tables);
  auto outputs = read_safetensors(args[2]).tensors;
  const auto provenance = nlohmann::json::parse(std::ifstream(args[3]));
  const auto format = args[4] == "pdb" ? StructureFormat::pdb : StructureFormat::cif;
  const auto& out = args[5];

  std::vector<nlohmann::json> rows;
  try {
    add_measures(tables, job, outputs);
    rows = write_results(out, job, outputs, provenance, format, 1.5);
  } catch (const std::runtime_error& error) {
    rows = {record_failure(out, job.name, error.what(), provenance)};
  }
  write_rows(out / "predictions.jsonl", rows);

  if (args.size() > 6) {
    auto tensor = read_safetensors(args[6]).tensors.at("radii");
    tensor.values = accessible_areas(sample_points(outputs, 0), tensor.floats(), 1000);
    write_safetensors(out / "areas.safetensors", {{"areas", tensor}});
  }
}
