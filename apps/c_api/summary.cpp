#include "apps/c_api/summary.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "apps/c_api/arrays.hpp"
#include "apps/c_api/boundary.hpp"

using namespace warpsolve;
using namespace warpsolve::c_api;

namespace {

const Summary& column_of(const warpsolve_summary* summary, std::int64_t column) {
  const auto& columns = present(summary, "the summary").columns;
  if (column < 0 || column >= std::ssize(columns))
    refuse("there is no column {}: the summary has {}, counted from 0", column, columns.size());
  return columns[column];
}

/// Every to_string() gives a literal, which ends in a null.
template <class Choice>
const char* name_or_empty(std::optional<Choice> choice) {
  return choice ? to_string(*choice).data() : "";
}

}  // namespace

warpsolve_summary::warpsolve_summary(std::vector<Summary> summaries) : columns(std::move(summaries)) {
  for (const Summary& column : columns) {
    warnings.push_back(fmt::format("{}", fmt::join(column.warnings, "\n")));
    level_sizes.push_back(column.multigrid ? fmt::format("{}", fmt::join(column.multigrid->level_sizes, "\n"))
                                           : "");
  }
}

void warpsolve_summary_destroy(warpsolve_summary* summary) { delete summary; }

warpsolve_code warpsolve_summary_number(const warpsolve_summary* summary, int64_t column, const char* name,
                                        double* value) {
  return guarded([&] {
    constexpr double absent = std::numeric_limits<double>::quiet_NaN();
    const Summary& one = column_of(summary, column);
    const auto of_multigrid = [&](auto member) {
      return one.multigrid ? static_cast<double>(*one.multigrid.*member) : absent;
    };
    look_up(name, value,
            {{"has_answer", one.has_answer() ? 1 : 0},
             {"iterations", one.iterations},
             {"tolerance", one.tolerance},
             {"rhs_norm", one.rhs_norm},
             {"residual_norm", one.residual_norm},
             {"normal_residual_norm", one.normal_residual_norm},
             {"solution_norm", one.solution_norm},
             {"matrix_norm", one.matrix_norm.value_or(absent)},
             {"condition_estimate", one.condition_estimate.value_or(absent)},
             {"error_estimate", one.error_estimate.value_or(absent)},
             {"step", one.step.value_or(absent)},
             {"seconds", one.seconds},
             {"precondition_seconds", one.precondition_seconds},
             {"history_length", one.history.size()},
             {"damp", one.damp},
             {"subsets", one.subsets > 0 ? one.subsets : absent},
             {"operator_complexity", of_multigrid(&Multigrid::operator_complexity)},
             {"block_size", of_multigrid(&Multigrid::block_size)},
             {"single_precision", of_multigrid(&Multigrid::single_precision)},
             {"lean", of_multigrid(&Multigrid::lean)},
             {"refreshed", of_multigrid(&Multigrid::refreshed)}});
  });
}

warpsolve_code warpsolve_summary_text(const warpsolve_summary* summary, int64_t column, const char* name,
                                      const char** value) {
  return guarded([&] {
    const Summary& one = column_of(summary, column);
    look_up(name, value,
            {{"status", name_or_empty<Status>(one.status)},
             {"stopped_by", name_or_empty(one.stopped_by)},
             {"method", name_or_empty<Method>(one.method)},
             {"abandoned_method", name_or_empty(one.abandoned_method)},
             {"precondition", to_string(one.precondition).data()},
             {"solution", to_string(one.solution).data()},
             {"level_sizes", summary->level_sizes[column].c_str()},
             {"warnings", summary->warnings[column].c_str()}});
  });
}

warpsolve_code warpsolve_summary_history(const warpsolve_summary* summary, int64_t column, const char* name,
                                         warpsolve_array norms) {
  return guarded([&] {
    const std::vector<Progress>& history = column_of(summary, column).history;
    double Progress::* norm = nullptr;
    look_up(name, &norm,
            {{"residual_norm", &Progress::residual_norm},
             {"normal_residual_norm", &Progress::normal_residual_norm}});
    const std::span<double> out = host_doubles(norms, "norms");
    if (out.size() != history.size())
      refuse("norms has {} elements, but the history has {}", out.size(), history.size());
    std::ranges::transform(history, out.begin(), norm);
  });
}
