#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

namespace foldline {

using Point = std::array<float, 3>;

inline float squared_distance(const Point& a, const Point& b) {
  const float x = a[0] - b[0], y = a[1] - b[1], z = a[2] - b[2];
  return x * x + y * y + z * z;
}

// Finds the points near a place. Only occupied cells are stored, so memory does not depend on how
// far the points are scattered. Points must be finite.
class CellList {
 public:
  CellList(const std::vector<Point>& points, float reach) : reach_(reach) {
    for (std::size_t i = 0; i < points.size(); ++i) cells_.emplace_back(cell_of(points[i]), i);
    std::sort(cells_.begin(), cells_.end());
  }

  // Calls `stop(index)` for every point within reach of `place`, and for some beyond it, until one
  // call returns true. Returns whether one did.
  template <typename Stop>
  bool any_near(const Point& place, Stop stop) const {
    const auto centre = cell_of(place);
    for (const int x : {0, -1, 1}) {
      for (const int y : {0, -1, 1}) {
        const auto row = centre + (x * kSide + y) * kSide;  // its three cells along z are adjacent
        auto entry = std::lower_bound(cells_.begin(), cells_.end(), Entry(row - 1, 0));
        for (; entry != cells_.end() && entry->first <= row + 1; ++entry) {
          if (stop(entry->second)) return true;
        }
      }
    }
    return false;
  }

 private:
  using Entry = std::pair<std::int64_t, std::size_t>;
  static constexpr std::int64_t kSide = 1 << 20;

  // Far points share the outermost cells, which keeps neighbours in adjacent ones.
  std::int64_t cell_of(const Point& point) const {
    std::int64_t cell = 0;
    for (const double value : point) {
      const double index = std::clamp(std::floor(value / reach_) + kSide / 2, 1.0, kSide - 2.0);
      cell = cell * kSide + static_cast<std::int64_t>(index);
    }
    return cell;
  }

  double reach_;
  std::vector<Entry> cells_;
};

}  // namespace foldline
