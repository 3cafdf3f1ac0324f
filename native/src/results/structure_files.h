#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <vector>

#include "inputs/layout.h"
#include "results/cell_list.h"

namespace foldline {

// One sample, ready to be written.
struct Prediction {
  const Layout& layout;
  std::string name;
  std::vector<Point> points;
  std::vector<float> plddt;  // of each atom
  nlohmann::json provenance;
};

std::string to_modelcif(const Prediction& prediction);

// Throws std::runtime_error if the format's columns cannot hold the structure.
std::string to_pdb(const Prediction& prediction);

}  // namespace foldline
