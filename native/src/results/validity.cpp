#include "results/validity.h"

namespace foldline {
namespace {

constexpr float kLongestPeptideBond = 2.0f;  // Å; a real one is 1.33
constexpr float kClashDistance = 1.1f;  // Å; shorter than any bond between a protein's heavy atoms

// Such as "A:LYS48".
std::string label(const Layout& layout, std::size_t atom) {
  const auto& chain = layout.chains[layout.atoms[atom].chain];
  const auto residue = layout.atoms[atom].residue;
  return chain.id + ":" + chain.residues[residue].code + std::to_string(residue + 1);
}

// The residue's end if it has no such atom.
std::size_t find_atom(const Layout& layout, const Layout::Residue& residue, const char* name) {
  auto atom = residue.begin;
  while (atom < residue.end && layout.atoms[atom].name != name) ++atom;
  return atom;
}

std::string chain_breaks(const Layout& layout, const std::vector<Point>& points) {
  std::vector<std::size_t> breaks;
  for (const auto& chain : layout.chains) {
    for (std::size_t i = 1; i < chain.residues.size(); ++i) {
      const auto &before = chain.residues[i - 1], &after = chain.residues[i];
      const auto c = find_atom(layout, before, "C"), n = find_atom(layout, after, "N");
      if (c == before.end || n == after.end ||
          squared_distance(points[c], points[n]) > kLongestPeptideBond * kLongestPeptideBond) {
        breaks.push_back(before.begin);
      }
    }
  }
  if (breaks.empty()) return "";
  const auto more = breaks.size() - 1;
  return "chain break after " + label(layout, breaks[0]) +
         (more ? " and " + std::to_string(more) + " more" : "");
}

std::string first_clash(const Layout& layout, const std::vector<Point>& points) {
  const CellList cells(points, kClashDistance);
  for (std::size_t i = 0; i < points.size(); ++i) {
    std::size_t other = 0;
    const auto is_too_close = [&](std::size_t j) {
      other = j;
      return j != i && squared_distance(points[i], points[j]) < kClashDistance * kClashDistance;
    };
    if (cells.any_near(points[i], is_too_close)) {
      return "clash between " + label(layout, i) + " " + layout.atoms[i].name + " and " +
             label(layout, other) + " " + layout.atoms[other].name;
    }
  }
  return "";
}

}  // namespace

std::vector<std::string> find_faults(const Layout& layout, const std::vector<Point>& points) {
  std::vector<std::string> faults;
  for (const auto& fault : {chain_breaks(layout, points), first_clash(layout, points)}) {
    if (!fault.empty()) faults.push_back(fault);
  }
  return faults;
}

}  // namespace foldline
