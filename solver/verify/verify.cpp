#include <algorithm>
#include <cmath>
#include <limits>
#include <warpsolve/verify.hpp>

#include "kernels/core/errors.hpp"
#include "solver/options/terms.hpp"
#include "solver/verify/checks.hpp"
#include "solver/verify/column_options.hpp"

namespace warpsolve {
namespace detail {
namespace verification {
namespace {

/// Checked columns of one length, widened one at a time.
template <class T>
class ColumnReader {
 public:
  ColumnReader(const UntypedColumns<const void>& columns, const char* name, std::size_t count,
               std::size_t length)
      : data_(static_cast<const T*>(columns.array.data)),
        length_(length),
        stride_(columns.stride.value_or(length)) {
    if (columns.array.memory != Memory::host) refuse("verification needs {} in host memory", name);
    if (columns.count != count)
      refuse("{} has {} columns, but there are {} summaries", name, columns.count, count);
    if (count == 0) return;
    const std::size_t size = columns.array.size;
    const bool holds_all =
        stride_ >= length && size >= length && (stride_ == 0 || (size - length) / stride_ >= count - 1);
    if (!holds_all || columns.length.value_or(length) != length ||
        (!columns.stride && size != count * length)) {
      refuse("{} has {} elements, but the matrix needs {}{}", name, size, length,
             count > 1 ? " in each column" : "");
    }
    if (length > 0 && data_ == nullptr) refuse("{} is a null pointer", name);
  }

  Vector operator[](std::size_t column) const {
    Vector wide(length_);
    if (length_ > 0) std::copy_n(data_ + column * stride_, length_, wide.data());
    return wide;
  }

 private:
  const T* data_;
  std::size_t length_;
  std::size_t stride_;
};

/// After a breakdown or a divergence, the solver's norms may be those of an iterate that the scalar type
/// could not hold.
bool is_out_of_range(const Problem& problem, const Summary& summary) {
  if (summary.status != Status::breakdown && summary.status != Status::diverged) return false;
  const ReferenceMatrix& system = *problem.system;
  const bool single = system.real_type == ScalarType::float32;
  const double largest = single ? std::numeric_limits<float>::max() : std::numeric_limits<double>::max();
  const double x_norm = std::ldexp(norm(problem.x), problem.rhs_exponent - system.exponent);
  const double least = system.least_number / system.epsilon * std::sqrt(problem.x.size());
  return std::max(x_norm, summary.solution_norm) >= largest || (x_norm < least && summary.iterations > 0);
}

Verification check_all(const Problem& problem, const Summary& summary, const SolveOptions& options,
                       std::size_t column, std::shared_ptr<const DenseFactors>& factors,
                       std::size_t factorisations) {
  const Evidence evidence = gather_evidence(problem, summary, options);
  Verification result{
      check_norms(evidence), std::ldexp(evidence.residuals.misfit, problem.rhs_exponent),
      std::ldexp(evidence.residuals.normal_norm, problem.rhs_exponent + problem.system->exponent)};
  result.checks.push_back(check_status(evidence));
  if (problem.proximal.has_constraints()) result.checks.push_back(check_feasibility(evidence));
  if (options.damp_rule != DampingRule::given || !options.dampings.empty())
    result.checks.push_back(check_damping(evidence, column));
  const std::ptrdiff_t first_on_x = std::ssize(result.checks);
  if (options.tv > 0) result.checks.push_back(check_optimality(evidence));
  result.checks.push_back(check_replay(evidence));
  result.checks.push_back(check_direct(evidence, factors, factorisations));
  if (is_out_of_range(problem, summary)) {
    for (Check& check : result.checks) check = skipped(check.name, "x could not hold the solver's iterate");
  }
  const auto judged = [](const Check& check) { return check.verdict != Verdict::skipped; };
  result.conclusive = !summary.has_answer() || summary.status == Status::noise_level ||
                      std::any_of(result.checks.begin() + first_on_x, result.checks.end(), judged);
  return result;
}

/// Where a solve with these options and no start vector begins.
Vector default_start(const ReferenceMatrix& system, const Summary& summary, const Vector& prior) {
  if (summary.method == Method::mlem) return system.column_norms().cwiseSign().cast<Number>();
  return prior.size() > 0 ? prior : Vector::Zero(system.a.cols());
}

template <class T>
std::vector<Verification> check_columns(const CsrView<T>& matrix, const VerifyOperands& vectors,
                                        std::span<const Summary> summaries, const SolveOptions& options) {
  const std::int64_t cols = matrix.arrays().cols;
  const std::size_t count = summaries.size();
  const bool shares_b = vectors.b.count == 1 && solution_count(options, 1) == count;
  const ColumnOptions columns(options, summaries, matrix.arrays().rows, cols);
  const ColumnReader<T> b(vectors.b, "b", shares_b ? 1 : count, matrix.arrays().rows);
  const ColumnReader<T> x(vectors.x, "x", count, cols);
  std::optional<ColumnReader<T>> start;
  if (vectors.start) start.emplace(*vectors.start, "the start vector", count, cols);
  const bool real_x = !ComplexScalar<T> || options.real;
  const auto as_used = [&](const Vector& v) { return real_x ? Vector(v.real().cast<Number>()) : v; };

  std::optional<ReferenceMatrix> system;
  std::shared_ptr<const DenseFactors> factors;
  std::vector<Verification> results;
  for (std::size_t j = 0; j < count; ++j) {
    const SolveOptions own = columns[j];
    if (!system || !columns.share_rows()) {
      system.emplace(matrix, own, vectors.ranks != nullptr ? *vectors.ranks : lone_rank());
      factors.reset();
    }
    Proximal terms(own, *system);
    if (!real_x && terms.has_constraints()) refuse("bounds and cones need a real problem");
    Vector prior;
    if (own.prior) prior = as_used(widened(*own.prior.array(), "prior's elements", cols, system->real_type));
    const Problem problem(*system, std::move(terms), b[shares_b ? 0 : j], x[j],
                          start ? as_used((*start)[j]) : default_start(*system, summaries[j], prior),
                          own.damp > 0 ? prior : Vector());
    results.push_back(check_all(problem, summaries[j], own, j, factors, columns.share_rows() ? 1 : count));
  }
  return results;
}

}  // namespace
}  // namespace verification

template <Scalar T>
std::vector<Verification> verify_operands(const CsrView<T>& matrix, const VerifyOperands& vectors,
                                          std::span<const Summary> summaries, const SolveOptions& options) {
  if (options.start_from_x != vectors.start.has_value()) {
    refuse("verify() takes a start vector if, and only if, the options have start_from_x");
  }
  return reporting_memory_errors(
      "verifying", [&] { return verification::check_columns(matrix, vectors, summaries, options); });
}

#define WARPSOLVE_INSTANTIATE(T)                                                               \
  template std::vector<Verification> verify_operands(const CsrView<T>&, const VerifyOperands&, \
                                                     std::span<const Summary>, const SolveOptions&)
WARPSOLVE_INSTANTIATE(float);
WARPSOLVE_INSTANTIATE(double);
WARPSOLVE_INSTANTIATE(std::complex<float>);
WARPSOLVE_INSTANTIATE(std::complex<double>);
#undef WARPSOLVE_INSTANTIATE

}  // namespace detail

std::string_view to_string(Verdict verdict) {
  return verdict == Verdict::passed ? "passed" : verdict == Verdict::failed ? "failed" : "skipped";
}

}  // namespace warpsolve
