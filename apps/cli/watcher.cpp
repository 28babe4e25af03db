#include "apps/cli/watcher.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <string>

#include "apps/cli/console.hpp"
#include "kernels/core/precision.hpp"
#include "solver/options/terms.hpp"

namespace warpsolve::cli {
namespace {

std::atomic<bool> signalled{false};

constexpr const char* erase_line = "\r\033[K";

std::size_t terminal_width() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col : 80;
}

}  // namespace

Interruption::Interruption() {
  struct sigaction action{};
  action.sa_handler = [](int) { signalled = true; };
  action.sa_flags = SA_RESTART;
  sigaction(SIGINT, &action, &previous_interrupt_);
  sigaction(SIGTERM, &action, &previous_terminate_);
}

Interruption::~Interruption() {
  sigaction(SIGINT, &previous_interrupt_, nullptr);
  sigaction(SIGTERM, &previous_terminate_, nullptr);
}

void Interruption::poll() {
  if (signalled.exchange(false)) source_.request_stop();
}

ProgressBar::ProgressBar(const SolveOptions& options, ScalarType scalar, std::size_t columns, bool wanted)
    : options_(options),
      tolerance_(options.tolerance.value_or(detail::default_tolerance(options, detail::Precision{scalar}))),
      enabled_(wanted && isatty(STDERR_FILENO) == 1),
      columns_(columns) {}

ProgressBar::~ProgressBar() {
  if (drawn_) print_aside(erase_line);
}

/// Of whichever end is nearest. Norms fall about geometrically, so the way to a goal is in digits.
double ProgressBar::fraction(const Progress& first, const Progress& progress) const {
  const auto limit = static_cast<double>(options_.iterations.value_or(options_.max_iterations));
  double done = static_cast<double>(progress.iteration) / limit;
  if (options_.iterations) return std::fmin(done, 1.0);
  const double digits = std::log(tolerance_);
  const double fall = std::log(progress.residual_norm / first.residual_norm);
  done = std::fmax(
      done, std::fmin(fall, std::log(progress.normal_residual_norm / first.normal_residual_norm)) / digits);
  if (options_.noise && options_.damp_rule == DampingRule::given)
    done = std::fmax(done, fall / std::log(*options_.noise / first.residual_norm));
  return std::fmin(done, 1.0);
}

void ProgressBar::update(const Progress& progress) {
  if (!enabled_) return;
  Column& column = columns_.at(progress.column);
  const bool testing = progress.iteration == 0;
  if (!testing) {
    if (!column.first) column.first = progress;
    column.done = fraction(*column.first, progress);
  }
  if (clock_.seconds() < next_draw_) return;
  next_draw_ = clock_.seconds() + 0.1;

  double done = 0;
  for (const Column& each : columns_) done += each.done / static_cast<double>(columns_.size());
  if (options_.time_limit) done = std::fmin(std::fmax(done, clock_.seconds() / *options_.time_limit), 1.0);
  constexpr int cells = 20;
  const std::string filled(static_cast<std::size_t>(done * cells), '#');
  const std::string which =
      columns_.size() > 1 ? fmt::format("column {}/{}  ", progress.column + 1, columns_.size()) : "";
  const std::string normal = std::isnan(progress.normal_residual_norm)
                                 ? ""
                                 : fmt::format("|A^H r| {:.2e}  ", progress.normal_residual_norm);
  const std::string state = testing ? "testing the matrix  "
                                    : fmt::format("{}iteration {}  |r| {:.2e}  {}", which, progress.iteration,
                                                  progress.residual_norm, normal);
  const std::string line = fmt::format("[{:<{}}] {}{:.0f} s", filled, cells, state, clock_.seconds());
  print_aside(erase_line + line.substr(0, terminal_width() - 1));
  drawn_ = true;
}

}  // namespace warpsolve::cli
