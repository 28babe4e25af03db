#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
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
  std::string text = row("verification", "{}", verification.passed() ? passed : "FAILED");
  for (const Check& check : verification.checks) {
    const std::string figures =
        check.figure ? fmt::format("{:.1e} (allowed {:.1e})  ", *check.figure, *check.allowance) : "";
    text += fmt::format("  {:<22}{:<9}{}{}\n", check.name, to_string(check.verdict), figures, check.note);
  }
  return text;
}

std::string describe_status(const Summary& summary) {
  const char* test = !summary.stopped_by                            ? ""
                     : summary.stopped_by == StoppingTest::residual ? ", by the test on |r|"
                                                                    : ", by the test on |A^H r|";
  return row("status", "{} after {} iteration{}{}", to_string(summary.status), summary.iterations,
             summary.iterations == 1 ? "" : "s", test);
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
  const Summary& summary = report.summary;
  std::string text = describe_status(summary) + describe(summary.setup);
  if (!report.rhs_was_given) text += row("b", "A*1, as no right-hand side was given");
  if (!report.promoted.empty())
    text += row("promoted", "{}, from real to complex", fmt::join(report.promoted, " and "));
  text += row("method", "{}{}", to_string(summary.method),
              summary.step ? fmt::format(", step {:.4g}", *summary.step) : "");
  text +=
      row("|r|", "{:.6g}{}", summary.residual_norm,
          summary.rhs_norm > 0 ? fmt::format(" = {:.3g} |b|", summary.residual_norm / summary.rhs_norm) : "");
  text += row("|A^H r|", "{:.6g}", summary.normal_residual_norm);
  text += row("|x|", "{:.6g}", summary.solution_norm);
  text += row("seconds", "read {:.3g}, setup {:.3g}, solve {:.3g}", report.read_seconds,
              summary.setup.seconds, summary.seconds);
  return report.verification ? text + describe(*report.verification, summary.has_answer()) : text;
}

std::string to_text(const MatrixReport& report) {
  const RowLengths& rows = report.row_lengths;
  return row("file", "{} {} {}", to_string(report.header.format), to_string(report.header.field),
             to_string(report.header.symmetry)) +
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
