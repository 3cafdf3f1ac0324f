#include "inputs/prepared.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "core/files.h"
#include "core/parse_json.h"
#include "core/safetensors.h"
#include "core/shapes.h"
#include "inputs/fasta.h"
#include "inputs/layout.h"
#include "inputs/records.h"

namespace foldline {
namespace {

using nlohmann::json;
using Sizes = std::map<std::string, std::int64_t>;

constexpr int kMaxMib = 2048;
constexpr std::uint64_t kMaxHeaderBytes = 16 << 20;

json read_metadata(const std::filesystem::path& path) {
  check_file(path, kMaxMib);
  json metadata;
  try {
    const MappedFile file(path);
    const auto bytes = file.bytes();
    std::uint64_t length = 0;
    if (bytes.size() > sizeof length) std::memcpy(&length, bytes.data(), sizeof length);
    if (length > 0 && length <= kMaxHeaderBytes) {
      const auto header = parse_json(bytes.substr(sizeof length, length));
      metadata = parse_json(header.at("__metadata__").at("foldline").get<std::string>());
    }
  } catch (const json::exception&) {  // The parser's own words would not help a user.
  } catch (const std::runtime_error& error) {
    throw BadInput(error.what());
  }
  if (!metadata.contains("format")) throw BadInput("not a prepared job, or a damaged one");
  if (metadata["format"] != kPreparedFormat) {
    throw BadInput("the job has format " + metadata["format"].dump() +
                   ", but this version reads format " + std::to_string(kPreparedFormat));
  }
  const auto& name = metadata["name"];
  if (!name.is_string() || !is_safe_name(name.get<std::string>())) {
    throw BadInput(name.dump() + " is not safe as a job's name");
  }
  return metadata;
}

// The first tensor to name a size sets it.
void check_shape(const std::string& name, const Shape& shape, const json& axes, Sizes& sizes) {
  bool fits = shape.size() == axes.size();
  for (std::size_t i = 0; fits && i < shape.size(); ++i) {
    const auto& axis = axes[i];
    fits = shape[i] ==
           (axis.is_string() ? sizes.emplace(axis, shape[i]).first->second : natural(axis));
  }
  if (!fits) {
    throw BadInput("tensor " + name + " has shape " + shape_text(shape) + ", which does not fit " +
                   axes.dump() + " and the other tensors");
  }
}

void check_values(const std::string& name, const Tensor& tensor, const json& rule,
                  const Sizes& sizes) {
  const auto* floats = std::get_if<std::vector<float>>(&tensor.values);
  if (rule.at("dtype") == "f32") {
    const auto is_finite = [](float value) { return std::isfinite(value); };
    if (floats && !std::all_of(floats->begin(), floats->end(), is_finite)) {
      throw BadInput("tensor " + name + " is not finite");
    }
    return;
  }
  if (floats) throw BadInput("tensor " + name + " must hold integers");
  const auto& limit = rule.at("below");
  const auto least = rule.at("min").get<std::int64_t>();
  const auto below = limit.is_string() ? sizes.at(limit) : natural(limit);
  for (const auto value : tensor.ints()) {
    if (value < least || value >= below) {
      throw BadInput("tensor " + name + " holds " + std::to_string(value) + ", outside " +
                     std::to_string(least) + " to " + std::to_string(below - 1));
    }
  }
}

// `owners` must be 0 as often as counts[0], then 1 as often as counts[1], and so on. Returns where
// each run starts.
std::vector<std::int32_t> check_runs(const Job& job, const std::string& counts,
                                     const std::string& owners) {
  const auto& lengths = job.tensors.at(counts).ints();
  const auto& values = job.tensors.at(owners).ints();
  const BadInput mismatch("tensors " + counts + " and " + owners + " disagree");
  std::vector<std::int32_t> starts;
  std::size_t next = 0;
  for (std::int32_t run = 0; run < static_cast<std::int32_t>(lengths.size()); ++run) {
    starts.push_back(static_cast<std::int32_t>(next));
    for (std::int32_t i = 0; i < lengths[run]; ++i) {
      if (next == values.size() || values[next++] != run) throw mismatch;
    }
  }
  if (next != values.size()) throw mismatch;
  return starts;
}

}  // namespace

void check_tensors(const Job& job, const json& rules) {
  for (const auto& [name, tensor] : job.tensors) {
    if (!rules.contains(name)) throw BadInput("this model takes no tensor " + json(name).dump());
  }
  Sizes sizes = {{"chains", job.metadata.at("chains").size()}};
  for (const auto& [name, rule] : rules.items()) {
    const auto found = job.tensors.find(name);
    const bool optional = rule.value("optional", false);
    if (found != job.tensors.end()) check_shape(name, found->second.shape, rule.at("shape"), sizes);
    if (!optional && (found == job.tensors.end() || element_count(found->second.shape) == 0)) {
      throw BadInput("tensor " + name + " is missing or empty");
    }
  }
  for (const auto& [name, tensor] : job.tensors) check_values(name, tensor, rules.at(name), sizes);

  // Programs derive further indices from these, such as an atom's place in its token.
  check_runs(job, "chain_tokens", "chain_index");
  if (check_runs(job, "atom_count", "atom_token") != job.tensors.at("first_atom").ints()) {
    throw BadInput("tensors first_atom and atom_count disagree");
  }
  read_layout(job);
}

std::string read_prepared_name(const std::filesystem::path& path) {
  return read_metadata(path).at("name");
}

Job read_prepared(const std::filesystem::path& path, const json& tables) {
  auto metadata = read_metadata(path);
  if (metadata["family"] != tables.at("family")) {
    throw BadInput("the job was prepared for " + metadata["family"].dump() +
                   ", but the bundle holds " + tables.at("family").dump());
  }
  try {
    Job job{metadata.at("name"), metadata, read_safetensors(path).tensors};
    check_tensors(job, tables.at("tensors"));
    return job;
  } catch (const std::exception& error) {
    throw BadInput(std::string("the prepared job is damaged: ") + error.what());
  }
}

}  // namespace foldline
