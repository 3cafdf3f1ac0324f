#include "inputs/layout.h"

#include <algorithm>
#include <set>

#include "core/parse_json.h"
#include "inputs/records.h"

namespace foldline {
namespace {

// Ids and codes go into structure files as they are.
std::string identifier(const nlohmann::json& value) {
  const auto text = value.get<std::string>();
  if (text.empty() || !std::all_of(text.begin(), text.end(), is_alphanumeric)) {
    throw BadInput("chain ids and residue codes must be letters and digits, not " + value.dump());
  }
  return text;
}

std::vector<Layout::Chain> read_chains(const nlohmann::json& entries) {
  std::vector<Layout::Chain> chains;
  std::set<std::string> ids;
  for (const auto& entry : entries) {
    auto& chain = chains.emplace_back();
    chain.id = identifier(entry.at("id"));
    chain.msa_depth = natural(entry.at("msa_depth"));
    for (const auto& code : entry.at("residues")) chain.residues.push_back({identifier(code)});
    if (!ids.insert(chain.id).second) throw BadInput("two chains have the id " + chain.id);
    if (entry.at("type") != "protein") throw BadInput("chain " + chain.id + " is not a protein");
    if (chain.residues.empty()) throw BadInput("chain " + chain.id + " is empty");
  }
  return chains;
}

std::string atom_name(const std::vector<std::int32_t>& codes, std::size_t atom) {
  std::string name;
  for (std::size_t i = 0; i < 4; ++i) name += static_cast<char>(codes.at(4 * atom + i) + ' ');
  name = std::string(trim(name));
  if (name.empty()) throw BadInput("atom " + std::to_string(atom) + " has no name");
  return name;
}

}  // namespace

Layout read_layout(const Job& job) {
  const auto& atom_token = job.tensors.at("atom_token").ints();
  const auto& names = job.tensors.at("atom_name").ints();
  const auto& elements = job.tensors.at("atom_element").ints();
  const auto& chain_index = job.tensors.at("chain_index").ints();
  const auto& residue_index = job.tensors.at("residue_index").ints();

  Layout layout{read_chains(job.metadata.at("chains")), {}, chain_index.size()};
  const BadInput mismatch("the atoms do not follow the chains and residues in the metadata");
  std::size_t atom = 0;
  for (std::size_t c = 0; c < layout.chains.size(); ++c) {
    auto& residues = layout.chains[c].residues;
    for (std::size_t r = 0; r < residues.size(); ++r) {
      residues[r].begin = atom;
      while (atom < atom_token.size() &&
             static_cast<std::size_t>(chain_index.at(atom_token[atom])) == c &&
             static_cast<std::size_t>(residue_index.at(atom_token[atom])) == r + 1) {
        layout.atoms.push_back({atom_name(names, atom), elements.at(atom), c, r});
        ++atom;
      }
      residues[r].end = atom;
      if (residues[r].begin == atom) throw mismatch;
    }
  }
  if (atom == 0 || atom != atom_token.size()) throw mismatch;
  return layout;
}

}  // namespace foldline
