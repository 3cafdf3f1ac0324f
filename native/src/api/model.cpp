#include "api/model.h"

#include "core/parse_json.h"
#include "core/process.h"

namespace foldline {
namespace {

nlohmann::json describe_origin(const Bundle& bundle, const Backend& backend) {
  const auto& manifest = bundle.manifest();
  const auto& weights = manifest.at("weights");
  return {{"model", manifest.at("family").get<std::string>()},
          {"weights", weights.at("set").get<std::string>()},
          {"weights_sha256", weights.at("sha256")},
          {"notice", weights.at("notice").get<std::string>()},
          {"precision", manifest.at("precision")},
          {"backend", manifest.at("target").at("backend")},
          {"device", backend.device()},
          {"bundle", bundle.digest()},
          {"version", FOLDLINE_VERSION}};
}

}  // namespace

Model::Model(const std::filesystem::path& path, const std::filesystem::path& cache) try
    : bundle(path),
      program(parse_program(bundle.section("program.json"))),
      tables(parse_json(bundle.section("tables.json"))),
      backend(open_backend(bundle, program, cache)),
      executor(program, *backend, bundle.section("weights").size()),
      provenance(describe_origin(bundle, *backend)) {
} catch (const nlohmann::json::exception& error) {
  throw std::runtime_error(path.string() + " has an invalid manifest or tables: " + error.what());
}

std::filesystem::path default_cache() {
  const std::filesystem::path cache = environment("XDG_CACHE_HOME"), home = environment("HOME");
  if (cache.is_absolute()) return cache / "foldline";
  if (home.is_absolute()) return home / ".cache" / "foldline";
  return {};
}

}  // namespace foldline
