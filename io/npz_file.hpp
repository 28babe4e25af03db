#pragma once

#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "io/entries.hpp"
#include "io/input_file.hpp"
#include "io/npy_array.hpp"
#include "io/zip_format.hpp"

namespace warpsolve::detail {

/// A matrix from scipy.sparse.save_npz, or the only array of a numpy.savez.
class NpzFile {
 public:
  /// Refuses arrays whose shapes disagree, before reading any large one.
  explicit NpzFile(std::shared_ptr<InputFile> archive);

  [[nodiscard]] const FileHeader& header() const { return header_; }

  /// Call it once.
  template <Scalar T>
  Entries<T> read_entries(Infinities infinities, ThreadPool& pool);

 private:
  [[nodiscard]] const ZipMember* find(std::string_view array) const;
  [[nodiscard]] NpyArray open(std::string_view array) const;
  /// Refuses any other shape.
  [[nodiscard]] NpyArray open(std::string_view array, const std::vector<std::int64_t>& shape) const;
  void open_dense();
  void read_dimensions();
  void open_indices();

  [[nodiscard]] bool is_one_of(std::initializer_list<Format> formats) const;
  std::vector<std::int64_t> read_offsets();
  [[nodiscard]] NpyArray::Padding padding(const std::vector<std::int64_t>& offsets) const;
  void split_coordinates(std::vector<std::int32_t>& rows, std::vector<std::int32_t>& columns) const;

  std::shared_ptr<InputFile> archive_;
  std::vector<ZipMember> members_;
  FileHeader header_;
  std::optional<NpyArray> data_;
  std::optional<NpyArray> outer_;  // indptr, row or offsets.
  std::optional<NpyArray> inner_;  // indices, col or coords.
  std::int64_t inner_extent_ = 0;
};

}  // namespace warpsolve::detail
