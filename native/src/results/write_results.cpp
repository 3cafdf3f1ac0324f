#include "results/write_results.h"

#include <cstdio>
#include <numeric>

#include "core/files.h"
#include "core/safetensors.h"
#include "results/job_folder.h"
#include "results/outputs.h"
#include "results/structure_files.h"
#include "results/validity.h"

namespace foldline {
namespace {

using nlohmann::json;

constexpr int kResultsFormat = 1;

// Paths in messages need not be UTF-8.
std::string dump(const json& value, int indent = -1) {
  return value.dump(indent, ' ', false, json::error_handler_t::replace);
}

// A float's seven digits, without the noise that widening it adds.
double tidy(double value) {
  char text[32];
  std::snprintf(text, sizeof text, "%.7g", value);
  return std::strtod(text, nullptr);
}

json number_at(const Tensor& tensor, std::size_t index) {
  return tensor.values.index() ? json(tensor.ints()[index]) : json(tidy(tensor.floats()[index]));
}

std::string join(const std::vector<std::string>& parts, const std::string& separator) {
  std::string text;
  for (const auto& part : parts) text += (text.empty() ? "" : separator) + part;
  return text;
}

// Best first. Ties keep the samples' order.
std::vector<std::size_t> ranked_samples(const std::vector<float>& scores) {
  std::vector<std::size_t> order(scores.size());
  std::iota(order.begin(), order.end(), 0);
  std::stable_sort(order.begin(), order.end(),
                   [&](auto a, auto b) { return scores[a] > scores[b]; });
  return order;
}

// One sample's outputs, sorted by where they are written.
struct SampleOutputs {
  json scalars = json::object();
  json by_chain = json::object();
  Tensors arrays;
};

SampleOutputs sort_outputs(const Layout& layout, const Tensors& outputs, std::size_t sample) {
  const auto& chains = layout.chains;
  const std::int64_t count = chains.size();
  SampleOutputs sorted;
  for (const auto& [name, output] : outputs) {
    auto part = sample_of(output, sample);
    // Chains of one token each would make these look like values by chain.
    const bool is_array =
        name == "coordinates" || name == "plddt" || name == "pae" || name == "pde";
    if (part.shape.empty()) {
      sorted.scalars[name] = number_at(part, 0);
    } else if (!is_array && part.shape == Shape{count}) {
      for (int i = 0; i < count; ++i) sorted.by_chain[name][chains[i].id] = number_at(part, i);
    } else if (!is_array && part.shape == Shape{count, count}) {
      for (int i = 0; i < count * count; ++i) {
        sorted.by_chain[name][chains[i / count].id][chains[i % count].id] = number_at(part, i);
      }
    } else {
      sorted.arrays[name] = std::move(part);
    }
  }
  const auto& plddt = sorted.arrays.at("plddt").floats();
  const auto mean_plddt = [&](std::size_t begin, std::size_t end) {
    return tidy(std::accumulate(plddt.begin() + begin, plddt.begin() + end, 0.0) / (end - begin));
  };
  sorted.scalars["plddt"] = mean_plddt(0, plddt.size());
  for (const auto& chain : chains) {
    sorted.by_chain["chain_plddt"][chain.id] = mean_plddt(chain.begin(), chain.end());
  }
  return sorted;
}

json describe_msa(const Layout& layout) {
  std::int64_t depth = 0;
  std::vector<std::string> alone;
  for (const auto& chain : layout.chains) {
    depth = std::max(depth, chain.msa_depth);
    if (chain.msa_depth <= 1) alone.push_back(chain.id);
  }
  const auto note = (alone.size() > 1 ? "single sequence: no alignment for chains "
                                      : "single sequence: no alignment for chain ") +
                    join(alone, ", ");
  return {{"msa_depth", depth}, {"msa_note", alone.empty() ? "" : note}};
}

// Every row has the contract's columns, null where they do not apply.
json blank_row(const json& provenance) {
  json row = provenance;
  for (const char* key : {"job", "sample", "rank", "error", "structure", "confidences", "arrays",
                          "plddt", "ptm", "iptm", "ranking_score", "valid", "invalid_reasons",
                          "seconds", "tokens", "msa_depth", "msa_note"}) {
    row[key] = nullptr;
  }
  return row;
}

}  // namespace

std::vector<json> write_results(const std::filesystem::path& out, const Job& job,
                                const Tensors& outputs, const json& provenance,
                                StructureFormat format, double seconds) {
  const auto layout = read_layout(job);
  check_outputs(layout, outputs);
  const bool as_pdb = format == StructureFormat::pdb;
  JobFolder folder(out, job.name);
  std::vector<json> rows;
  for (const auto sample : ranked_samples(outputs.at("ranking_score").floats())) {
    const auto rank = rows.size() + 1;
    const auto stem = result_prefix(job.name) + std::to_string(rank);
    const json files = {{"structure", stem + (as_pdb ? ".pdb" : ".cif")},
                        {"confidences", stem + ".json"},
                        {"arrays", stem + ".safetensors"}};
    const auto staged = [&](const char* key) { return folder.staged(files.at(key)); };
    auto sorted = sort_outputs(layout, outputs, sample);

    json origin = provenance;
    origin.update({{"job", job.name}, {"sample", sample}, {"rank", rank}});
    origin.update(describe_msa(layout));
    const Prediction prediction{layout, job.name, sample_points(outputs, sample),
                                sorted.arrays.at("plddt").floats(), origin};
    write_atomically(staged("structure"), as_pdb ? to_pdb(prediction) : to_modelcif(prediction));

    json header = {
        {"format", kResultsFormat}, {"provenance", origin}, {"chains", job.metadata.at("chains")}};
    for (auto& chain : header["chains"]) chain.erase("residues");
    for (const char* name : {"chain_index", "residue_index", "atom_token"}) {
      sorted.arrays[name] = job.tensors.at(name);
    }
    write_safetensors(staged("arrays"), sorted.arrays, {{"foldline", dump(header)}});

    const auto faults = find_faults(layout, prediction.points);
    json scores = sorted.scalars;
    scores.update({{"valid", faults.empty()}, {"invalid_reasons", join(faults, "; ")}});
    json confidences = header;
    confidences.update(scores);
    confidences.update(sorted.by_chain);
    write_atomically(staged("confidences"), dump(confidences, 2) + "\n");

    auto& row = rows.emplace_back(blank_row(provenance));
    row.update(scores);
    row.update(origin);
    row.update({{"status", "ok"}, {"seconds", seconds}, {"tokens", layout.tokens}});
    for (const auto& [key, file] : files.items())
      row[key] = job.name + "/" + file.get<std::string>();
  }
  folder.commit();
  return rows;
}

json record_failure(const std::filesystem::path& out, const std::string& job_name,
                    const std::string& error, const json& provenance) {
  auto row = blank_row(provenance);
  row.update({{"status", "failed"}, {"error", error}});
  if (job_name.empty()) return row;
  row["job"] = job_name;
  try {
    remove_job_folder(out, job_name);
  } catch (const std::filesystem::filesystem_error& failure) {
    row["error"] = error + "; an earlier run's results may remain: " + failure.what();
  }
  return row;
}

void write_rows(const std::filesystem::path& path, const std::vector<json>& rows) {
  std::string text;
  for (const auto& row : rows) text += dump(row) + "\n";
  write_atomically(path, text);
}

}  // namespace foldline
