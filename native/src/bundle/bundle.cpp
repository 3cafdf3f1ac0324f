#include "bundle/bundle.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "core/digest.h"
#include "core/parse_json.h"
#include "core/process.h"

namespace foldline {
namespace {

constexpr std::string_view kMagic("BUNDLE\x01\x00", 8);
constexpr std::size_t kPrefixBytes = 16;  // the magic, then the header's length
constexpr std::uint64_t kMaxHeaderBytes = 100 << 20;
constexpr std::size_t kAlignment = 256;
constexpr int kContainerFormat = 1;
constexpr int kFormat = 1;
constexpr const char* kManifest = "foldline.json";
constexpr const char* kSeal = "foldline.digest";

// Its message continues a sentence that starts with the file's path.
struct Refusal : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace

Bundle::Bundle(const std::filesystem::path& path) : file_(path) {
  thread_count();  // so that a bad setting is not blamed on the file
  try {
    const auto head = read_head();
    place_sections(head);
    read_manifest(head);
    check_digests();
  } catch (const Refusal& refusal) {
    throw std::runtime_error(path.string() + " " + refusal.what());
  } catch (const std::exception& error) {
    throw std::runtime_error(path.string() + " is altered: its header or manifest is invalid (" +
                             error.what() + ")");
  }
}

std::string_view Bundle::section(const std::string& name) const {
  const auto found = sections_.find(name);
  if (found == sections_.end())
    throw std::runtime_error("the bundle has no section '" + name + "'");
  return found->second;
}

std::string_view Bundle::read_head() const {
  const auto bytes = file_.bytes();
  if (bytes.substr(0, kMagic.size()) != kMagic.substr(0, bytes.size())) {
    throw Refusal("is not a bundle");
  }
  std::uint64_t length = 0;
  if (bytes.size() >= kPrefixBytes) std::memcpy(&length, &bytes[kMagic.size()], sizeof length);
  if (length > kMaxHeaderBytes) throw Refusal("is altered: its header is longer than 100 MiB");
  if (bytes.size() < kPrefixBytes + length) throw Refusal("is truncated within its header");
  return bytes.substr(0, kPrefixBytes + length);
}

void Bundle::place_sections(std::string_view head) {
  const auto header = parse_json(head.substr(kPrefixBytes));
  if (header.at("format") != kContainerFormat) {
    throw Refusal("has container format " + header["format"].dump() + "; upgrade Foldline");
  }
  const auto& places = header.at("sections");
  if (!places.contains(kManifest) || !places.contains(kSeal)) {
    throw Refusal("is not a Foldline bundle: it has no manifest or no digest");
  }

  const auto payload = file_.bytes().substr(head.size());
  std::vector<std::pair<std::size_t, std::size_t>> extents;
  for (const auto& [name, place] : places.items()) {
    const std::size_t offset = natural(place.at("offset"));
    const std::size_t length = natural(place.at("length"));
    if (offset + length > payload.size()) {
      throw Refusal("is truncated: section '" + name + "' ends past the end of the file");
    }
    sections_[name] = payload.substr(offset, length);
    extents.emplace_back(offset, length);
  }

  // No digest covers the bytes outside sections, so they must be zero.
  std::sort(extents.begin(), extents.end());
  std::size_t end = 0;
  for (const auto& [offset, length] : extents) {
    if (offset < end || (head.size() + offset) % kAlignment != 0) {
      throw Refusal("is altered: its sections overlap or are misaligned");
    }
    if (payload.substr(end, offset - end).find_first_not_of('\0') != std::string_view::npos) {
      throw Refusal("is altered: a gap between sections is not empty");
    }
    end = offset + length;
  }
  if (end != payload.size()) throw Refusal("is altered: bytes follow its last section");
}

void Bundle::read_manifest(std::string_view head) {
  digest_ = digest_of(std::string(head).append(section(kManifest)));
  if (section(kSeal) != digest_) {
    throw Refusal("is altered: its header or manifest does not match its digest");
  }
  manifest_ = parse_json(section(kManifest));
  if (manifest_.at("format") != kFormat) {
    throw Refusal("has bundle format " + manifest_["format"].dump() +
                  ", and this Foldline reads format " + std::to_string(kFormat) +
                  "; upgrade Foldline");
  }
}

void Bundle::check_digests() const {
  const auto& digests = manifest_.at("digests");
  std::vector<std::string> names;
  for (const auto& [name, bytes] : sections_) {
    if (name != kManifest && name != kSeal) names.push_back(name);
  }
  if (names.size() != digests.size()) {
    throw Refusal("is altered: its header and manifest list different sections");
  }
  parallel_for(names.size(), [&](std::size_t i) {
    if (digests.at(names[i]) != digest_of(section(names[i]))) {
      throw Refusal("is altered: section '" + names[i] + "' does not match its digest");
    }
  });
}

}  // namespace foldline
