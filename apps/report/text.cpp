#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <string_view>
#include <utility>

#include "apps/report/report.hpp"

namespace warpsolve::report {
namespace {

template <class... Args>
std::string row(std::string_view label, fmt::format_string<Args...> format, Args&&... args) {
  return fmt::format("{:<14}{}\n", label, fmt::format(format, std::forward<Args>(args)...));
}

std::string describe(const Setup& setup) {
  return row("matrix", "{} x {}, {} entries, {}", setup.rows, setup.cols, setup.nnz,
             to_string(setup.scalar)) +
         row("back end", "{} on {}", to_string(setup.backend), setup.device) + row("plan", "{}", setup.plan);
}

std::string describe(const Verification& verification, bool has_answer) {
  const char* passed = has_answer ? "passed" : "passed: the figures are true of x, though it is no answer";
  if (!verification.conclusive)
    passed = "inconclusive: the figures are true of x, but nothing could judge x itself";
  std::string text = row("verification", "{}", verification.passed() ? passed : "FAILED");
  for (const Check& check : verification.checks) {
    const std::string figures =
        check.figure ? fmt::format("{:.1e} (allowed {:.1e})  ", *check.figure, *check.allowance) : "";
    text += fmt::format("  {:<22}{:<9}{}{}\n", check.name, to_string(check.verdict), figures, check.note);
  }
  return text;
}

std::string describe_status(const Summary& summary, const Terms& terms) {
  const std::string test =
      !summary.stopped_by
          ? ""
          : fmt::format(", by the test on {}",
                        summary.stopped_by == StoppingTest::residual ? "|r|" : terms.gradient_name());
  return row("status", "{} after {} iteration{}{}", to_string(summary.status), summary.iterations,
             summary.iterations == 1 ? "" : "s", test);
}

std::string describe_statuses(std::span<const ColumnReport> columns) {
  std::map<Status, std::size_t> counts;
  for (const ColumnReport& column : columns) ++counts[column.summary.status];
  std::vector<std::string> parts;
  parts.reserve(counts.size());
  for (const auto& [status, count] : counts) parts.push_back(fmt::format("{} {}", count, to_string(status)));
  return row("status", "{} columns: {}", columns.size(), fmt::join(parts, ", "));
}

std::string list_columns(const SolveReport& report) {
  constexpr std::size_t screenful = 10;
  const std::vector<ColumnReport>& columns = report.columns;
  const std::vector<std::size_t> order = report.notable_columns(screenful);
  const bool lists_damping = report.terms.damp_rule != DampingRule::given || !report.terms.dampings.empty();
  const auto damping = [&](const std::string& cell) {
    return lists_damping ? fmt::format("{:<13}", cell) : "";
  };
  constexpr std::string_view layout = "{}{:<17}{:<11}{:<12}{:<13}{}";
  std::string text = row("column", layout, damping("damp"), "status", "method", "iterations", "|r|", "|x|");
  for (const std::size_t j : order) {
    const Summary& summary = columns[j].summary;
    text += row(fmt::format("  {}", j + 1), layout, damping(fmt::format("{:.6g}", summary.damp)),
                to_string(summary.status), to_string(summary.method), summary.iterations,
                fmt::format("{:.6g}", summary.residual_norm), fmt::format("{:.6g}", summary.solution_norm));
  }
  if (order.size() < columns.size())
    text += row("", "and {} more, which --json lists", columns.size() - order.size());
  return text;
}

std::string describe_damping(const Terms& terms, const Summary& summary) {
  const std::string list =
      terms.dampings.empty() ? "" : fmt::format("{} dampings given", terms.dampings.size());
  const std::string used = std::isnan(summary.damp) ? "for each column" : fmt::format("{:.6g}", summary.damp);
  if (terms.damp_rule == DampingRule::given) return terms.dampings.size() > 1 ? list : "damp " + used;
  return fmt::format("damp {} as chosen by {}{}{}", used, to_string(terms.damp_rule),
                     list.empty() ? "" : ", ", list);
}

std::string describe(const Terms& terms, const Summary& summary) {
  std::vector<std::string> parts;
  const auto add = [&](std::string_view name, const Terms::Origin& origin) {
    if (const auto* value = std::get_if<double>(&origin))
      parts.push_back(fmt::format("{} {:.6g}", name, *value));
    if (const auto* text = std::get_if<std::string>(&origin))
      parts.push_back(fmt::format("{} {}", name, *text));
  };
  add("weights", terms.weights);
  if (terms.is_damped()) parts.push_back(describe_damping(terms, summary));
  if (terms.prior) add("prior", "given");
  if (terms.l1 > 0) add("l1", terms.l1);
  if (terms.tv > 0) add("tv", terms.tv);
  if (terms.smooth > 0) add("smooth", terms.smooth);
  if (!terms.shape.empty()) parts.push_back(fmt::format("shape {}", fmt::join(terms.shape, " x ")));
  if (terms.real) parts.emplace_back("real x");
  add("lower bound", terms.lower);
  add("upper bound", terms.upper);
  if (terms.cones > 0) parts.push_back(fmt::format("{} cone{}", terms.cones, terms.cones == 1 ? "" : "s"));
  if (terms.noise) add("noise", *terms.noise);
  if (!terms.noises.empty()) add("noise", "for each column");
  return parts.empty() ? "" : row("problem", "{}", fmt::join(parts, ", "));
}

std::string describe_method(const Summary& summary) {
  std::string text(to_string(summary.method));
  if (summary.subsets > 1) text += fmt::format(", {} subsets", summary.subsets);
  if (summary.abandoned_method)
    text += fmt::format(", after giving up {}", to_string(*summary.abandoned_method));
  if (summary.precondition != Preconditioner::none)
    text += fmt::format(", {} preconditioner", to_string(summary.precondition));
  if (summary.solution == SolutionKind::any) text += ", any solution";
  if (summary.step) text += fmt::format(", step {:.4g}", *summary.step);
  if (summary.condition_estimate)
    text += fmt::format(", condition estimate {:.3g}", *summary.condition_estimate);
  return row("method", "{}", text);
}

std::string describe(const std::optional<Multigrid>& multigrid) {
  if (!multigrid) return {};
  return row("multigrid", "levels of {}; operator complexity {:.2f}{}{}",
             fmt::join(multigrid->level_sizes, ", "), multigrid->operator_complexity,
             multigrid->block_size > 1 ? fmt::format("; {} unknowns to a node", multigrid->block_size) : "",
             multigrid->lean ? "; lean, for want of memory" : "");
}

std::string describe_norms(const ColumnReport& result, const Terms& terms) {
  const Summary& summary = result.summary;
  std::string text =
      row("|r|", "{:.6g}{}{}", summary.residual_norm,
          summary.rhs_norm > 0 ? fmt::format(" = {:.3g} |b|", summary.residual_norm / summary.rhs_norm) : "",
          terms.weights.index() > 0 ? ", weighted" : "");
  text += row(terms.gradient_name(), "{:.6g}", summary.normal_residual_norm);
  text += row("|x|", "{:.6g}", summary.solution_norm);
  if (summary.error_estimate)
    text += row("error", "{:.1e} |x|, as an estimate from above", *summary.error_estimate);
  const Objective& objective = result.objective;
  std::string penalties;
  const auto add = [&](bool is_present, std::string_view name, double value) {
    if (is_present) penalties += fmt::format(" + {} {:.6g}", name, value);
  };
  add(terms.is_damped(), "damping", objective.damping);
  add(terms.l1 > 0, "l1", objective.l1);
  add(terms.smooth > 0, "smooth", objective.smooth);
  add(terms.tv > 0, "tv", objective.tv);
  if (penalties.empty()) return text;
  return text + row("objective", "{:.6g} = misfit {:.6g}{}", objective.total(), objective.misfit, penalties);
}

}  // namespace

std::vector<std::string> usable_backends(const Devices& devices) {
  std::vector<std::string> names;
  for (const Backend backend : {Backend::cpu, Backend::cusparse, Backend::cuda}) {
    if (devices.supports(backend)) names.emplace_back(to_string(backend));
  }
  return names;
}

std::string to_text(const SolveReport& report) {
  const ColumnReport all = report.overall();
  const Summary& summary = all.summary;
  const bool many = report.columns.size() > 1;
  std::string text = many ? describe_statuses(report.columns) : describe_status(summary, report.terms);
  text += describe(summary.setup);
  if (!report.rhs_was_given) text += row("b", "A*1, as no right-hand side was given");
  for (const Conversion& conversion : report.conversions) {
    text += row(conversion.rounded ? "rounded" : "promoted", "{}, from {} to {}", conversion.operand,
                conversion.from, to_string(summary.setup.scalar));
  }
  text += describe(report.terms, summary) + describe_method(summary) + describe(summary.multigrid) +
          describe_norms(all, report.terms);
  text += row("seconds", "read {:.3g}, setup {:.3g}, solve {:.3g}", report.read_seconds,
              summary.setup.seconds, report.solve_seconds);
  if (many) text += list_columns(report);
  return all.verification ? text + describe(*all.verification, summary.has_answer()) : text;
}

std::string to_text(const MatrixReport& report) {
  const RowLengths& rows = report.row_lengths;
  const detail::FileHeader& header = report.header;
  const std::string content = header.dtype.empty()
                                  ? fmt::format("{} {}", to_string(header.field), to_string(header.symmetry))
                                  : header.dtype;
  return row("file", "{}, {} {}", to_string(header.kind), to_string(header.format), content) +
         describe(report.setup) + row("memory", "{} bytes", report.setup.matrix_bytes) +
         row("row lengths", "min {}, median {}, mean {:.4g}, max {}; {} empty", rows.min, rows.median,
             rows.mean, rows.max, rows.empty) +
         row("Frobenius", "{:.6g}", report.frobenius_norm);
}

std::string to_text(const BarrierReport& report) {
  std::string text =
      row("barrier", "{:.10g} ({})", report.barrier.total, report.convention) +
      row("cones", "{}, over {} elements, {}", report.cones, report.length, to_string(report.scalar)) +
      row("outside", "{}", report.barrier.outside) + row("margin", "{:.6g}", report.margin);
  if (const auto& step = report.max_step) {
    text += row("largest step", "{}", std::isinf(*step) ? "unbounded" : fmt::format("{:.10g}", *step));
  }
  return text + row("back end", "{} on {}", to_string(report.backend), report.device);
}

std::string to_text(const Devices& devices) {
  std::string text = row("warpsolve", "{}", version()) +
                     row("back ends", "{}", fmt::join(usable_backends(devices), ", ")) +
                     row("CPU", "{}, {} threads", devices.cpu_name, devices.cpu_threads);
  for (const GpuInfo& gpu : devices.gpus) {
    text += row(fmt::format("GPU {}", gpu.index), "{}, compute capability {}.{}, {:.1f} GiB", gpu.name,
                gpu.compute_capability / 10, gpu.compute_capability % 10,
                static_cast<double>(gpu.memory_bytes) / (1 << 30));
  }
  return devices.gpus.empty() ? text + row("GPU", "none: {}", devices.why_no_gpu) : text;
}

}  // namespace warpsolve::report
