#include "io/file_reader.hpp"

#include <algorithm>
#include <optional>
#include <utility>
#include <variant>
#include <warpsolve/files.hpp>

#include "io/arrange.hpp"
#include "io/limits.hpp"
#include "io/market_header.hpp"
#include "io/npz_file.hpp"
#include "io/recognise.hpp"
#include "io/table.hpp"
#include "io/text_cursor.hpp"
#include "io/value_collector.hpp"

namespace warpsolve {
namespace detail {
namespace {

Infinities infinities_for(Role role) { return role == Role::bounds ? Infinities::read : Infinities::refused; }

/// Beyond the rounding of a product such as B B^H.
template <class T>
std::optional<std::int64_t> first_complex_diagonal(const CsrMatrix<T>& matrix) {
  for (std::int64_t row = 0; row < matrix.rows; ++row) {
    for (std::int64_t k = matrix.offsets[row]; k < matrix.offsets[row + 1]; ++k) {
      const T value = matrix.values[k];
      if (matrix.columns[k] == row &&
          std::abs(std::imag(value)) > 16 * epsilon<T> * std::abs(std::real(value)))
        return row;
    }
  }
  return std::nullopt;
}

}  // namespace

struct FileReader::Body {
  std::variant<std::monostate, LineSource, Table, NpyArray, NpzFile> file;

