// SIRT and MLEM again, row by row.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "kernels/core/errors.hpp"
#include "solver/options/terms.hpp"
#include "solver/verify/checks.hpp"

namespace warpsolve::detail::verification {
namespace {

using Rows = std::vector<std::int64_t>;

std::vector<Rows> given_subsets(std::span<const std::int64_t> labels, std::int64_t rows) {
  if (std::ssize(labels) != rows)
    refuse("there are {} rows' subsets, but the matrix needs {}", labels.size(), rows);
  std::vector<Rows> subsets;
  for (std::int64_t i = 0; i < rows; ++i) {
    if (labels[i] < 0 || labels[i] >= most_subsets)
      refuse("row {} is in subset {}, which is out of range", i, labels[i]);
    subsets.resize(std::max<std::size_t>(subsets.size(), labels[i] + 1));
    subsets[labels[i]].push_back(i);
  }
  return subsets;
}

/// By the rule of docs/imaging.md.
std::vector<Rows> dealt_subsets(std::int64_t count, std::int64_t rows, std::int64_t cols,
                                std::int64_t entries) {
  const std::int64_t runs =
      count * std::clamp<std::int64_t>(entries / std::max<std::int64_t>(4 * cols * count, 1), 1, 8);
  std::int64_t stride = std::max<std::int64_t>(std::llround(0.382 * static_cast<double>(count)), 1);
  while (std::gcd(stride, count) != 1) ++stride;
  std::vector<Rows> by_remainder(count);
  for (std::int64_t i = 0; i < rows; ++i) by_remainder[i * runs / rows % count].push_back(i);
  std::vector<Rows> subsets(count);
  for (std::int64_t turn = 0; turn < count; ++turn)
    subsets[turn] = std::move(by_remainder[turn * stride % count]);
  return subsets;
}

/// For a real x, the solver deals out each row's two parts as neighbours, and a label serves both.
std::vector<Rows> subsets_of(const SolveOptions& options, const ReferenceMatrix& system,
                             std::int64_t entries) {
  const std::int64_t rows = system.root_weights.size();
  const bool are_given = !options.row_subsets.empty();
  std::vector<Rows> subsets = are_given ? given_subsets(options.row_subsets, rows)
                                        : dealt_subsets(std::max(options.subsets.value_or(1), 1),
                                                        system.data_rows, system.a.cols(), entries);
  if (!system.parts_are_rows) return subsets;
  for (Rows& subset : subsets) {
    for (std::size_t k = 0, count = subset.size(); k < count; ++k) {
      if (are_given) {
        subset.push_back(subset[k] + rows);
      } else {
        subset[k] = subset[k] / 2 + subset[k] % 2 * rows;
      }
    }
  }
  return subsets;
}

/// The caller's rows in the problem's scale, without their weights, and with repeated entries summed.
struct PlainRows {
  explicit PlainRows(const Problem& problem) : b(problem.b) {
    const ReferenceMatrix& system = *problem.system;
    const auto root = [&](std::int64_t i) {
      const double weight = system.root_weights[i % system.root_weights.size()];
      return weight > 0 ? weight : 1;
    };
    std::vector<Eigen::Triplet<Number, std::int64_t>> entries;
    entries.reserve(system.a.nonZeros());
    for (std::int64_t i = 0; i < system.data_rows; ++i) {
      b[i] /= root(i);
      for (Matrix::InnerIterator entry(system.a, i); entry; ++entry)
        entries.emplace_back(i, entry.col(), entry.value() / root(i));
    }
    a.resize(system.data_rows, system.a.cols());
    a.setFromTriplets(entries.begin(), entries.end());
    magnitudes = a.coeffs().abs();
  }

  Matrix a;
  Vector b;
  RealVector magnitudes;  ///< Of a's entries, in their order.
};

/// One subset's update. Returns the size of its rounding, in units of epsilon.
double update(Vector& x, const PlainRows& plain, const Rows& rows, bool multiplies) {
  const Matrix& a = plain.a;
  const RealVector sizes = x.cwiseAbs();
  Vector back = Vector::Zero(x.size());
  RealVector sums = RealVector::Zero(x.size());
  RealVector doubts = RealVector::Zero(x.size());
  for (const std::int64_t i : rows) {
    const std::int64_t first = a.outerIndexPtr()[i];
    const std::int64_t last = a.outerIndexPtr()[i + 1];
    Number product;
    double row_sum = 0;
    double terms = std::abs(plain.b[i]);
    for (std::int64_t k = first; k < last; ++k) {
      product += a.valuePtr()[k] * x[a.innerIndexPtr()[k]];
      row_sum += plain.magnitudes[k];
      terms += plain.magnitudes[k] * sizes[a.innerIndexPtr()[k]];
    }
    if (row_sum == 0) continue;
    const Number ratio = product.real() > 0 ? plain.b[i] / product.real() : 0;
    const Number factor = multiplies ? ratio : (plain.b[i] - product) / row_sum;
    const double doubt = (multiplies ? std::abs(ratio) : terms / row_sum) * (2 + std::sqrt(last - first));
    for (std::int64_t k = first; k < last; ++k) {
      const std::int64_t j = a.innerIndexPtr()[k];
      back[j] += std::conj(a.valuePtr()[k]) * factor;
      sums[j] += plain.magnitudes[k];
      doubts[j] += plain.magnitudes[k] * doubt;
    }
  }
  for (std::int64_t j = 0; j < x.size(); ++j) {
    if (sums[j] == 0) continue;
    doubts[j] *= (multiplies ? sizes[j] : 1) / sums[j];
    x[j] = multiplies ? x[j] * back[j] / sums[j] : x[j] + back[j] / sums[j];
  }
  // A column's sum has about this many terms.
  const double length = static_cast<double>(std::ssize(rows) * a.nonZeros()) /
                        static_cast<double>(std::max<std::int64_t>(a.size(), 1));
  return doubts.stableNorm() + (2 + std::sqrt(length)) * norm(x);
}

}  // namespace

Check check_replay_by_subsets(const Evidence& evidence) {
  const auto& [problem, summary, options, found] = evidence;
  if (summary.status == Status::diverged) return skipped("replay", "the run diverged");
  if (is_too_long_to_replay(evidence, std::max(summary.subsets, 1)))
    return skipped("replay", "it would take minutes");
  const PlainRows plain(problem);
  const std::vector<Rows> subsets = subsets_of(options, *problem.system, plain.a.nonZeros());
  Vector x = problem.start;
  // Nothing need damp an error, so the passes' errors add up. Within a pass they are independent.
  double rounding = 0;
  for (std::int64_t pass = 0; pass < summary.iterations; ++pass) {
    double of_pass = 0;
    for (const Rows& subset : subsets) {
      of_pass = std::hypot(of_pass, update(x, plain, subset, summary.method == Method::mlem));
      x = problem.proximal.project(x);
    }
    rounding += of_pass;
  }
  if (!std::isfinite(rounding)) return skipped("replay", "the replay or its allowance overflows");
  // MLEM forgets the scale of its start, which is therefore no measure of x.
  return compared_with_reference("replay", problem, x,
                                 problem.system->epsilon * (rounding + norm(x)) + problem.underflow,
                                 "distance from the replayed iterate", summary.method != Method::mlem);
}

}  // namespace warpsolve::detail::verification
