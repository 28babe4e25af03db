// One right-hand side under one method: its scale, its goals, and what is made of each way that it stops.
#pragma once

#include <optional>
#include <warpsolve/options.hpp>
#include <warpsolve/summary.hpp>

#include "solver/prepared_matrix.hpp"
#include "solver/stopping.hpp"
#include "solver/stopwatch.hpp"

namespace warpsolve::detail {

struct Attempt {
  PreparedMatrix& matrix;
  const Setup& setup;
  const SolveOptions& options;
  const Stopwatch& clock;
  Method method;
  bool tentative;  ///< Another method takes over if this one falters.
  int seed = 0;    ///< Of the noise that stands for a null b.
};

/// What all the columns share. The norms are as TermLoader gives them, or 0 if the solve needs none.
struct Problem {
  Attempt attempt;
  LoadedTerms terms;
  double matrix_squared = 0;
  double scaled_squared = 0;
  double adjoint_error = 0;
  LineScales lines{};
};

class Column {
 public:
  /// The lane has been loaded. `index` is empty for a lone right-hand side.
  Column(const Problem& problem, int lane, Summary& summary, std::optional<std::size_t> index);

  /// Refuses inputs that are not finite. False if the solve should start from zero.
  [[nodiscard]] bool keeps_start() const;
  void choose_scale(bool start_is_users);
  void begin();

  [[nodiscard]] bool is_open() const { return !status_; }
  /// Its iteration has stopped, and needs a measurement and then judge().
  [[nodiscard]] bool is_waiting() const { return is_open() && monitor().outcome != Outcome::running; }
  [[nodiscard]] bool is_measured() const { return norms_.has_value(); }
  [[nodiscard]] bool is_abandoned() const;
  [[nodiscard]] Exponents exponents() const { return exponents_; }
  [[nodiscard]] Progress progress(std::int64_t iteration, SquaredNorms norms) const;

  void take_measurement() { norms_ = engine().measurement(lane_); }
  void forget_measurement() { norms_.reset(); }
  /// Confirms on x what the iteration saw, or sets it going again.
  void judge();
  void end(Status status) { status_ = status; }
  /// `loss` is the norm of what x could not hold.
  void report(double loss);

 private:
  [[nodiscard]] Engine& engine() const { return problem_.attempt.matrix.engine(); }
  [[nodiscard]] Precision precision() const { return problem_.attempt.matrix.precision(); }
  [[nodiscard]] Monitor& monitor() const { return engine().control(lane_).monitor; }
  [[nodiscard]] bool is_landweber() const { return problem_.attempt.method == Method::landweber; }
  [[nodiscard]] StoppingRules rules() const;
  [[nodiscard]] std::string name_of(const char* vector) const;
  [[nodiscard]] std::optional<double> condition_estimate() const;
  [[nodiscard]] bool looks_singular(double share) const;
  [[nodiscard]] InputNorms input_norms() const;
  [[nodiscard]] int step_exponent() const;
  [[nodiscard]] double least_condition() const;
  [[nodiscard]] bool has_skipped_a_damped_answer() const;

  void set_goals();
  std::optional<Status> verdict(Outcome outcome);
  void aim_lower();
  std::optional<Status> after_landweber_stalled();
  std::optional<Status> after_krylov_stopped(Outcome outcome);

  const Problem& problem_;
  const SolveOptions& options_;
  int lane_;
  Summary& summary_;
  std::optional<std::size_t> index_;
  Exponents exponents_;
  double rhs_norm_ = 0;
  std::optional<Measurement> norms_;
  std::optional<Status> status_;
  std::optional<StoppingTest> stopped_by_;
  int false_alarms_ = 0;
  Measurement at_last_stall_{infinity, infinity, infinity, 0};
};

}  // namespace warpsolve::detail