  template <class T>
  Entries<T> read(const FileReader& reader, ThreadPool& pool) {
    const FileHeader& header = reader.header_;
    const Infinities infinities = reader.infinities_;
    if (auto* text = std::get_if<LineSource>(&file))
      return read_market_entries<T>(*text, header, infinities, pool);
    if (auto* archive = std::get_if<NpzFile>(&file)) return archive->read_entries<T>(infinities, pool);
    if (auto* array = std::get_if<NpyArray>(&file)) return {.values = array->read_values<T>(infinities)};
    ValueCollector<T> values(reader.name_, header.entries, header.field == Field::complex, infinities);
    values.add(std::exchange(std::get<Table>(file).parts, {}));
    return {.values = values.finish()};
  }
};

FileReader::FileReader(const std::filesystem::path& path, Role role, std::int64_t most_rows) {
  reporting_memory_errors("opening a file",
                          [&] { open(std::make_unique<InputFile>(path), role, most_rows); });
}

FileReader::FileReader(std::string name, std::string_view content, Role role, std::int64_t most_bytes,
                       std::int64_t most_rows) {
  reporting_memory_errors("opening a file", [&] {
    open(std::make_unique<InputFile>(std::move(name), content, most_bytes), role, most_rows);
  });
}

FileReader::FileReader(std::string name, Table numbers, Role role)
    : name_(std::move(name)),
      body_(std::make_unique<Body>()),
      header_(numbers.header),
      infinities_(infinities_for(role)) {
  body_->file.emplace<Table>(std::move(numbers));
}

FileReader::~FileReader() = default;
FileReader::FileReader(FileReader&&) noexcept = default;
FileReader& FileReader::operator=(FileReader&&) noexcept = default;

void FileReader::open(std::unique_ptr<InputFile> file, Role role, std::int64_t most_rows) {
  name_ = file->name();
  infinities_ = infinities_for(role);
  body_ = std::make_unique<Body>();
  const FileKind kind = recognise(*file);
  if (kind == FileKind::npy) {
    header_ = body_->file.emplace<NpyArray>(std::move(file)).describe_dense();
  } else if (kind == FileKind::npz) {
    header_ = body_->file.emplace<NpzFile>(std::move(file)).header();
  } else if (kind == FileKind::table && role != Role::matrix) {
    const Table& table = body_->file.emplace<Table>(
        read_table(LineSource(std::move(file)), infinities_, std::max<std::int64_t>(most_rows, 1)));
    header_ = table.header;
    warnings_ = table.warnings;
  } else {
    header_ = read_market_header(body_->file.emplace<LineSource>(std::move(file)));
  }
  header_.kind = kind;
}

void FileReader::refuse_shape(std::string_view cause) const {
  if (header_.size_line == 0) refuse("{}: {}", name_, cause);
  refuse("{}, line {}: {}", name_, header_.size_line, cause);
}

/// The declared entries can be relied on here, as nothing is sized by a dimension until they have been read.
void FileReader::check_emptiness(std::int64_t expected_length) const {
  const std::int64_t longest = std::max(header_.rows, header_.cols);
  if (longest <= std::max(free_dimension, expected_length)) return;
  if (header_.entries >= ceil_div(longest, dimension_per_entry)) return;
  refuse_shape(fmt::format(
      "{} x {} with {} is too empty: past {} rows or columns, a file needs an entry for every {} of them",
      header_.rows, header_.cols, counted(header_.entries, "entry", "entries"), free_dimension,
      dimension_per_entry));
}

void FileReader::check_empty_columns() const {
  if (header_.cols <= free_vectors && header_.rows * header_.cols <= free_dimension) return;
  if (header_.entries >= header_.cols) return;
  refuse_shape(
      fmt::format("{} x {} with {} is too empty: past {} columns or {} elements, a file of "
                  "vectors needs an entry for each column",
                  header_.rows, header_.cols, counted(header_.entries, "entry", "entries"), free_vectors,
                  free_dimension));
}

template <Scalar T>
auto FileReader::read_body(int threads, auto arrange) {
  if (header_.field == Field::complex && !is_complex<T>) {
    refuse("{} holds complex values, which cannot be read as {}", name_, to_string(scalar_type_of<T>));
  }
  return reporting_memory_errors(("reading " + name_).c_str(), [&] {
    // Starting threads would take longer than reading a few entries.
    constexpr std::int64_t few_entries = 1 << 12;
    ThreadPool pool(header_.entries < few_entries ? 1 : threads);
    Entries<T> entries = std::exchange(body_, nullptr)->read<T>(*this, pool);
    try {
      return arrange(std::move(entries), header_, pool);
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("{}: {}", name_, error.what()));
    }
  });
}

template <Scalar T>
CsrMatrix<T> FileReader::read_matrix(int threads, std::int64_t expected_length) {
  check_emptiness(expected_length);
  CsrMatrix<T> matrix = read_body<T>(threads, arrange_matrix<T>);
  if (const auto row =
          header_.symmetry == Symmetry::hermitian ? first_complex_diagonal(matrix) : std::nullopt) {
    warnings_.push_back(
        fmt::format("{} is declared hermitian, but its diagonal is complex in row {}, and is kept "
                    "as written: should it say symmetric?",
                    name_, *row + 1));
  }
  return matrix;
}

template <Scalar T>
std::vector<T> FileReader::read_vector(int threads, std::int64_t expected_length) {
  if (!header_.is_vector()) {
    refuse_shape(
        fmt::format("expected a vector (one column or one row), not {} x {}", header_.rows, header_.cols));
  }
  check_emptiness(expected_length);
  return read_body<T>(threads, arrange_columns<T>);
}

template <Scalar T>
std::vector<T> FileReader::read_columns(int threads, std::int64_t expected_length) {
  if (header_.is_vector() && header_.vector_length() == expected_length) {
    return read_vector<T>(threads, expected_length);
  }
  check_emptiness(expected_length);
  check_empty_columns();
  const auto arrange = [](Entries<T> entries, const FileHeader& header, ThreadPool& pool) {
    check_memory(fmt::format("{} x {} elements", header.rows, header.cols), header.rows * header.cols,
                 sizeof(T));
    return arrange_columns(std::move(entries), header, pool);
  };
  return read_body<T>(threads, arrange);
}

}  // namespace detail

template <Scalar T>
CsrMatrix<T> read_matrix(const std::filesystem::path& path, int threads) {
  return detail::FileReader(path, detail::Role::matrix).read_matrix<T>(threads);
}

template <Scalar T>
std::vector<T> read_vector(const std::filesystem::path& path, int threads) {
  return detail::FileReader(path).read_vector<T>(threads);
}

#define WARPSOLVE_INSTANTIATE(T)                                                  \
  template CsrMatrix<T> detail::FileReader::read_matrix<T>(int, std::int64_t);    \
  template std::vector<T> detail::FileReader::read_vector<T>(int, std::int64_t);  \
  template std::vector<T> detail::FileReader::read_columns<T>(int, std::int64_t); \
  template CsrMatrix<T> read_matrix<T>(const std::filesystem::path&, int);        \
  template std::vector<T> read_vector<T>(const std::filesystem::path&, int);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve
