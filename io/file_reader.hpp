#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>
#include <vector>
#include <warpsolve/csr.hpp>

#include "io/file_header.hpp"
#include "io/limits.hpp"

namespace warpsolve::detail {

class InputFile;
struct Table;

/// What a file is read for.
enum class Role : std::uint8_t {
  vectors,
  matrix,  ///< Never plain columns, as a list of entries would pass for three of those.
  bounds,  ///< Vectors that may hold `inf` and `-inf`.
};

/// Opens a file of any kind once, so that pipes work, and shows its header before the caller chooses a scalar
/// type. Call one of the read functions, once.
class FileReader {
 public:
  /// "-" is standard input. Plain columns declare no length, so are refused as soon as they pass `most_rows`.
  explicit FileReader(const std::filesystem::path& path, Role role = Role::vectors,
                      std::int64_t most_rows = max_dimension);
  /// Of a file in memory, which must outlive this. `name` is for messages. This and the read functions throw
  /// TooLarge if it unpacks to more than `most_bytes`.
  FileReader(std::string name, std::string_view content, Role role, std::int64_t most_bytes = any_size,
             std::int64_t most_rows = max_dimension);
  /// Of numbers that came in some other format.
  FileReader(std::string name, Table numbers, Role role);
  ~FileReader();
  FileReader(FileReader&&) noexcept;
  FileReader& operator=(FileReader&&) noexcept;

  [[nodiscard]] const FileHeader& header() const { return header_; }
  /// The file as messages name it.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// What is odd in the file, as far as it has been read.
  [[nodiscard]] const std::vector<std::string>& warnings() const { return warnings_; }

  /// A length up to `expected_length`, which the caller has from a matrix already read, is exempt from the
  /// limit on mostly empty files.
  template <Scalar T>
  CsrMatrix<T> read_matrix(int threads = 0, std::int64_t expected_length = 0);
  /// Refuses a file that is not header().is_vector().
  template <Scalar T>
  std::vector<T> read_vector(int threads = 0, std::int64_t expected_length = 0);
  /// Every element, column after column. `expected_length` is a column's.
  template <Scalar T>
  std::vector<T> read_columns(int threads = 0, std::int64_t expected_length = 0);
  /// Refuses dimensions that the declared entries do not justify. The read functions do this themselves.
  void check_emptiness(std::int64_t expected_length) const;

 private:
  struct Body;

  void open(std::unique_ptr<InputFile> file, Role role, std::int64_t most_rows);
  template <Scalar T>
  auto read_body(int threads, auto arrange);
  void check_empty_columns() const;
  [[noreturn]] void refuse_shape(std::string_view cause) const;

  std::string name_;
  std::unique_ptr<Body> body_;
  FileHeader header_;
  std::vector<std::string> warnings_;
  Infinities infinities_ = Infinities::refused;
};

}  // namespace warpsolve::detail
