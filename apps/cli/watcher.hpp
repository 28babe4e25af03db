#pragma once

#include <csignal>
#include <optional>
#include <stop_token>
#include <vector>
#include <warpsolve/options.hpp>

#include "kernels/core/stopwatch.hpp"

namespace warpsolve::cli {

/// While it lives, SIGINT and SIGTERM cancel the solve rather than end the program. One at a time.
class Interruption {
 public:
  Interruption();
  ~Interruption();
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;

  [[nodiscard]] std::stop_token token() const { return source_.get_token(); }
  /// Passes a signal on to the token, which a signal handler may not touch.
  void poll();

 private:
  std::stop_source source_;
  struct sigaction previous_interrupt_{};
  struct sigaction previous_terminate_{};
};

/// One line on standard error, if that is a terminal; erased at the end.
class ProgressBar {
 public:
  ProgressBar(const SolveOptions& options, ScalarType scalar, std::size_t columns, bool wanted);
  ~ProgressBar();
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;

  void update(const Progress& progress);

 private:
  struct Column {
    std::optional<Progress> first;
    double done = 0;
  };

  [[nodiscard]] double fraction(const Progress& first, const Progress& progress) const;

  const SolveOptions& options_;
  double tolerance_;
  bool enabled_;
  bool drawn_ = false;
  detail::Stopwatch clock_;
  double next_draw_ = 0.2;  // A solve that is over in a blink shows nothing.
  std::vector<Column> columns_;
};

}  // namespace warpsolve::cli
