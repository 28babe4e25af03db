#include "apps/cli/solve_inputs.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <utility>

#include "apps/cli/cone_sizes.hpp"
#include "io/large_arrays.hpp"
#include "kernels/core/errors.hpp"

namespace warpsolve::cli {
namespace {

using detail::FileHeader;
using detail::FileReader;
using detail::refuse;
using detail::Role;

bool holds_complex(const FileReader& file) { return file.header().field == detail::Field::complex; }

bool is_vector_of(const FileHeader& header, std::int64_t length) {
  return header.is_vector() && header.vector_length() == length;
}

/// One side of the matrix, which a file must match.
struct Side {
  const FileReader& matrix;
  std::int64_t length;
  const char* name;
};

Side rows_of(const FileReader& matrix) { return {matrix, matrix.header().rows, "rows"}; }
Side columns_of(const FileReader& matrix) { return {matrix, matrix.header().cols, "columns"}; }

[[noreturn]] void refuse_shape(const FileReader& file, const Side& side,
                               const std::string& alternative = "") {
  refuse("{} is {} x {}, but {} has {} {}, so it must be a vector of {}{}", file.name(), file.header().rows,
         file.header().cols, side.matrix.name(), side.length, side.name, side.length, alternative);
}

std::optional<FileReader> open_real_vector(const std::string& path, const Side& side, Role role) {
  if (path.empty()) return std::nullopt;
  FileReader file(path, role);
  if (holds_complex(file)) refuse("{} is complex, but weights and bounds are real", file.name());
  if (!is_vector_of(file.header(), side.length)) refuse_shape(file, side);
  return file;
}

/// The library checks these too, but knows no file's name, and counts from 0.
template <class Real>
std::vector<Real> read_checked(FileReader& file, int threads, Real least, Real most, const char* rule) {
  std::vector<Real> values = file.read_vector<Real>(threads, file.header().vector_length());
  const auto bad = std::ranges::find_if(values, [&](Real value) { return value < least || value > most; });
  if (bad != values.end())
    refuse("{}: entry {} is {}, but {}", file.name(), bad - values.begin() + 1, *bad, rule);
  return values;
}

}  // namespace

void check_combination(const InputPaths& paths, SolveOptions options) {
  // Stand-ins: only their presence matters here.
  static constexpr std::int64_t one_cone = 1;
  const std::span<const double> unread;
  if (!paths.weights.empty()) options.weights = unread;
  if (!paths.lower.empty()) options.lower = unread;
  if (!paths.upper.empty()) options.upper = unread;
  if (!paths.cones.empty()) options.cones = {&one_cone, 1};
  options.validate();
}

Inputs::Inputs(const InputPaths& paths, const SolveOptions& options) : matrix_(paths.matrix, Role::matrix) {
  if (!paths.rhs.empty()) open_rhs(paths.rhs);
  if (!paths.start.empty()) open_start(paths.start);
  weights_ = open_real_vector(paths.weights, rows_of(matrix_), Role::vectors);
  lower_ = open_real_vector(paths.lower, columns_of(matrix_), Role::bounds);
  upper_ = open_real_vector(paths.upper, columns_of(matrix_), Role::bounds);
  if (!paths.cones.empty()) cones_.emplace(paths.cones);
  check_suits(options);
}

void Inputs::open_rhs(const std::string& path) {
  const FileHeader& header = rhs_.emplace(path).header();
  const Side side = rows_of(matrix_);
  if (is_vector_of(header, side.length)) return;
  if (header.rows != side.length || header.cols == 0)
    refuse_shape(*rhs_, side, ", or columns of that length");
  count_ = header.cols;
}

void Inputs::open_start(const std::string& path) {
  const FileHeader& header = start_.emplace(path).header();
  const Side side = columns_of(matrix_);
  if (!is_vector_of(header, side.length) &&
      (header.rows != side.length || std::cmp_not_equal(header.cols, count_))) {
    refuse_shape(*start_, side,
                 count_ > 1 ? fmt::format(", or {} such columns, as B has {}", count_, count_) : "");
  }
  if (holds_complex(*start_) && !is_complex()) {
    refuse("the start vector {} is complex, but the problem is real", start_->name());
  }
}

/// The library would refuse these too, but only once the matrix has been read.
void Inputs::check_suits(const SolveOptions& options) const {
  const FileHeader& shape = matrix_.header();
  if (is_complex() && (options.lower || options.upper || lower_ || upper_ || cones_)) {
    refuse("--lower, --upper and --cones need a real problem, but {} is complex; --damp and --l1 work on it",
           holds_complex(matrix_) ? matrix_.name() : rhs_->name());
  }
  if ((options.method == Method::cg || options.method == Method::bicgstab) && shape.rows != shape.cols) {
    refuse("{} needs a square matrix, but {} is {} x {}: --method lsmr takes any shape",
           to_string(options.method), matrix_.name(), shape.rows, shape.cols);
  }
}

bool Inputs::is_complex() const { return holds_complex(matrix_) || (rhs_ && holds_complex(*rhs_)); }

ScalarType Inputs::scalar(const Settings& settings) const {
  return settings.scalar_for({&matrix_.header(), &(rhs_ ? *rhs_ : matrix_).header()});
}

std::vector<report::Conversion> Inputs::conversions(ScalarType scalar) const {
  const bool single = scalar == scalar_type(is_complex(), true);
  std::vector<report::Conversion> found;
  const auto add = [&](const char* operand, const FileReader& file) {
    const FileHeader& header = file.header();
    const bool binary = !header.dtype.empty();
    const bool promoted = holds_complex(file) != is_complex() || (header.single_precision && !single);
    const bool rounded = binary && !header.single_precision && single;
    if (promoted || rounded) found.push_back({operand, binary ? header.dtype : "real", promoted, rounded});
  };
  add("A", matrix_);
  if (rhs_) add("b", *rhs_);
  if (start_) add("x0", *start_);
  return found;
}

std::vector<std::string> Inputs::warnings() const {
  if (count_ == 1 || matrix_.header().cols != 1) return {};
  return {fmt::format("{} is a vector and {} a matrix: if that is a slip, give the matrix first",
                      matrix_.name(), rhs_->name())};
}

template <Scalar T>
void Inputs::read(Operands<T>& operands, SolveOptions& options, int threads) {
  using Real = detail::RealOf<T>;
  constexpr Real largest = std::numeric_limits<Real>::max();
  constexpr Real infinity = std::numeric_limits<Real>::infinity();
  auto& [a, b, start, weights, lower, upper, cones] = operands;
  if (cones_) options.cones = cones = read_cone_sizes(std::move(*cones_), "x", matrix_.header().cols);
  // The matrix comes before the vectors, as its entries vouch for their length.
  a = matrix_.read_matrix<T>(threads);
  if (rhs_) b = rhs_->read_columns<T>(threads, a.rows);
  detail::check_memory(fmt::format("{} solutions of {} elements", count_, a.cols), a.cols * count_,
                       sizeof(T));
  if (start_) {
    start = start_->read_columns<T>(threads, a.cols);
    const std::size_t given = start.size();
    start.resize(a.cols * count_);
    for (std::size_t k = given; k < start.size(); ++k) start[k] = start[k - given];
  }
  if (weights_) {
    options.weights = weights =
        read_checked(*weights_, threads, Real{0}, largest, "a weight must be 0 or more");
  }
  if (lower_) {
    options.lower = lower = read_checked(*lower_, threads, -infinity, largest, "an open lower bound is -inf");
  }
  if (upper_) {
    options.upper = upper = read_checked(*upper_, threads, -largest, infinity, "an open upper bound is inf");
  }
  for (std::size_t j = 0; j < std::max(lower.size(), upper.size()); ++j) {
    const Real least = lower_ ? lower[j] : static_cast<Real>(options.lower.value().value_or(-infinity));
    const Real most = upper_ ? upper[j] : static_cast<Real>(options.upper.value().value_or(infinity));
    if (least <= most) continue;
    refuse("{}: at entry {}, the lower bound {} is above the upper bound {}",
           (lower_ ? lower_ : upper_)->name(), j + 1, least, most);
  }
}

#define WARPSOLVE_INSTANTIATE(T) template void Inputs::read(Operands<T>&, SolveOptions&, int);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::cli
