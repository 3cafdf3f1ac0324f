#include <doctest/doctest.h>

#include <cstdlib>

#include "backends/cache_file.h"
#include "bundle/target.h"
#include "core/files.h"
#include "core/safetensors.h"

namespace foldline::testing {
namespace {

using doctest::Contains;

struct Scratch {
  Scratch() { REQUIRE(mkdtemp(folder.data())); }
  ~Scratch() { std::filesystem::remove_all(folder); }

  std::filesystem::path file() const { return folder + "/file"; }
  std::string read() const { return std::string(MappedFile(file()).bytes()); }

  std::string folder = std::filesystem::temp_directory_path() / "foldline-XXXXXX";
};

TEST_CASE_FIXTURE(Scratch, "safetensors round trip, and every truncation is refused") {
  write_safetensors(file(), {{"a", {{2, 1}, std::vector{1.5f, -2.f}}}, {"b", {{}, std::vector{7}}}},
                    {{"key", "value"}});
  const auto found = read_safetensors(file());
  CHECK(found.metadata.at("key") == "value");
  CHECK(found.tensors.at("a").shape == Shape{2, 1});
  CHECK(found.tensors.at("a").floats() == std::vector{1.5f, -2.f});
  CHECK(found.tensors.at("b").ints() == std::vector{7});

  const auto bytes = read();
  for (std::size_t length = 0; length < bytes.size(); ++length) {
    write_atomically(file(), bytes.substr(0, length));
    CHECK_THROWS_WITH(read_safetensors(file()), Contains("truncated"));
  }
}

TEST_CASE_FIXTURE(Scratch, "a tensor whose header does not fit its bytes is refused") {
  const auto read_tensor = [&](const std::string& fields) {
    const auto header = R"({"a": {"data_offsets": [0, 8], )" + fields + "}}";
    auto length = std::string(8, '\0');
    length[0] = static_cast<char>(header.size());
    write_atomically(file(), length + header + std::string(8, '\xff'));
    return read_safetensors(file()).tensors.at("a");
  };
  CHECK(read_tensor(R"("dtype": "I64", "shape": [1])").ints() == std::vector{-1});
  CHECK(read_tensor(R"("dtype": "U16", "shape": [4])").ints() == std::vector(4, 65535));
  CHECK_THROWS_WITH(read_tensor(R"("dtype": "U32", "shape": [2])"), Contains("does not fit"));
  CHECK_THROWS_WITH(read_tensor(R"("dtype": "F32", "shape": [3])"), Contains("do not match"));
  CHECK_THROWS_WITH(read_tensor(R"("dtype": "F16", "shape": [4])"), Contains("not supported"));
  CHECK_THROWS_WITH(read_tensor(R"("dtype": "U8", "shape": [4611686018427387906, 4])"),
                    Contains("overflows"));
}

TEST_CASE_FIXTURE(Scratch, "a missing or damaged cache file reads as empty") {
  CHECK(read_cache_file(file()).empty());
  write_cache_file(file(), "kernels");
  CHECK(read_cache_file(file()) == "kernels");
  CHECK_NOTHROW(write_cache_file(file() / "under-a-file", "kernels"));
  for (const auto& damaged : {read() + "!", read().substr(0, 5), std::string()}) {
    write_atomically(file(), damaged);
    CHECK(read_cache_file(file()).empty());
  }
}

TEST_CASE("a bundle for another GPU or TensorRT is refused") {
  const auto target = nlohmann::json::parse(R"({"gpu": "H100", "compute_capability": 90,
      "tensorrt": {"flavour": "rtx", "version": "1.6.1.120"}})");
  check_gpu(target, "H100", 90);
  check_tensorrt_flavour(target, "rtx");
  check_tensorrt_version(target, "1.6.1.120");
  CHECK_THROWS_WITH(check_gpu(target, "A100", 80),
                    Contains("the GPU H100 (sm_90), and this runtime has the GPU A100 (sm_80)"));
  CHECK_THROWS(check_gpu(target, "H200", 90));
  CHECK_THROWS_WITH(check_tensorrt_flavour(target, "enterprise"), Contains("rtx flavour"));
  CHECK_THROWS_WITH(check_tensorrt_version(target, "1.6.1.121"), Contains("TensorRT 1.6.1.120"));
}

}  // namespace
}  // namespace foldline::testing
