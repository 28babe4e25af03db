#include "io/npy_header.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <functional>
#include <memory>
#include <numeric>
#include <set>

#include "io/limits.hpp"
#include "io/text_cursor.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::detail {
namespace {

constexpr std::string_view magic = "\x93NUMPY";

/// Parses the Python literal {'descr': '<f8', 'fortran_order': False, 'shape': (3, 2), }.
class DictionaryParser {
 public:
  DictionaryParser(const std::string& name, std::string_view text) : name_(name), text_(text), rest_(text) {}

  NpyHeader parse() {
    NpyHeader header;
    std::set<std::string_view> missing{"descr", "fortran_order", "shape"};
    sequence("{", "}", [&] {
      const std::string_view key = quoted();
      require(missing.erase(key) == 1 && accept(":"));
      if (key == "descr") header.dtype = dtype();
      if (key == "shape") sequence("(", ")", [&] { header.shape.push_back(extent()); });
      if (key != "fortran_order") return;
      header.fortran_order = accept("True");
      require(header.fortran_order || accept("False"));
    });
    skip_blanks();
    require(missing.empty() && rest_.empty());
    return header;
  }

 private:
  void require(bool holds) const {
    if (!holds) refuse("{}: the .npy header is corrupt: {}", name_, excerpt(text_));
  }

  void skip_blanks() { rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size())); }

  bool accept(std::string_view token) {
    skip_blanks();
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  void sequence(std::string_view open, std::string_view close, const std::function<void()>& item) {
    require(accept(open));
    while (!accept(close)) {
      item();
      require(accept(",") || rest_.starts_with(close));
    }
  }

  std::string_view quoted() {
    const char quote = accept("'") ? '\'' : accept("\"") ? '"' : '\0';
    const std::string_view content = rest_.substr(0, rest_.find(quote));
    require(quote != '\0' && content.size() < rest_.size());
    rest_.remove_prefix(content.size() + 1);
    return content;
  }

  std::int64_t extent() {
    std::int64_t value = 0;
    const char* const start = std::to_address(rest_.begin());
    const auto [stop, error] = std::from_chars(start, start + rest_.size(), value);
    require(error == std::errc{} && value >= 0);
    rest_.remove_prefix(stop - start);
    accept("L");  // Python 2's long integers.
    return value;
  }

  Dtype dtype() {
    if (accept("[")) refuse("{} holds records: save one field of them, as in array['name']", name_);
    const std::string_view written = quoted();
    const std::string_view code = written.substr(written.find_first_of("<>|=") == 0 ? 1 : 0);
    if (code.starts_with('O')) {
      refuse(
          "{} holds pickled Python objects, which can run code and are never read: save a sparse matrix with "
          "scipy.sparse.save_npz, not numpy.save",
          name_);
    }
    // The strings are those of the three letters that name a sparse format.
    constexpr std::array known{"b1", "i1", "i2", "i4", "i8", "u1",  "u2", "u4",
                               "u8", "f2", "f4", "f8", "c8", "c16", "S3", "U3"};
    if (std::ranges::find(known, code) == known.end()) {
      refuse("{} has the dtype {}: save it after astype(float) or astype(complex)", name_, excerpt(written));
    }
    return {code[0], std::stoul(std::string(code.substr(1))) * (code[0] == 'U' ? 4 : 1),
            written.starts_with('>')};
  }

  const std::string& name_;
  std::string_view text_;
  std::string_view rest_;
};

std::string take(ByteSource& source, std::size_t count) {
  std::string bytes(count, '\0');
  if (source.read(bytes.data(), count) < count) refuse("{} is cut off within its header", source.name());
  return bytes;
}

void check_size(const ByteSource& source, const NpyHeader& header, std::int64_t header_bytes) {
  auto bound = static_cast<double>(header.dtype.bytes);
  for (const std::int64_t extent : header.shape) bound *= std::max(static_cast<double>(extent), 1.0);
  if (bound > 0x1p62)
    refuse("{}: the shape {} is too large for any file", source.name(), header.shape_text());
  if (!source.size()) return;
  const auto needed = static_cast<std::int64_t>(header.elements() * header.dtype.bytes);
  const std::int64_t present = *source.size() - header_bytes;
  if (present == needed) return;
  refuse(
      "{}: {} of shape {} takes {} bytes, but there are {}, so {}", source.name(), header.dtype.name(),
      header.shape_text(), needed, present,
      present < needed ? "the file has been cut off" : "the file holds more than one array, or is corrupt");
}

}  // namespace

std::string Dtype::name() const {
  if (kind == 'b') return "bool";
  if (kind == 'S' || kind == 'U') return "text";
  const char* family = kind == 'i' ? "int" : kind == 'u' ? "uint" : kind == 'f' ? "float" : "complex";
  return fmt::format("{}{}", family, 8 * bytes);
}

std::int64_t NpyHeader::elements() const {
  return std::accumulate(shape.begin(), shape.end(), std::int64_t{1}, std::multiplies{});
}

std::string NpyHeader::shape_text() const {
  return fmt::format("({}{})", fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
}

std::string NpyHeader::encoded() const {
  constexpr std::size_t preamble_bytes = magic.size() + 4;
  constexpr std::size_t alignment = 64;
  std::string text =
      fmt::format("{{'descr': '{}{}{}', 'fortran_order': {}, 'shape': {}, }}", dtype.kind == 'S' ? '|' : '<',
                  dtype.kind, dtype.bytes, fortran_order ? "True" : "False", shape_text());
  text.append(alignment - 1 - (preamble_bytes + text.size()) % alignment, ' ') += '\n';
  const std::string version_and_length{1, 0, static_cast<char>(text.size() % 256),
                                       static_cast<char>(text.size() / 256)};
  return std::string(magic) + version_and_length + text;
}

NpyHeader read_npy_header(ByteSource& source) {
  const std::string preamble = take(source, magic.size() + 2);
  if (!preamble.starts_with(magic)) refuse("{} is not a .npy array", source.name());
  const unsigned version = static_cast<unsigned char>(preamble[magic.size()]);
  if (version < 1 || version > 3) refuse("{} is of .npy version {}; 1 to 3 are read", source.name(), version);
  const std::size_t width = version == 1 ? 2 : 4;
  std::uint32_t length = 0;
  std::memcpy(&length, take(source, width).data(), width);
  if (length > npy_header_bytes) {
    refuse("{}: the header's {} bytes pass the limit of {}", source.name(), length, npy_header_bytes);
  }
  const std::string text = take(source, length);
  NpyHeader header = DictionaryParser(source.name(), text).parse();
  check_size(source, header, static_cast<std::int64_t>(preamble.size() + width + length));
  return header;
}

}  // namespace warpsolve::detail
