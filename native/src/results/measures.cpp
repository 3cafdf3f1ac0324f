#include "results/measures.h"

#include <numeric>
#include <stdexcept>

#include "core/parse_json.h"
#include "results/outputs.h"
#include "results/surface.h"

namespace foldline {
namespace {

using nlohmann::json;

// Each residue's accessible share of its largest area, with the chain taken alone.
std::vector<double> relative_areas(const json& settings, const Layout& layout,
                                   const Layout::Chain& chain, const std::vector<Point>& points) {
  const auto probe = settings.at("probe_radius").get<float>();
  const auto default_radius = settings.at("default_radius").get<float>();
  std::vector<float> radii;
  for (const auto& residue : chain.residues) {
    const auto known = settings.at("radii").value(residue.code, json::object());
    for (auto atom = residue.begin; atom < residue.end; ++atom) {
      radii.push_back(known.value(layout.atoms[atom].name, default_radius) + probe);
    }
  }
  const auto areas =
      accessible_areas({points.begin() + chain.begin(), points.begin() + chain.end()}, radii,
                       static_cast<int>(natural(settings.at("sphere_points"), 1 << 20)));

  const auto default_area = settings.at("default_max_area").get<double>();
  std::vector<double> shares;
  for (const auto& residue : chain.residues) {
    const auto first = areas.begin() + (residue.begin - chain.begin());
    const auto area = std::accumulate(first, first + (residue.end - residue.begin), 0.0);
    shares.push_back(
        std::min(area / settings.at("max_areas").value(residue.code, default_area), 1.0));
  }
  return shares;
}

// Mirrors an index at both ends, as often as needed, without repeating the end itself.
std::int64_t reflect(std::int64_t index, std::int64_t size) {
  if (size == 1) return 0;
  const auto period = 2 * (size - 1);
  index = std::abs(index) % period;
  return index < size ? index : period - index;
}

// The share of residues whose relative area, averaged over a window, is above a threshold.
float disorder(const json& settings, const Layout& layout, const std::vector<Point>& points) {
  const auto half = natural(settings.at("window"), 1 << 20) / 2;
  const auto threshold = settings.at("threshold").get<double>();
  double exposed = 0, residues = 0;
  for (const auto& chain : layout.chains) {
    const auto shares = relative_areas(settings, layout, chain, points);
    const std::int64_t size = shares.size();
    for (std::int64_t i = 0; i < size; ++i) {
      double sum = 0;
      for (auto j = i - half; j <= i + half; ++j) sum += shares[reflect(j, size)];
      exposed += sum / (2 * half + 1) > threshold;
    }
    residues += size;
  }
  return static_cast<float>(exposed / residues);
}

// 1 if two chains have too many pairs of close atoms, outright or for the smaller one's size.
float has_clash(const json& settings, const Layout& layout, const std::vector<Point>& points) {
  const auto distance = settings.at("distance").get<float>();
  const auto max_pairs = settings.at("max_pairs").get<double>();
  const auto max_fraction = settings.at("max_fraction").get<double>();
  const auto size = [&](std::size_t c) {
    return layout.chains[c].end() - layout.chains[c].begin();
  };
  const CellList cells(points, distance);
  for (std::size_t chain = 0; chain + 1 < layout.chains.size(); ++chain) {
    std::map<std::size_t, int> pairs;
    for (auto i = layout.chains[chain].begin(); i < layout.chains[chain].end(); ++i) {
      const auto is_too_many = [&](std::size_t j) {
        const auto other = layout.atoms[j].chain;
        return other > chain && squared_distance(points[i], points[j]) < distance * distance &&
               ++pairs[other] >
                   std::min(max_pairs, max_fraction * std::min(size(chain), size(other)));
      };
      if (cells.any_near(points[i], is_too_many)) return 1;
    }
  }
  return 0;
}

std::vector<float> ranking_scores(const json& weights, const Tensors& outputs,
                                  std::size_t samples) {
  std::vector<double> scores(samples);
  for (const auto& [name, weight] : weights.items()) {
    const auto found = outputs.find(name);
    if (found == outputs.end()) throw std::runtime_error("ranking needs the output " + name);
    for (std::size_t sample = 0; sample < samples; ++sample) {
      const auto part = sample_of(found->second, sample);
      const auto& values = part.floats();
      const auto mean = std::accumulate(values.begin(), values.end(), 0.0) / values.size();
      scores[sample] += weight.get<double>() * mean;
    }
  }
  return {scores.begin(), scores.end()};
}

}  // namespace

void add_measures(const json& tables, const Job& job, Tensors& outputs) {
  static const std::map<std::string, decltype(&disorder)> measures = {{"disorder", disorder},
                                                                      {"has_clash", has_clash}};
  const auto layout = read_layout(job);
  const auto samples = check_outputs(layout, outputs);
  const Shape shape = {static_cast<std::int64_t>(samples)};
  for (const auto& [name, settings] : tables.at("measures").items()) {
    if (!measures.count(name)) throw std::runtime_error("this version has no measure " + name);
    std::vector<float> values;
    for (std::size_t sample = 0; sample < samples; ++sample) {
      values.push_back(measures.at(name)(settings, layout, sample_points(outputs, sample)));
    }
    outputs[name] = {shape, std::move(values)};
  }
  outputs["ranking_score"] = {shape, ranking_scores(tables.at("ranking"), outputs, samples)};
}

}  // namespace foldline
