#include "results/structure_files.h"

#include <gemmi/model.hpp>
#include <gemmi/sprintf.hpp>
#include <gemmi/to_cif.hpp>
#include <gemmi/to_mmcif.hpp>
#include <gemmi/to_pdb.hpp>
#include <numeric>
#include <set>
#include <sstream>

namespace foldline {
namespace {

using gemmi::cif::Block;
using gemmi::cif::quote;

// A value on one line, so that it cannot end a text field or a record.
std::string text_of(const nlohmann::json& value) {
  auto text = value.is_string() ? value.get<std::string>() : value.dump();
  std::replace_if(text.begin(), text.end(), [](unsigned char c) { return c < ' '; }, ' ');
  return text;
}

std::string title(const Prediction& prediction) {
  const auto& provenance = prediction.provenance;
  return prediction.name + ", from " + text_of(provenance.at("model")) + " with " +
         text_of(provenance.at("weights")) + " weights";
}

std::string mean_plddt(const Prediction& prediction, std::size_t begin, std::size_t end) {
  const auto first = prediction.plddt.begin();
  return gemmi::to_str_prec<2>(std::accumulate(first + begin, first + end, 0.0) / (end - begin));
}

gemmi::Entity& entity_for(gemmi::Structure& structure, const Layout::Chain& chain) {
  std::vector<std::string> sequence;
  for (const auto& residue : chain.residues) sequence.push_back(residue.code);
  for (auto& entity : structure.entities) {
    if (entity.full_sequence == sequence) return entity;
  }
  auto& entity = structure.entities.emplace_back(std::to_string(structure.entities.size() + 1));
  entity.entity_type = gemmi::EntityType::Polymer;
  entity.polymer_type = gemmi::PolymerType::PeptideL;
  entity.full_sequence = std::move(sequence);
  entity.reflects_microhetero = true;
  return entity;
}

gemmi::Atom make_atom(const Prediction& prediction, std::size_t index) {
  const auto rounded = [](double value, double scale) { return std::round(value * scale) / scale; };
  const auto& [x, y, z] = prediction.points[index];
  gemmi::Atom atom;
  atom.name = prediction.layout.atoms[index].name;
  atom.element = gemmi::Element(prediction.layout.atoms[index].element);
  atom.pos = {rounded(x, 1000), rounded(y, 1000), rounded(z, 1000)};
  atom.b_iso = static_cast<float>(rounded(prediction.plddt[index], 100));
  return atom;
}

gemmi::Structure make_structure(const Prediction& prediction) {
  gemmi::Structure structure;
  structure.name = prediction.name;
  structure.info["_struct.title"] = title(prediction);
  auto& model = structure.models.emplace_back(1);
  for (const auto& source : prediction.layout.chains) {
    auto& entity = entity_for(structure, source);
    entity.subchains.push_back(source.id);
    auto& chain = model.chains.emplace_back(source.id);
    for (const auto& [code, begin, end] : source.residues) {
      auto& residue = chain.residues.emplace_back();
      const int number = static_cast<int>(chain.residues.size());
      residue.name = code;
      residue.seqid = {number, ' '};
      residue.label_seq = number;
      residue.subchain = source.id;
      residue.entity_id = entity.name;
      residue.entity_type = gemmi::EntityType::Polymer;
      residue.het_flag = 'A';
      for (auto i = begin; i < end; ++i) residue.atoms.push_back(make_atom(prediction, i));
    }
  }
  return structure;
}

// A category with one row of plain text.
void add_row(Block& block, const std::string& category,
             const std::vector<std::pair<std::string, std::string>>& items) {
  for (const auto& [key, value] : items) block.set_pair(category + key, quote(value));
}

void add_provenance(Block& block, const Prediction& prediction) {
  const auto& provenance = prediction.provenance;
  add_row(block, "_software.",
          {{"pdbx_ordinal", "1"},
           {"name", "Foldline"},
           {"version", text_of(provenance.at("version"))},
           {"type", "program"},
           {"classification", "model building"}});
  add_row(
      block, "_ma_software_group.",
      {{"ordinal_id", "1"}, {"group_id", "1"}, {"software_id", "1"}, {"parameter_group_id", "1"}});
  auto& parameters = block.init_mmcif_loop(
      "_ma_software_parameter.", {"parameter_id", "group_id", "data_type", "name", "value"});
  for (const auto& [key, value] : provenance.items()) {
    if (text_of(value).empty()) continue;
    parameters.add_row({std::to_string(parameters.length() + 1), "1",
                        value.is_number_integer() ? "integer" : "string", quote(key),
                        quote(text_of(value))});
  }
  add_row(block, "_ma_protocol_step.",
          {{"ordinal_id", "1"},
           {"protocol_id", "1"},
           {"step_id", "1"},
           {"method_type", "modeling"},
           {"software_group_id", "1"}});
}

// ModelCIF counts the model (1) and each target sequence (from 2) as data.
void add_model_and_targets(Block& block, const gemmi::Structure& structure) {
  auto& data = block.init_mmcif_loop("_ma_data.", {"id", "name", "content_type"});
  data.add_row({"1", "Model", quote("model coordinates")});
  for (const auto& entity : structure.entities) {
    data.add_row({std::to_string(data.length() + 1), quote("Entity " + entity.name), "target"});
  }
  auto& targets = block.init_mmcif_loop("_ma_target_entity.", {"entity_id", "data_id", "origin"});
  for (const auto& entity : structure.entities) {
    targets.add_row({entity.name, std::to_string(targets.length() + 2), "?"});
  }
  auto& instances = block.init_mmcif_loop("_ma_target_entity_instance.", {"asym_id", "entity_id"});
  for (const auto& chain : structure.models[0].chains) {
    instances.add_row({chain.name, chain.residues[0].entity_id});
  }
  add_row(block, "_ma_model_list.",
          {{"ordinal_id", "1"},
           {"model_id", "1"},
           {"model_group_id", "1"},
           {"model_name", structure.name},
           {"model_group_name", "Foldline"},
           {"data_id", "1"},
           {"model_type", "Ab initio model"}});
}

void add_residues(Block& block, const gemmi::Structure& structure) {
  std::set<std::string> codes;
  auto& scheme = block.init_mmcif_loop("_pdbx_poly_seq_scheme.",
                                       {"asym_id", "entity_id", "seq_id", "mon_id", "pdb_seq_num",
                                        "auth_seq_num", "pdb_strand_id", "pdb_ins_code", "hetero"});
  for (const auto& chain : structure.models[0].chains) {
    for (const auto& residue : chain.residues) {
      const auto number = residue.label_seq.str();
      scheme.add_row({chain.name, residue.entity_id, number, residue.name, number, number,
                      chain.name, ".", "n"});
      codes.insert(residue.name);
    }
  }
  auto& components = block.init_mmcif_loop("_chem_comp.", {"id", "type"});
  for (const auto& code : codes) {
    components.add_row({code, quote(code == "GLY" ? "peptide linking" : "L-peptide linking")});
  }
}

void add_plddt(Block& block, const Prediction& prediction) {
  auto& metrics =
      block.init_mmcif_loop("_ma_qa_metric.", {"id", "name", "type", "mode", "software_group_id"});
  metrics.add_row({"1", "pLDDT", "pLDDT", "global", "1"});
  metrics.add_row({"2", "pLDDT", "pLDDT", "local", "1"});
  add_row(block, "_ma_qa_metric_global.",
          {{"ordinal_id", "1"},
           {"model_id", "1"},
           {"metric_id", "1"},
           {"metric_value", mean_plddt(prediction, 0, prediction.plddt.size())}});
  auto& local = block.init_mmcif_loop("_ma_qa_metric_local.",
                                      {"ordinal_id", "model_id", "label_asym_id", "label_seq_id",
                                       "label_comp_id", "metric_id", "metric_value"});
  for (const auto& chain : prediction.layout.chains) {
    int number = 0;
    for (const auto& [code, begin, end] : chain.residues) {
      local.add_row({std::to_string(local.length() + 1), "1", chain.id, std::to_string(++number),
                     code, "2", mean_plddt(prediction, begin, end)});
    }
  }
}

void check_pdb_limits(const gemmi::Model& model) {
  const auto require = [](bool fits, const std::string& what) {
    if (!fits) throw std::runtime_error("the PDB format cannot hold " + what + "; write mmCIF");
  };
  std::size_t serials = model.chains.size();  // each TER record takes one
  for (const auto& chain : model.chains) {
    require(chain.name.size() == 1, "the chain id " + chain.name);
    require(chain.residues.size() <= 9999, "more than 9,999 residues in a chain");
    for (const auto& residue : chain.residues) {
      require(residue.name.size() <= 3, "the residue name " + residue.name);
      serials += residue.atoms.size();
      for (const auto& atom : residue.atoms) {
        const auto [least, most] = std::minmax({atom.pos.x, atom.pos.y, atom.pos.z});
        require(least > -1000 && most < 10000, "coordinates outside -999.999 to 9999.999");
      }
    }
  }
  require(serials <= 99999, "more than 99,999 atoms");
}

// REMARK 220 describes a theoretical model. Lines break at a space where there is one.
void add_remark(gemmi::Structure& structure, std::string text) {
  constexpr std::size_t kWidth = 69;
  while (!text.empty()) {
    const auto space = text.size() > kWidth ? text.rfind(' ', kWidth) : std::string::npos;
    const bool at_space = space != std::string::npos;
    auto line = "REMARK 220 " + text.substr(0, at_space ? space : kWidth);
    line.resize(80, ' ');
    structure.raw_remarks.push_back(std::move(line));
    text.erase(0, at_space ? space + 1 : kWidth);
  }
}

}  // namespace

std::string to_modelcif(const Prediction& prediction) {
  const auto structure = make_structure(prediction);
  gemmi::MmcifOutputGroups header(false), body(false);
  header.block_name = header.entry = header.title_keywords = true;
  header.entity = header.entity_poly = header.entity_poly_seq = header.struct_asym = true;
  body.atom_type = body.atoms = body.group_pdb = body.auth_all = true;

  auto block = gemmi::make_mmcif_block(structure, header);
  {
    gemmi::cif::ItemSpan items(block.items, "_struct.");
    items.set_pair("_struct.pdbx_structure_determination_methodology", "computational");
    const auto notice = text_of(prediction.provenance.at("notice"));
    if (!notice.empty()) items.set_pair("_struct.pdbx_model_details", quote(notice));
  }
  add_row(block, "_audit_conform.", {{"dict_name", "mmcif_ma.dic"}, {"dict_version", "1.4.5"}});
  add_provenance(block, prediction);
  add_residues(block, structure);
  add_model_and_targets(block, structure);
  add_plddt(block, prediction);
  gemmi::update_mmcif_block(structure, block, body);

  gemmi::cif::WriteOptions options;
  options.misuse_hash = true;  // Line-based readers expect the archive's `#` between categories.
  std::ostringstream text;
  gemmi::cif::write_cif_block_to_stream(text, block, options);
  return text.str();
}

std::string to_pdb(const Prediction& prediction) {
  auto structure = make_structure(prediction);
  check_pdb_limits(structure.models[0]);
  structure.info["_exptl.method"] = "THEORETICAL MODEL";
  add_remark(structure, "Made by Foldline. The B factor is pLDDT, from 0 to 100.");
  add_remark(structure, text_of(prediction.provenance.at("notice")));
  for (const auto& [key, value] : prediction.provenance.items()) {
    if (key != "notice") add_remark(structure, key + ": " + text_of(value));
  }
  return gemmi::make_pdb_string(structure);
}

}  // namespace foldline
