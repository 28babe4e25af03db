// Sets one system's goals, and decides what is made of each way that its iteration stops: an end with some
// status, lower goals, or a new start from x.
#pragma once

#include <optional>
#include <warpsolve/summary.hpp>

#include "solver/driver/doubts.hpp"
#include "solver/driver/pace.hpp"

namespace warpsolve::detail {

class Judge {
 public:
  Judge(const Solve& solve, const Problem& problem, const System& system)
      : solve_(solve),
        problem_(problem),
        options_(problem.options),
        system_(system),
        doubts_(solve, problem, system) {}

  /// Once the system has begun.
  void set_goals();

  [[nodiscard]] bool is_open() const { return !status_; }
  /// Its iteration has stopped, and needs a measurement and then decide().
  [[nodiscard]] bool is_waiting() const { return is_open() && monitor().outcome != Outcome::running; }
  [[nodiscard]] bool is_measured() const { return measured_.has_value(); }

  /// Where the iteration has stopped only for that, sets it going again or hands over to or from a remedy.
  void review_pace();
  /// Spares a dear operator the measurement, where the method's own norms show that it must go on.
  void forecast();
  void take_measurement();
  void forget_measurement() { measured_.reset(); }
  /// Confirms on x what the iteration saw, or sets it going again. It may be waiting again afterwards.
  void decide();
  void end(Status status);
  /// Once it has ended and been measured, and before x is stored.
  void close();

  /// These are for a system that is closed. The first is empty unless another attempt should take over.
  [[nodiscard]] std::optional<Handover> handover() const;
  [[nodiscard]] Status status() const { return *status_; }
  [[nodiscard]] std::optional<StoppingTest> stopped_by() const { return stopped_by_; }
  /// Whether it was the gradient that passed the scaled test, and so b may be out of reach.
  [[nodiscard]] bool is_stationary() const { return scaled_stop_ == StoppingTest::normal_residual; }
  [[nodiscard]] bool is_solved() const { return scaled_stop_ == StoppingTest::residual; }
  [[nodiscard]] bool is_ill_posed() const { return ill_posed_; }
  [[nodiscard]] const Assessment& assessment() const { return *assessment_; }
  [[nodiscard]] const Accuracy& accuracy() const { return accuracy_; }
  [[nodiscard]] bool looks_singular(double share) const;

 private:
  /// A status, or nothing where the solve goes on.
  using Decision = std::optional<Status>;
  static constexpr Measurement unmeasured{infinity, infinity, infinity};

  static bool is_answer(Status status) { return Summary{.status = status}.has_answer(); }
  [[nodiscard]] Monitor& monitor() const { return system_.control().monitor; }
  [[nodiscard]] bool is_krylov() const { return problem_.method.krylov; }
  [[nodiscard]] std::int64_t most_iterations() const {
    return options_.iterations.value_or(options_.max_iterations);
  }
  [[nodiscard]] std::int64_t patience() const;
  [[nodiscard]] bool has_skipped_a_damped_answer() const;
  [[nodiscard]] bool has_gained() const;
  [[nodiscard]] std::optional<Setback> setback() const;
  [[nodiscard]] bool has_run_off() const;
  void watch_pace();
  /// The iteration also stops for each review of its pace.
  void stop_at(std::int64_t limit);

  Assessment& assess();
  Decision verdict(Outcome outcome);
  std::optional<StoppingTest> passed_test();
  std::optional<Status> status_at_rounding(double earlier_residual);
  [[nodiscard]] std::optional<StoppingTest> test_within_rounding(const Accuracy& accuracy) const;
  Decision answer(Status status, bool is_final);
  Decision go_on(Outcome outcome);
  Decision after_goal();
  Decision after_review();
  Decision after_gradient_steps_stalled();
  Decision after_krylov_stopped(Outcome outcome);
  void aim_lower(double shortfall);
  void keep_answer();
  void return_to_kept_answer();

  const Solve& solve_;
  const Problem& problem_;
  const SolveOptions& options_;
  const System& system_;
  Doubts doubts_;
  std::optional<Measurement> measured_;
  std::optional<Assessment> assessment_;
  Accuracy accuracy_;
  std::optional<Status> status_;
  std::optional<StoppingTest> stopped_by_;
  std::optional<StoppingTest> scaled_stop_;
  std::optional<Setback> setback_;
  bool measures_again_ = false;
  bool must_end_ = false;
  bool ill_posed_ = false;
  int false_alarms_ = 0;
  /// The norms as documented, and in each view.
  std::array<Measurement, 3> at_last_stall_{unmeasured, unmeasured, unmeasured};
  std::optional<Measurement> at_last_review_;
  /// An x that passed the tests, while more iterations try to settle a doubt by this deadline.
  Buffer<std::byte> kept_answer_;
  std::optional<std::int64_t> deadline_;
  std::int64_t first_answer_at_ = 0;
  std::optional<PaceWatch> pace_;
  std::int64_t began_at_ = 0;
  std::int64_t limit_ = 0;
  Remedy remedy_ = Remedy::multigrid;
};

}  // namespace warpsolve::detail
