#include "inputs/assemble.h"

#include <algorithm>
#include <array>
#include <map>
#include <unordered_set>

#include "core/parse_json.h"
#include "inputs/fasta.h"
#include "inputs/prepared.h"

namespace foldline {
namespace {

using nlohmann::json;
using Alignment = std::vector<MsaRow>;
using Floats = std::vector<float>;
using Ints = std::vector<std::int32_t>;

// Tensors that grow by a row at a time.
class Builder {
 public:
  void add_int(const std::string& name, std::size_t value) {
    add(name, Ints{static_cast<std::int32_t>(value)}, {0});
  }
  void add_float(const std::string& name, float value) { add(name, Floats{value}, {0}); }
  template <typename Values>
  void add_row(const std::string& name, const Values& row) {
    add(name, row, {0, static_cast<std::int64_t>(row.size())});
  }

  Tensors tensors;

 private:
  template <typename Values>
  void add(const std::string& name, const Values& row, const Shape& empty) {
    auto& tensor = tensors.try_emplace(name, Tensor{empty, Values()}).first->second;
    auto& values = std::get<Values>(tensor.values);
    values.insert(values.end(), row.begin(), row.end());
    ++tensor.shape[0];
  }
};

void add_chains(Builder& out, const std::vector<std::string>& sequences, const json& numbering) {
  std::vector<std::string> entities;
  for (const auto& sequence : sequences) {
    if (!std::count(entities.begin(), entities.end(), sequence)) entities.push_back(sequence);
  }
  if (numbering.at("sort_entities").get<bool>()) std::sort(entities.begin(), entities.end());

  std::size_t token = 0;
  for (std::size_t chain = 0; chain < sequences.size(); ++chain) {
    const auto& sequence = sequences[chain];
    const auto entity = std::find(entities.begin(), entities.end(), sequence) - entities.begin();
    const auto copy = std::count(sequences.begin(), sequences.begin() + chain, sequence);
    out.add_int("chain_tokens", sequence.size());
    for (std::size_t i = 0; i < sequence.size(); ++i) {
      out.add_int("chain_index", chain);
      out.add_int("entity_index", natural(numbering.at("first_entity")) + entity);
      out.add_int("copy_index", natural(numbering.at("first_copy")) + copy);
      out.add_int("residue_index", i + 1);
      out.add_int("token_index", token++);
    }
  }
}

void add_atom(Builder& out, const json& atom, std::size_t token) {
  auto name = atom.at("name").get<std::string>();
  name.resize(4, ' ');
  const auto position = atom.at("position").get<std::array<float, 3>>();
  out.add_int("atom_token", token);
  out.add_int("atom_residue", token);
  out.add_float("atom_mask", 1);
  out.add_int("atom_element", natural(atom.at("element")));
  out.add_float("atom_charge", atom.at("charge").get<float>());
  out.add_row("atom_name", Ints{name[0] - ' ', name[1] - ' ', name[2] - ' ', name[3] - ' '});
  out.add_row("atom_position", Floats(position.begin(), position.end()));
}

void add_residues(Builder& out, const json& chains, const json& residues) {
  std::size_t token = 0, first_atom = 0;
  for (const auto& chain : chains) {
    for (const auto& code : chain.at("residues")) {
      const auto& residue = residues.at(code.get<std::string>());
      const auto& atoms = residue.at("atoms");
      out.add_int("token_type", natural(residue.at("token_type")));
      out.add_float("token_mask", 1);
      out.add_float("has_frame", 1);
      out.add_int("first_atom", first_atom);
      out.add_int("atom_count", atoms.size());
      out.add_int("anchor_atom", first_atom + natural(residue.at("anchor")));
      for (const auto& atom : atoms) add_atom(out, atom, token);
      first_atom += atoms.size();
      ++token;
    }
  }
}

// By letters: insertions do not tell rows apart, but two rare letters of one type do.
// By residues: insertions do, but gaps don't.
Alignment deduplicate(Alignment rows, const json& rules) {
  const bool by_residues = rules.value("deduplicate_by", "") == "residues";
  std::unordered_set<std::string> seen;
  Alignment kept;
  for (auto& row : rows) {
    if (seen.insert(by_residues ? row.residues : row.letters).second) kept.push_back(std::move(row));
  }
  return kept;
}

// The token type of each letter that an alignment may hold.
std::array<std::int32_t, 128> letter_types(const json& tables, const json& polymer) {
  const auto type_of = [&](const json& code) {
    return tables.at("residues").at(code.get<std::string>()).at("token_type").get<std::int32_t>();
  };
  std::array<std::int32_t, 128> types;
  types.fill(type_of(polymer.at("unknown")));
  types['-'] = tables.at("msa").at("gap").get<std::int32_t>();
  for (const auto& [letter, code] : polymer.at("residues").items()) {
    types.at(letter.at(0)) = type_of(code);
  }
  return types;
}

void add_profile(Builder& out, const Alignment& rows, const std::array<std::int32_t, 128>& types,
                 std::size_t type_count) {
  const auto width = rows[0].letters.size();
  std::vector<std::vector<double>> counts(width, std::vector<double>(type_count));
  std::vector<double> deletions(width);
  for (const auto& row : rows) {
    for (std::size_t i = 0; i < width; ++i) {
      counts[i].at(types[row.letters[i]]) += 1;
      deletions[i] += row.deletions[i];
    }
  }
  for (std::size_t i = 0; i < width; ++i) {
    for (auto& count : counts[i]) count /= rows.size();
    out.add_row("profile", Floats(counts[i].begin(), counts[i].end()));
    out.add_float("deletion_mean", static_cast<float>(deletions[i] / rows.size()));
  }
}

// A chain's part of the job's rows: `lead` repeats of the query, then cut or padded to `depth`.
Alignment as_in_job(Alignment rows, std::size_t lead, std::size_t depth) {
  const auto query = rows.front();
  auto gaps = query;
  gaps.letters.assign(query.letters.size(), '-');
  rows.insert(rows.begin(), lead, query);
  rows.resize(depth, gaps);
  return rows;
}

// Chains lie side by side, unpaired, and the shallower ones end in gaps.
void add_msa(Builder& out, const std::vector<const Alignment*>& alignments, const json& rules,
             const std::array<std::int32_t, 128>& types) {
  const std::size_t lead = rules.at("repeat_query").get<bool>();
  std::size_t depth = 0;
  for (const auto* rows : alignments) depth = std::max(depth, lead + rows->size());
  depth = std::min<std::size_t>(depth, natural(rules.at("max_rows")));

  // The profile covers the job's rows, or the chain's own: no repeated query, padding or cut.
  const auto type_count = natural(rules.at("types"), 1 << 16);
  for (const auto* rows : alignments) {
    if (rules.value("profile_of", "") == "job") {
      add_profile(out, as_in_job(*rows, lead, depth), types, type_count);
    } else {
      add_profile(out, *rows, types, type_count);
    }
  }

  for (std::size_t level = 0; level < depth; ++level) {
    const auto index = level < lead ? 0 : level - lead;
    Ints msa, deletions;
    for (const auto* rows : alignments) {
      const auto end = msa.size() + rows->front().letters.size();
      if (index < rows->size()) {
        const auto& row = (*rows)[index];
        for (const char letter : row.letters) msa.push_back(types[letter]);
        deletions.insert(deletions.end(), row.deletions.begin(), row.deletions.end());
      }
      msa.resize(end, types['-']);
      deletions.resize(end);
    }
    out.add_row("msa", msa);
    out.add_row("msa_deletions", deletions);
  }
}

}  // namespace

Job assemble(const json& tables, const std::string& name, const std::vector<std::string>& sequences,
             const MsaLibrary& library) {
  const auto& polymer = tables.at("polymers").at("protein");
  const auto& rules = tables.at("msa");
  std::map<std::string, Alignment> by_sequence;
  std::vector<const Alignment*> alignments;
  auto chains = json::array();
  for (const auto& sequence : sequences) {
    const auto id = chain_id(chains.size());
    auto& rows = by_sequence[sequence];
    if (rows.empty()) {
      rows = library.read(sequence, "chain " + id + " of " + name, natural(rules.at("file_rows")));
      if (rules.at("deduplicate").get<bool>()) rows = deduplicate(std::move(rows), rules);
    }
    alignments.push_back(&rows);
    auto codes = json::array();
    for (const char letter : sequence) {
      codes.push_back(polymer.at("residues").at(std::string(1, letter)));
    }
    chains.push_back({{"id", id},
                      {"type", "protein"},
                      {"sequence", sequence},
                      {"residues", std::move(codes)},
                      {"msa_depth", rows.size()}});
  }

  Builder out;
  add_chains(out, sequences, tables.at("numbering"));
  add_residues(out, chains, tables.at("residues"));
  add_msa(out, alignments, rules, letter_types(tables, polymer));
  json metadata = {{"format", kPreparedFormat},
                   {"family", tables.at("family")},
                   {"name", name},
                   {"chains", std::move(chains)}};
  return {name, std::move(metadata), std::move(out.tensors)};
}

}  // namespace foldline
