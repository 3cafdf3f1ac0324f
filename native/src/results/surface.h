#pragma once

#include <vector>

#include "results/cell_list.h"

namespace foldline {

// Each atom's solvent-accessible area in Å², by Shrake and Rupley's method with `point_count`
// points on a golden spiral. `radii` include the probe's. As in biotite, atoms at exactly the same
// place do not cover each other.
std::vector<float> accessible_areas(const std::vector<Point>& centres,
                                    const std::vector<float>& radii, int point_count);

}  // namespace foldline
