#include "results/outputs.h"

#include <stdexcept>

#include "core/shapes.h"

namespace foldline {

std::size_t check_outputs(const Layout& layout, const Tensors& outputs) {
  const auto ptm = outputs.find("ptm");
  const std::int64_t samples = ptm == outputs.end() ? 0 : element_count(ptm->second.shape);
  if (samples == 0) throw std::runtime_error("the program returned no ptm");
  const std::int64_t atoms = layout.atoms.size(), tokens = layout.tokens;
  const std::int64_t chains = layout.chains.size();
  const std::map<std::string, Shape> required = {{"coordinates", {samples, atoms, 3}},
                                                 {"plddt", {samples, atoms}},
                                                 {"pae", {samples, tokens, tokens}},
                                                 {"pde", {samples, tokens, tokens}},
                                                 {"ptm", {samples}},
                                                 {"iptm", {samples}},
                                                 {"chain_ptm", {samples, chains}},
                                                 {"chain_pair_iptm", {samples, chains, chains}}};
  for (const auto& [name, shape] : required) {
    const auto found = outputs.find(name);
    if (found == outputs.end() || found->second.shape != shape || found->second.values.index()) {
      throw std::runtime_error("the program returned no " + name + " of floats with shape " +
                               shape_text(shape));
    }
  }
  for (const auto& [name, output] : outputs) {
    if (output.shape.empty() || output.shape[0] != samples) {
      throw std::runtime_error("the first axis of output " + name + " is not the samples");
    }
    const auto* floats = std::get_if<std::vector<float>>(&output.values);
    const auto is_finite = [](float value) { return std::isfinite(value); };
    if (floats && !std::all_of(floats->begin(), floats->end(), is_finite)) {
      throw std::runtime_error("the model's output " + name + " is not finite");
    }
  }
  return samples;
}

Tensor sample_of(const Tensor& output, std::size_t sample) {
  const Shape shape(output.shape.begin() + 1, output.shape.end());
  const auto count = element_count(shape);
  return std::visit(
      [&](const auto& values) {
        const auto begin = values.begin() + sample * count;
        return Tensor{shape, std::decay_t<decltype(values)>(begin, begin + count)};
      },
      output.values);
}

std::vector<Point> sample_points(const Tensors& outputs, std::size_t sample) {
  const auto coordinates = sample_of(outputs.at("coordinates"), sample);
  const auto& values = coordinates.floats();
  std::vector<Point> points;
  for (std::size_t i = 0; i < values.size(); i += 3) {
    points.push_back({values[i], values[i + 1], values[i + 2]});
  }
  return points;
}

}  // namespace foldline
