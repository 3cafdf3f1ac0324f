// foldline-run: the runtime's command line. It uses nothing but the C API.
#include <foldline.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <climits>
#include <cstdio>
#include <memory>
#include <string>
#include <vector>

namespace {

constexpr int kJobFailed = 1;
constexpr int kRefused = 2;

// CLI11 alone would read 010 as octal, and wrap or clamp a seed that is out of range.
CLI::Validator whole_number(std::uint64_t least, std::uint64_t most) {
  const auto check = [=](std::string& text) -> std::string {
    std::uint64_t value = 0;
    const char* end = text.data() + text.size();
    const auto [stop, error] = std::from_chars(text.data(), end, value);
    if (stop != end || error != std::errc() || value < least || value > most) {
      return "'" + text + "' is not a whole number from " + std::to_string(least) + " to " +
             std::to_string(most);
    }
    text = std::to_string(value);
    return "";
  };
  return {check, ""};
}

std::vector<const char*> c_strings(const std::vector<std::string>& texts) {
  std::vector<const char*> pointers;
  for (const auto& text : texts) pointers.push_back(text.c_str());
  return pointers;
}

void print_job(const char* job, const char* error, double seconds, void*) {
  if (error) {
    std::fprintf(stderr, "failed %s%s%s\n", job, *job ? ": " : "", error);
  } else {
    std::fprintf(stderr, "folded %s in %.2f s\n", job, seconds);
  }
}

int refuse() {
  std::fprintf(stderr, "foldline-run: %s\n", foldline_last_error());
  return kRefused;
}

}  // namespace

int main(int argc, char** argv) {
  std::string bundle, out, format = "cif", replay, trace, cache;
  std::vector<std::string> inputs, msas;
  foldline_options options = foldline_default_options();
  const auto count = whole_number(0, INT_MAX), positive = whole_number(1, INT_MAX);

  CLI::App app("Folds FASTA files and prepared jobs with a Foldline bundle.", "foldline-run");
  app.footer("Exit status: 0, 1 if any job failed, 2 for bad usage or a refused bundle.");
  app.set_version_flag("--version", foldline_version());
  app.add_option("--bundle", bundle, "The model's bundle")->required();
  app.add_option("--input", inputs, "FASTA files, prepared jobs or folders of them")->required();
  app.add_option("--out", out, "Folder for structures and predictions.jsonl")->required();
  app.add_option("--msa", msas, "A3M files or folders of them, matched by query sequence");
  app.add_option("--seed", options.seed, "Seed of the random draws (42)")
      ->transform(whole_number(0, INT64_MAX));
  app.add_option("--samples", options.samples, "Structures for each job")->transform(positive);
  app.add_option("--steps", options.steps, "Diffusion steps")->transform(positive);
  app.add_option("--recycles", options.recycles, "Trunk passes after the first")->transform(count);
  app.add_option("--format", format, "Of structures (cif)")->check(CLI::IsMember({"cif", "pdb"}));
  app.add_option("--replay", replay, "Folder of <job>.safetensors to replay");
  app.add_option("--trace", trace, "Folder to write <job>.safetensors in");
  app.add_option("--repeat", options.repeat, "Run each job this often, and write timings.jsonl")
      ->transform(positive);
  const auto* cache_given = app.add_option("--cache", cache, "Folder for compiled GPU kernels");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : kRefused;
  }

  const std::unique_ptr<foldline_model, decltype(&foldline_free)> model(
      foldline_load(bundle.c_str(), *cache_given ? cache.c_str() : nullptr), foldline_free);
  if (!model) return refuse();
  if (const char* notice = foldline_notice(model.get()); *notice) {
    std::fprintf(stderr, "%s\n", notice);
  }

  const auto input_paths = c_strings(inputs), msa_paths = c_strings(msas);
  options.format = format == "pdb" ? FOLDLINE_FORMAT_PDB : FOLDLINE_FORMAT_CIF;
  options.msas = msa_paths.data();
  options.msa_count = msa_paths.size();
  options.replay = replay.empty() ? nullptr : replay.c_str();
  options.trace = trace.empty() ? nullptr : trace.c_str();
  options.on_job = print_job;
  const int failed =
      foldline_fold(model.get(), input_paths.data(), input_paths.size(), out.c_str(), &options);
  if (failed < 0) return refuse();
  return failed > 0 ? kJobFailed : 0;
}
