#pragma once

#include <string>
#include <vector>

#include "core/job.h"

namespace foldline {

// What each of a job's atoms is. Ranges of atoms are half open.
struct Layout {
  struct Atom {
    std::string name;
    int element;  // atomic number
    std::size_t chain;
    std::size_t residue;  // within its chain, from 0
  };
  struct Residue {
    std::string code;  // in the Chemical Component Dictionary
    std::size_t begin = 0, end = 0;
  };
  struct Chain {
    std::string id;
    std::int64_t msa_depth = 0;  // distinct rows, the query included
    std::vector<Residue> residues;

    std::size_t begin() const { return residues.front().begin; }
    std::size_t end() const { return residues.back().end; }
  };

  std::vector<Chain> chains;
  std::vector<Atom> atoms;
  std::size_t tokens = 0;
};

// From the metadata's chains and the tensors that every family has. Throws if they disagree.
Layout read_layout(const Job& job);

}  // namespace foldline
