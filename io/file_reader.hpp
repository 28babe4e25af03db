#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>
#include <warpsolve/csr.hpp>

#include "io/file_header.hpp"

namespace warpsolve::detail {

/// Opens a file once, so that pipes work, and shows its header before the caller chooses a scalar type.
/// Call one of the read functions, once.
class FileReader {
 public:
  /// "-" is standard input.
  explicit FileReader(const std::filesystem::path& path, Infinities infinities = Infinities::refused);
  ~FileReader();
  FileReader(FileReader&&) noexcept;
  FileReader& operator=(FileReader&&) noexcept;

  [[nodiscard]] const FileHeader& header() const { return header_; }
  /// The file as messages name it.
  [[nodiscard]] const std::string& name() const;

  template <Scalar T>
  CsrMatrix<T> read_matrix(int threads = 0);
  /// Refuses a file that is not header().is_vector(). A length up to `expected_length`, which the caller has
  /// from a matrix already read, is exempt from the limit on mostly empty files.
  template <Scalar T>
  std::vector<T> read_vector(int threads = 0, std::int64_t expected_length = 0);
  /// Every element, column after column. `expected_length` is a column's.
  template <Scalar T>
  std::vector<T> read_columns(int threads = 0, std::int64_t expected_length = 0);

 private:
  std::unique_ptr<LineSource> source_;
  FileHeader header_;
  Infinities infinities_;
};

}  // namespace warpsolve::detail
