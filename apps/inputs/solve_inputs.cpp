#include "apps/inputs/solve_inputs.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "apps/inputs/cone_sizes.hpp"
#include "io/large_arrays.hpp"
#include "kernels/core/errors.hpp"
#include "kernels/core/precision.hpp"
#include "solver/options/spelling.hpp"
#include "solver/options/terms.hpp"
#include "solver/preconditioners/multigrid/multigrid.hpp"

namespace warpsolve::inputs {
namespace {

using detail::FileHeader;
using detail::FileReader;
using detail::refuse;

bool holds_complex(const FileReader& file) { return file.header().field == detail::Field::complex; }

bool is_vector_of(const FileHeader& header, std::int64_t length) {
  return header.is_vector() && header.vector_length() == length;
}

/// The library checks these too, but knows no file's name, and counts from 0.
template <class Real>
std::vector<Real> read_checked(FileReader& file, std::int64_t length, int threads, Real least, Real most,
                               const char* rule) {
  std::vector<Real> values = file.read_columns<Real>(threads, length);
  const auto bad = std::ranges::find_if(values, [&](Real value) { return value < least || value > most; });
  if (bad == values.end()) return values;
  const std::int64_t place = bad - values.begin();
  refuse("{}: entry {}{} is {}, but {}", file.name(), place % length + 1,
         std::ssize(values) > length ? fmt::format(" of column {}", place / length + 1) : "", *bad, rule);
}

std::vector<std::int64_t> read_subsets(FileReader& file, std::int64_t rows, int threads) {
  std::vector<std::int64_t> subsets;
  for (const double subset : file.read_vector<double>(threads, rows)) {
    if (subset < 0 || subset >= detail::most_subsets || subset != std::floor(subset)) {
      refuse("{}: entry {} is {}, but a row's subset is a whole number from 0 to {}", file.name(),
             subsets.size() + 1, subset, detail::most_subsets - 1);
    }
    subsets.push_back(static_cast<std::int64_t>(subset));
  }
  return subsets;
}

}  // namespace

void check_grid(const SolveOptions& options, const std::string& matrix_name, std::int64_t cols) {
  double elements = 1;
  for (const std::int64_t extent : options.shape) elements *= static_cast<double>(extent);
  if (options.shape.empty() || elements == static_cast<double>(cols)) return;
  refuse("the shape {} has {:.0f} elements, but {} has {} columns, one for each element of x",
         fmt::join(options.shape, " x "), elements, matrix_name, cols);
}

SolveInputs::SolveInputs(std::string matrix_name, FileHeader matrix, VectorFiles files,
                         const SolveOptions& options)
    : matrix_name_(std::move(matrix_name)),
      matrix_(std::move(matrix)),
      files_(std::move(files)),
      grid_(options.shape) {
  check_grid(options, matrix_name_, matrix_.cols);
  if (files_.rhs) check_rhs();
  check_lists(options);
  solution_count_ = detail::solution_count(options, count_);
  check_like_x(files_.start, "start vector");
  check_like_x(files_.prior, "prior");
  if (files_.near_null) check_near_null();
  for (const auto* file : {&files_.weights, &files_.lower, &files_.upper, &files_.subsets}) {
    if (*file && holds_complex(**file)) {
      refuse("{} is complex, but {} real", (*file)->name(),
             file == &files_.subsets ? "subsets are" : "weights and bounds are");
    }
  }
  if (files_.weights) check_one_or_each(*files_.weights, Side::rows);
  check_vector(files_.subsets, Side::rows);
  check_vector(files_.lower, Side::columns);
  check_vector(files_.upper, Side::columns);
  check_suits(options);
  if (files_.cones) cone_sizes_ = read_cone_sizes(std::move(*files_.cones), "x", matrix_.cols);
}

std::int64_t SolveInputs::length_of(Side side) const {
  return side == Side::rows ? matrix_.rows : matrix_.cols;
}

void SolveInputs::refuse_shape(const FileReader& file, Side side, const std::string& alternative) const {
  const std::string image = side == Side::columns && grid_.size() > 1
                                ? fmt::format(", or an image of {}", fmt::join(grid_, " x "))
                                : "";
  refuse("{} is {} x {}, but {} has {} {}, so it must be a vector of {}{}{}", file.name(), file.header().rows,
         file.header().cols, matrix_name_, length_of(side), side == Side::rows ? "rows" : "columns",
         length_of(side), alternative, image);
}

void SolveInputs::check_rhs() {
  const FileHeader& header = files_.rhs->header();
  if (is_vector_of(header, matrix_.rows)) return;
  if (header.rows != matrix_.rows || header.cols == 0)
    refuse_shape(*files_.rhs, Side::rows, ", or columns of that length");
  count_ = header.cols;
}

void SolveInputs::check_one_or_each(const FileReader& file, Side side) const {
  const FileHeader& header = file.header();
  if (is_vector_of(header, length_of(side))) return;
  if (header.rows != length_of(side) || std::cmp_not_equal(header.cols, count_)) {
    refuse_shape(file, side,
                 count_ > 1 ? fmt::format(", or {} such columns, as B has {}", count_, count_) : "");
  }
}

void SolveInputs::check_like_x(const std::optional<FileReader>& file, const char* what) const {
  if (!file) return;
  check_one_or_each(*file, Side::columns);
  if (holds_complex(*file) && !is_complex())
    refuse("the {} {} is complex, but the problem is real", what, file->name());
}

void SolveInputs::check_lists(const SolveOptions& options) const {
  if (!options.noises.empty() && options.noises.size() != count_) {
    refuse(
        "{} lists {} noise levels, but B has {}: give one for all, or one for each. A fraction takes a "
        "decimal point",
        detail::spell(options.spelling, "noise"), options.noises.size(),
        count_ == 1 ? "one column" : fmt::format("{} columns", count_));
  }
  if (!options.dampings.empty() && count_ > 1 && options.dampings.size() != count_) {
    refuse("there are {} dampings, but B has {} columns: give one for each, or a single right-hand side",
           options.dampings.size(), count_);
  }
}

bool SolveInputs::has_own_weights() const {
  return files_.weights && !is_vector_of(files_.weights->header(), matrix_.rows);
}

bool SolveInputs::has_own_priors() const {
  return files_.prior && !is_vector_of(files_.prior->header(), matrix_.cols);
}

void SolveInputs::check_near_null() const {
  const FileHeader& header = files_.near_null->header();
  if (!is_vector_of(header, matrix_.cols) &&
      (header.rows != matrix_.cols || header.cols > detail::multigrid::most_near_null)) {
    refuse_shape(*files_.near_null, Side::columns,
                 fmt::format(", or up to {} such columns", detail::multigrid::most_near_null));
  }
  if (holds_complex(*files_.near_null) && !is_complex())
    refuse("the near-null vectors in {} are complex, but the problem is real", files_.near_null->name());
}

void SolveInputs::check_vector(const std::optional<FileReader>& file, Side side) const {
  if (file && !is_vector_of(file->header(), length_of(side))) refuse_shape(*file, side);
}

/// The library would refuse these too, but only once the matrix has been read.
void SolveInputs::check_suits(const SolveOptions& options) const {
  if (is_complex() && !options.real &&
      (options.lower || options.upper || files_.lower || files_.upper || files_.cones)) {
    refuse(
        "--lower, --upper and --cones need a real problem, but {} is complex; --damp and --l1 work on it, "
        "and --real seeks a real x",
        matrix_.field == detail::Field::complex ? matrix_name_ : files_.rhs->name());
  }
  if (detail::traits_of(options.method).is_square() && matrix_.rows != matrix_.cols) {
    refuse("{} needs a square matrix, but {} is {} x {}: --method lsmr takes any shape",
           to_string(options.method), matrix_name_, matrix_.rows, matrix_.cols);
  }
}

bool SolveInputs::is_complex() const {
  return matrix_.field == detail::Field::complex || (files_.rhs && holds_complex(*files_.rhs));
}

ScalarType SolveInputs::scalar(const Settings& settings) const {
  return settings.scalar_for({&matrix_, files_.rhs ? &files_.rhs->header() : &matrix_});
}

std::vector<report::Conversion> SolveInputs::conversions(ScalarType scalar) const {
  const bool single = detail::Precision{scalar}.single();
  std::vector<report::Conversion> found;
  const auto add = [&](const char* operand, const FileHeader& header) {
    const bool binary = !header.dtype.empty();
    const bool promoted =
        (header.field == detail::Field::complex) != is_complex() || (header.single_precision && !single);
    const bool rounded = binary && !header.single_precision && single;
    if (promoted || rounded) found.push_back({operand, binary ? header.dtype : "real", promoted, rounded});
  };
  add("A", matrix_);
  if (files_.rhs) add("b", files_.rhs->header());
  if (files_.start) add("x0", files_.start->header());
  return found;
}

std::vector<std::string> SolveInputs::warnings() const {
  std::vector<std::string> all;
  for (const auto* file : {&files_.rhs, &files_.start, &files_.near_null, &files_.prior}) {
    if (*file) all.insert(all.end(), (*file)->warnings().begin(), (*file)->warnings().end());
  }
  if (count_ > 1 && matrix_.cols == 1) {
    all.push_back(fmt::format("{} is a vector and {} a matrix: if that is a slip, give the matrix first",
                              matrix_name_, files_.rhs->name()));
  }
  return all;
}

template <Scalar T>
void SolveInputs::read(Vectors<T>& vectors, SolveOptions& options, int threads) {
  using Real = detail::RealOf<T>;
  constexpr Real largest = std::numeric_limits<Real>::max();
  constexpr Real infinity = std::numeric_limits<Real>::infinity();
  auto& [b, start, weights, lower, upper, cones, near_null, prior, subsets] = vectors;
  options.cones = cones = std::move(cone_sizes_);
  if (files_.rhs) b = files_.rhs->read_columns<T>(threads, matrix_.rows);
  detail::check_memory(fmt::format("{} solutions of {} elements", solution_count_, matrix_.cols),
                       matrix_.cols * solution_count_, sizeof(T));
  if (files_.start) {
    start = files_.start->read_columns<T>(threads, matrix_.cols);
    const std::size_t given = start.size();
    start.resize(matrix_.cols * solution_count_);
    for (std::size_t k = given; k < start.size(); ++k) start[k] = start[k - given];
  }
  if (files_.near_null)
    options.near_null = near_null = files_.near_null->read_columns<T>(threads, matrix_.cols);
  if (files_.prior) options.prior = prior = files_.prior->read_columns<T>(threads, matrix_.cols);
  if (files_.subsets) options.row_subsets = subsets = read_subsets(*files_.subsets, matrix_.rows, threads);
  if (files_.weights) {
    options.weights = weights =
        read_checked(*files_.weights, matrix_.rows, threads, Real{0}, largest, "a weight must be 0 or more");
  }
  if (files_.lower) {
    options.lower = lower =
        read_checked(*files_.lower, matrix_.cols, threads, -infinity, largest, "an open lower bound is -inf");
  }
  if (files_.upper) {
    options.upper = upper =
        read_checked(*files_.upper, matrix_.cols, threads, -largest, infinity, "an open upper bound is inf");
  }
  for (std::size_t j = 0; j < std::max(lower.size(), upper.size()); ++j) {
    const Real least = files_.lower ? lower[j] : static_cast<Real>(options.lower.value().value_or(-infinity));
    const Real most = files_.upper ? upper[j] : static_cast<Real>(options.upper.value().value_or(infinity));
    if (least <= most) continue;
    refuse("{}: at entry {}, the lower bound {} is above the upper bound {}",
           (files_.lower ? files_.lower : files_.upper)->name(), j + 1, least, most);
  }
}

#define WARPSOLVE_INSTANTIATE(T) template void SolveInputs::read(Vectors<T>&, SolveOptions&, int);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::inputs
