#include "results/surface.h"

namespace foldline {
namespace {

// More neighbours than any atom of a real protein has. In a collapsed structure, one batch of them
// nearly always buries the atom, and the rest are never visited.
constexpr std::size_t kBatch = 128;
// Neighbours tested at once, in a loop that compilers turn into vector instructions.
constexpr std::size_t kLanes = 8;

// The part of a unit sphere that a neighbour covers: the points whose product with `axis` is over
// `cosine`.
struct Cap {
  float cosine;
  Point axis;
};

std::vector<Point> golden_spiral(int count) {
  std::vector<Point> points;
  for (int i = 0; i < count; ++i) {
    const double angle = (3 - std::sqrt(5.0)) * M_PI * i;
    const double z = 1 - (2.0 * i + 1) / count;
    const double radius = std::sqrt(1 - z * z);
    points.push_back({static_cast<float>(radius * std::cos(angle)),
                      static_cast<float>(radius * std::sin(angle)), static_cast<float>(z)});
  }
  return points;
}

// Removes the covered points and empties `caps`. Wide caps go first, so later ones test few points.
void cover(std::vector<Point>& exposed, std::vector<Cap>& caps) {
  std::sort(caps.begin(), caps.end(),
            [](const Cap& a, const Cap& b) { return a.cosine < b.cosine; });
  for (std::size_t first = 0; first < caps.size(); first += kLanes) {
    float x[kLanes], y[kLanes], z[kLanes], cosine[kLanes];
    for (std::size_t lane = 0; lane < kLanes; ++lane) {
      const auto& cap = caps[std::min(first + lane, caps.size() - 1)];
      x[lane] = cap.axis[0], y[lane] = cap.axis[1], z[lane] = cap.axis[2];
      cosine[lane] = cap.cosine;
    }
    std::size_t kept = 0;
    for (const auto& point : exposed) {
      int covered = 0;
      for (std::size_t lane = 0; lane < kLanes; ++lane) {
        covered += point[0] * x[lane] + point[1] * y[lane] + point[2] * z[lane] > cosine[lane];
      }
      exposed[kept] = point;
      kept += covered == 0;
    }
    exposed.resize(kept);
  }
  caps.clear();
}

}  // namespace

std::vector<float> accessible_areas(const std::vector<Point>& centres,
                                    const std::vector<float>& radii, int point_count) {
  const auto sphere = golden_spiral(point_count);
  const CellList cells(centres, 2 * *std::max_element(radii.begin(), radii.end()));
  std::vector<float> areas;
  std::vector<Point> exposed;
  std::vector<Cap> caps;
  for (std::size_t i = 0; i < centres.size(); ++i) {
    const auto& here = centres[i];
    const float radius = radii[i];
    exposed = sphere;
    cells.any_near(here, [&](std::size_t j) {
      const auto& there = centres[j];
      const float squared = squared_distance(here, there);
      if (squared == 0 || squared >= (radius + radii[j]) * (radius + radii[j])) return false;
      const float distance = std::sqrt(squared);
      caps.push_back(
          {((radius - radii[j]) * (radius + radii[j]) + squared) / (2 * radius * distance),
           {(there[0] - here[0]) / distance, (there[1] - here[1]) / distance,
            (there[2] - here[2]) / distance}});
      if (caps.size() == kBatch) cover(exposed, caps);
      return exposed.empty();
    });
    cover(exposed, caps);
    areas.push_back(static_cast<float>(4 * M_PI * radius * radius * exposed.size() / point_count));
  }
  return areas;
}

}  // namespace foldline
