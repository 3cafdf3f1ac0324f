#include "core/safetensors.h"

#include <algorithm>
#include <cstring>

#include "core/bfloat16.h"
#include "core/files.h"
#include "core/parse_json.h"
#include "core/shapes.h"

static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "every stored format is little-endian");

namespace foldline {
namespace {

constexpr std::uint64_t kMaxHeaderBytes = 100'000'000;  // the format's own limit

template <typename Stored, typename Value>
Tensor decode(const Shape& shape, std::string_view bytes) {
  const auto count = element_count(shape);
  if (checked_product(count, sizeof(Stored)) != static_cast<std::int64_t>(bytes.size())) {
    throw std::runtime_error(std::to_string(bytes.size()) + " bytes do not match shape " +
                             shape_text(shape));
  }
  std::vector<Value> values(count);
  for (std::int64_t i = 0; i < count; ++i) {
    Stored stored;
    std::memcpy(&stored, bytes.data() + i * sizeof stored, sizeof stored);
    if constexpr (std::is_integral_v<Stored>) {
      if (__builtin_add_overflow(stored, 0, &values[i])) {
        throw std::runtime_error(std::to_string(stored) + " does not fit 32 bits");
      }
    } else {
      values[i] = static_cast<float>(stored);
    }
  }
  return {shape, std::move(values)};
}

Tensor read_tensor(const nlohmann::json& entry, std::string_view data) {
  using std::int32_t;
  static const std::map<std::string, Tensor (*)(const Shape&, std::string_view)> decoders = {
      {"F32", decode<float, float>},          {"F64", decode<double, float>},
      {"BF16", decode<Bfloat16, float>},      {"BOOL", decode<std::uint8_t, int32_t>},
      {"I8", decode<std::int8_t, int32_t>},   {"U8", decode<std::uint8_t, int32_t>},
      {"I16", decode<std::int16_t, int32_t>}, {"U16", decode<std::uint16_t, int32_t>},
      {"I32", decode<std::int32_t, int32_t>}, {"U32", decode<std::uint32_t, int32_t>},
      {"I64", decode<std::int64_t, int32_t>}, {"U64", decode<std::uint64_t, int32_t>}};
  const auto type = entry.at("dtype").get<std::string>();
  if (!decoders.count(type)) throw std::runtime_error("type " + type + " is not supported");
  Shape shape;
  for (const auto& extent : entry.at("shape")) shape.push_back(natural(extent));
  const auto end = natural(entry.at("data_offsets").at(1));
  if (static_cast<std::size_t>(end) > data.size())
    throw std::runtime_error("the file is truncated");
  const auto begin = natural(entry.at("data_offsets").at(0), end);
  return decoders.at(type)(shape, data.substr(begin, end - begin));
}

Safetensors parse(std::string_view bytes) {
  std::uint64_t length = 0;
  if (bytes.size() > sizeof length) std::memcpy(&length, bytes.data(), sizeof length);
  if (length == 0 || length > kMaxHeaderBytes || length > bytes.size() - sizeof length) {
    throw std::runtime_error("not a safetensors file, or a truncated one");
  }
  const auto header = parse_json(bytes.substr(sizeof length, length));
  if (!header.is_object()) throw std::runtime_error("not a safetensors file");
  const auto data = bytes.substr(sizeof length + length);

  Safetensors file;
  std::size_t claimed = 0;
  for (const auto& [name, entry] : header.items()) {
    try {
      if (name == "__metadata__") {
        entry.get_to(file.metadata);
        continue;
      }
      file.tensors[name] = read_tensor(entry, data);
      // Otherwise many names for the same bytes could exhaust memory.
      claimed += natural(entry["data_offsets"][1]) - natural(entry["data_offsets"][0]);
      if (claimed > data.size()) throw std::runtime_error("tensors overlap");
    } catch (const std::exception& error) {
      throw std::runtime_error("'" + name + "': " + error.what());
    }
  }
  return file;
}

}  // namespace

Safetensors read_safetensors(const std::filesystem::path& path) {
  const MappedFile file(path);
  try {
    return parse(file.bytes());
  } catch (const std::exception& error) {
    throw std::runtime_error(path.string() + ": " + error.what());
  }
}

void write_safetensors(const std::filesystem::path& path, const Tensors& tensors,
                       const std::map<std::string, std::string>& metadata) {
  auto header = nlohmann::json::object();
  if (!metadata.empty()) header["__metadata__"] = metadata;
  std::size_t end = 0;
  for (const auto& [name, tensor] : tensors) {
    const auto begin = end;
    end += tensor_bytes(tensor).size();
    header[name] = {{"dtype", tensor.values.index() == 0 ? "F32" : "I32"},
                    {"shape", tensor.shape},
                    {"data_offsets", {begin, end}}};
  }
  auto text = header.dump();
  text.resize((text.size() + 7) / 8 * 8, ' ');  // keeps the data aligned
  const std::uint64_t length = text.size();

  std::string bytes(reinterpret_cast<const char*>(&length), sizeof length);
  bytes.reserve(sizeof length + length + end);
  bytes += text;
  for (const auto& [name, tensor] : tensors) bytes += tensor_bytes(tensor);
  write_atomically(path, bytes);
}

}  // namespace foldline
