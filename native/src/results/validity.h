#pragma once

#include <string>
#include <vector>

#include "inputs/layout.h"
#include "results/cell_list.h"

namespace foldline {

// Why a structure with finite coordinates is not valid: its chain breaks and its first clash. Empty
// if it is valid. The checks are the same for every family.
std::vector<std::string> find_faults(const Layout& layout, const std::vector<Point>& points);

}  // namespace foldline
