#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <numeric>

#include "apps/report/report.hpp"

namespace warpsolve::report {
namespace {

Terms::Origin origin_of(const Bound& bound) {
  if (bound.array()) return "given";
  if (bound) return *bound.value();
  return {};
}

std::ptrdiff_t severity(Status status) {
  constexpr std::array best_first{Status::converged,       Status::noise_level,     Status::completed,
                                  Status::precision_limit, Status::iteration_limit, Status::time_limit,
                                  Status::cancelled,       Status::breakdown,       Status::diverged};
  return std::ranges::find(best_first, status) - best_first.begin();
}

/// A failure comes first, then the pass that used most of its allowance.
std::pair<int, double> severity(const Check& check) {
  const int rank = check.verdict == Verdict::failed ? 2 : check.verdict == Verdict::passed ? 1 : 0;
  return {rank, check.allowance.value_or(0) > 0 ? *check.figure / *check.allowance : 0};
}

/// What is left of a warning without its figures.
std::string kind_of(std::string_view warning) {
  std::string kind;
  bool in_number = false;
  for (const char c : warning) {
    in_number =
        (c >= '0' && c <= '9') || (in_number && std::string_view(".e+-").find(c) != std::string_view::npos);
    if (!in_number) kind += c;
  }
  return kind;
}

/// Each kind of warning once, in the words of the first column that has it.
std::vector<std::string> gather_warnings(std::span<const ColumnReport> columns) {
  std::map<std::string, std::size_t> unreported;
  for (const ColumnReport& column : columns) {
    for (const std::string& warning : column.summary.warnings) ++unreported[kind_of(warning)];
  }
  std::vector<std::string> lines;
  for (std::size_t j = 0; j < columns.size(); ++j) {
    for (const std::string& warning : columns[j].summary.warnings) {
      const std::size_t count = std::exchange(unreported[kind_of(warning)], 0);
      if (count == 0) continue;
      const std::string others = count > 1 ? fmt::format(" (and {} more like it)", count - 1) : "";
      lines.push_back(fmt::format("column {}{}: {}", j + 1, others, warning));
    }
  }
  return lines;
}

/// The columns share their options, and so their list of checks.
Verification gather_verification(std::span<const ColumnReport> columns) {
  Verification all;
  for (const ColumnReport& column : columns) {
    all.conclusive = all.conclusive && column.verification->conclusive;
    all.residual_norm = std::hypot(all.residual_norm, column.verification->residual_norm);
    all.normal_residual_norm =
        std::hypot(all.normal_residual_norm, column.verification->normal_residual_norm);
  }
  for (std::size_t k = 0; k < columns.front().verification->checks.size(); ++k) {
    const auto worst = std::ranges::max_element(
        columns, {}, [k](const ColumnReport& column) { return severity(column.verification->checks[k]); });
    Check& check = all.checks.emplace_back(worst->verification->checks[k]);
    check.note = fmt::format("column {}: {}", worst - columns.begin() + 1, check.note);
  }
  return all;
}

void add(Summary& all, const Summary& one) {
  for (const auto norm : {&Summary::rhs_norm, &Summary::residual_norm, &Summary::normal_residual_norm,
                          &Summary::solution_norm}) {
    all.*norm = std::hypot(all.*norm, one.*norm);
  }
  all.iterations = std::max(all.iterations, one.iterations);
  all.matrix_norm = std::max(all.matrix_norm, one.matrix_norm);
  all.condition_estimate = std::max(all.condition_estimate, one.condition_estimate);
  all.error_estimate = all.error_estimate && one.error_estimate
                           ? std::max(all.error_estimate, one.error_estimate)
                           : std::nullopt;
  all.precondition_seconds = std::max(all.precondition_seconds, one.precondition_seconds);
  all.step = std::min(all.step, one.step);
  if (one.damp != all.damp) all.damp = std::nan("");
  if (one.stopped_by != all.stopped_by) all.stopped_by.reset();
  if (one.abandoned_method) {
    all.method = one.method;
    all.precondition = one.precondition;
    all.multigrid = one.multigrid;
    all.abandoned_method = one.abandoned_method;
  }
}

}  // namespace

Terms terms_of(const SolveOptions& options) {
  Terms terms{.damp = options.damp,
              .damp_rule = options.damp_rule,
              .dampings = options.dampings,
              .prior = static_cast<bool>(options.prior),
              .l1 = options.l1,
              .lower = origin_of(options.lower),
              .upper = origin_of(options.upper),
              .cones = options.cones.size(),
              .noise = options.noise,
              .noises = options.noises,
              .shape = options.shape,
              .tv = options.tv,
              .smooth = options.smooth,
              .real = options.real};
  if (const Weights& weights = options.weights)
    terms.weights = weights.is_sirt() ? "sirt" : weights.is_row_norms() ? "rows" : "given";
  return terms;
}

const char* Terms::gradient_name() const {
  // With l1 or constraints, the proximal step over its length takes the gradient's place.
  const bool proximal = l1 > 0 || tv > 0 || cones > 0 || lower.index() > 0 || upper.index() > 0;
  return proximal                                           ? "|prox grad|"
         : is_damped() || smooth > 0 || weights.index() > 0 ? "|gradient|"
                                                            : "|A^H r|";
}

const ColumnReport& SolveReport::worst_column() const {
  return *std::ranges::max_element(
      columns, {}, [](const ColumnReport& column) { return severity(column.summary.status); });
}

std::vector<std::size_t> SolveReport::notable_columns(std::size_t most) const {
  std::vector<std::size_t> order(columns.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t j) { return std::pair(columns[j].succeeded(), j); });
  order.resize(std::min(order.size(), most));
  std::ranges::sort(order);
  return order;
}

ColumnReport SolveReport::overall() const {
  ColumnReport all = columns.front();
  all.summary.history.clear();
  if (columns.size() > 1) {
    for (const ColumnReport& column : std::span(columns).subspan(1)) {
      add(all.summary, column.summary);
      all.objective += column.objective;
    }
    // Beside a list, the damping that matters is the one that was chosen.
    if (terms.damp_rule != DampingRule::given && !terms.dampings.empty())
      all.summary.damp = columns.back().summary.damp;
    all.summary.status = worst_column().summary.status;
    all.summary.warnings = gather_warnings(columns);
    if (all.verification) all.verification = gather_verification(columns);
  }
  all.summary.warnings.insert(all.summary.warnings.begin(), warnings.begin(), warnings.end());
  return all;
}

}  // namespace warpsolve::report
