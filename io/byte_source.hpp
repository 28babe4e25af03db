#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>

namespace warpsolve::detail {

/// Bytes in order, from a file or from a member of an archive.
class ByteSource {
 public:
  explicit ByteSource(std::string name) : name_(std::move(name)) {}
  virtual ~ByteSource() = default;
  ByteSource(const ByteSource&) = delete;
  ByteSource& operator=(const ByteSource&) = delete;

  /// As messages name it.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// Returns less than `size`, which is under 2 GiB, only at the end.
  virtual std::size_t read(char* buffer, std::size_t size) = 0;
  /// Of the whole, if that is known without reading it.
  [[nodiscard]] virtual std::optional<std::int64_t> size() const = 0;

 private:
  std::string name_;
};

}  // namespace warpsolve::detail
