#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>
#include <warpsolve/scalar.hpp>

#include "io/file_header.hpp"
#include "io/npy_header.hpp"

namespace warpsolve::detail {

/// A .npy file, alone or in an archive. Call one of the read functions, once. They give the elements as they
/// are stored, and their memory follows the bytes seen, not the shape declared.
class NpyArray {
 public:
  explicit NpyArray(std::unique_ptr<ByteSource> source);

  [[nodiscard]] const std::string& name() const { return source_->name(); }
  [[nodiscard]] const NpyHeader& header() const { return header_; }
  /// Of a file that has this array as its values: all but the dimensions. Refuses an array of text.
  [[nodiscard]] FileHeader describe_values() const;
  /// Of a file that is this array. Refuses more than two dimensions.
  [[nodiscard]] FileHeader describe_dense() const;

  /// Says which elements, as they are stored, are only padding. Those may hold anything, and are read as 0.
  using Padding = std::function<bool(std::int64_t)>;

  /// Complex data needs a complex T.
  template <Scalar T>
  std::vector<T> read_values(Infinities infinities, const Padding& is_padding = {});
  /// Refuses any but whole numbers from `least` to `most`. Index is std::int32_t or std::int64_t.
  template <class Index>
  std::vector<Index> read_indices(std::int64_t least, std::int64_t most, const Padding& is_padding = {});
  /// Leaves out zero bytes, which makes ASCII of NumPy's wide strings.
  std::string read_text();

 private:
  /// Gives the next run of elements, in this machine's byte order. Returns false at the end.
  bool take(std::string& bytes, std::size_t kept_bytes_each, const Padding& is_padding = {});

  std::unique_ptr<ByteSource> source_;
  NpyHeader header_;
  std::int64_t taken_ = 0;
};

}  // namespace warpsolve::detail
