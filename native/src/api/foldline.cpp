#include "foldline.h"

#include "api/batch.h"

struct foldline_model : foldline::Model {
  using Model::Model;
};

namespace {

thread_local std::string last_error;

// Turns an exception into `failure`.
template <typename Result, typename Work>
Result guarded(Result failure, Work work) {
  try {
    return work();
  } catch (const std::exception& error) {
    last_error = error.what();
    return failure;
  }
}

void require(bool condition, const char* problem) {
  if (!condition) throw std::invalid_argument(problem);
}

std::vector<std::filesystem::path> to_paths(const char* const* texts, std::size_t count) {
  std::vector<std::filesystem::path> paths;
  for (std::size_t i = 0; i < count; ++i) {
    require(texts && texts[i], "a path is NULL");
    paths.emplace_back(texts[i]);
  }
  return paths;
}

void check(const foldline_options& options) {
  for (const int value : {options.samples, options.steps, options.recycles}) {
    require(value >= 0 || value == FOLDLINE_DEFAULT, "samples, steps or recycles is negative");
  }
  require(options.repeat >= 0, "repeat is negative");
  require(options.format == FOLDLINE_FORMAT_CIF || options.format == FOLDLINE_FORMAT_PDB,
          "the format is unknown");
  std::error_code missing;
  require(!options.replay || !options.trace ||
              !std::filesystem::equivalent(options.replay, options.trace, missing),
          "the trace would overwrite the replay: give them different folders");
}

}  // namespace

foldline_options foldline_default_options() {
  foldline_options options{};
  options.seed = 42;
  options.samples = options.steps = options.recycles = FOLDLINE_DEFAULT;
  options.format = FOLDLINE_FORMAT_CIF;
  return options;
}

foldline_model* foldline_load(const char* bundle, const char* cache) {
  return guarded<foldline_model*>(nullptr, [&] {
    require(bundle, "the bundle's path is NULL");
    return new foldline_model(bundle, cache ? cache : foldline::default_cache());
  });
}

void foldline_free(foldline_model* model) { delete model; }

const char* foldline_notice(const foldline_model* model) {
  return model ? model->provenance["notice"].get_ref<const std::string&>().c_str() : "";
}

int foldline_fold(foldline_model* model, const char* const* inputs, size_t input_count,
                  const char* out, const foldline_options* options) {
  return guarded(-1, [&] {
    require(model, "the model is NULL");
    require(out && *out, "no output folder was given");
    const auto chosen = options ? *options : foldline_default_options();
    check(chosen);
    return foldline::fold_batch(*model, to_paths(inputs, input_count),
                                to_paths(chosen.msas, chosen.msa_count), out, chosen);
  });
}

const char* foldline_last_error() { return last_error.c_str(); }

const char* foldline_version() { return FOLDLINE_VERSION; }
