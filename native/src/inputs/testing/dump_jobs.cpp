// For tests: writes each job that the reader yields to OUT/<name>.job, and prints a line of JSON
// for each job or error.
//
//   foldline-dump-jobs TABLES OUT INPUT... [--msa PATH...]
#include <algorithm>
#include <fstream>
#include <iostream>

#include "core/safetensors.h"
#include "inputs/read_jobs.h"

int main(int argc, char** argv) {
  using nlohmann::json;
  const std::vector<std::filesystem::path> args(argv + 1, argv + argc);
  if (args.size() < 3) return 2;
  const auto flag = std::find(args.begin(), args.end(), "--msa");
  foldline::JobReader reader(json::parse(std::ifstream(args[0])), {args.begin() + 2, flag},
                             {flag == args.end() ? flag : flag + 1, args.end()});
  while (const auto item = reader.next()) {
    json line;
    if (const auto* job = std::get_if<foldline::Job>(&*item)) {
      foldline::write_safetensors(args[1] / (job->name + ".job"), job->tensors,
                                  {{"foldline", job->metadata.dump()}});
      line = {{"name", job->name}};
    } else {
      const auto& error = std::get<foldline::InputError>(*item);
      line = {{"file", error.file},
              {"record", error.record},
              {"job", error.job.empty() ? json() : json(error.job)},
              {"message", error.message}};
    }
    std::cout << line.dump(-1, ' ', true, json::error_handler_t::replace) << '\n';
  }
}
