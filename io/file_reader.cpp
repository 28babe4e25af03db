#include "io/file_reader.hpp"

#include <algorithm>
#include <utility>
#include <warpsolve/files.hpp>

#include "io/arrange.hpp"
#include "io/large_arrays.hpp"
#include "io/limits.hpp"
#include "io/line_source.hpp"
#include "io/text_cursor.hpp"
#include "kernels/core/arithmetic.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve {
namespace detail {
namespace {

/// The declared entries can be relied on here, as nothing is sized by a dimension until they have been read.
void check_emptiness(const LineSource& source, const FileHeader& header, std::int64_t expected_length) {
  const std::int64_t longest = std::max(header.rows, header.cols);
  if (longest <= std::max(free_dimension, expected_length)) return;
  if (header.entries >= ceil_div(longest, dimension_per_entry)) return;
  source.refuse_line(header.size_line,
                     fmt::format("{} x {} with {} is too empty: past {} rows or columns, a file needs an "
                                 "entry for every {} of them",
                                 header.rows, header.cols, counted(header.entries, "entry", "entries"),
                                 free_dimension, dimension_per_entry));
}

void check_empty_columns(const LineSource& source, const FileHeader& header) {
  if (header.cols <= free_vectors && header.rows * header.cols <= free_dimension) return;
  if (header.entries >= header.cols) return;
  source.refuse_line(header.size_line,
                     fmt::format("{} x {} with {} is too empty: past {} columns or {} elements, a file of "
                                 "vectors needs an entry for each column",
                                 header.rows, header.cols, counted(header.entries, "entry", "entries"),
                                 free_vectors, free_dimension));
}

template <class T>
auto read_body(LineSource& source, const FileHeader& header, Infinities infinities, int threads,
               auto arrange) {
  if (header.field == Field::complex && !is_complex<T>) {
    refuse("{} holds complex values, which cannot be read as {}", source.name(),
           to_string(scalar_type_of<T>));
  }
  return reporting_memory_errors(("reading " + source.name()).c_str(), [&] {
    // Starting threads would take longer than reading a few entries.
    constexpr std::int64_t few_entries = 1 << 12;
    ThreadPool pool(header.entries < few_entries ? 1 : threads);
    Entries<T> entries = read_entries<T>(source, header, infinities, pool);
    try {
      return arrange(std::move(entries), header, pool);
    } catch (const Error& error) {
      throw Error(error.kind(), fmt::format("{}: {}", source.name(), error.what()));
    }
  });
}

}  // namespace

FileReader::FileReader(const std::filesystem::path& path, Infinities infinities) : infinities_(infinities) {
  reporting_memory_errors("opening a file", [&] {
    source_ = std::make_unique<LineSource>(path);
    header_ = read_header(*source_);
  });
}

FileReader::~FileReader() = default;
FileReader::FileReader(FileReader&&) noexcept = default;
FileReader& FileReader::operator=(FileReader&&) noexcept = default;

const std::string& FileReader::name() const { return source_->name(); }

template <Scalar T>
CsrMatrix<T> FileReader::read_matrix(int threads) {
  check_emptiness(*source_, header_, 0);
  return read_body<T>(*source_, header_, infinities_, threads, arrange_matrix<T>);
}

template <Scalar T>
std::vector<T> FileReader::read_vector(int threads, std::int64_t expected_length) {
  if (!header_.is_vector()) {
    source_->refuse_line(
        header_.size_line,
        fmt::format("expected a vector (one column or one row), not {} x {}", header_.rows, header_.cols));
  }
  check_emptiness(*source_, header_, expected_length);
  return read_body<T>(*source_, header_, infinities_, threads, arrange_columns<T>);
}

template <Scalar T>
std::vector<T> FileReader::read_columns(int threads, std::int64_t expected_length) {
  if (header_.is_vector() && header_.vector_length() == expected_length) {
    return read_vector<T>(threads, expected_length);
  }
  check_emptiness(*source_, header_, expected_length);
  check_empty_columns(*source_, header_);
  const auto arrange = [](Entries<T> entries, const FileHeader& header, ThreadPool& pool) {
    check_memory(fmt::format("{} x {} elements", header.rows, header.cols), header.rows * header.cols,
                 sizeof(T));
    return arrange_columns(std::move(entries), header, pool);
  };
  return read_body<T>(*source_, header_, infinities_, threads, arrange);
}

}  // namespace detail

template <Scalar T>
CsrMatrix<T> read_matrix(const std::filesystem::path& path, int threads) {
  return detail::FileReader(path).read_matrix<T>(threads);
}

template <Scalar T>
std::vector<T> read_vector(const std::filesystem::path& path, int threads) {
  return detail::FileReader(path).read_vector<T>(threads);
}

#define WARPSOLVE_INSTANTIATE(T)                                                  \
  template CsrMatrix<T> detail::FileReader::read_matrix<T>(int);                  \
  template std::vector<T> detail::FileReader::read_vector<T>(int, std::int64_t);  \
  template std::vector<T> detail::FileReader::read_columns<T>(int, std::int64_t); \
  template CsrMatrix<T> read_matrix<T>(const std::filesystem::path&, int);        \
  template std::vector<T> read_vector<T>(const std::filesystem::path&, int);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve
