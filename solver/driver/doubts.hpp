// What may still be wrong with an x that passes the stopping tests, and the work that settles it: more
// iterations, a probe of the matrix, or taking out of x its part in the null space.
#pragma once

#include "solver/driver/assessment.hpp"
#include "solver/driver/null_probe.hpp"

namespace warpsolve::detail {

/// Why an error may be large, which decides the advice.
enum class Cause : std::uint8_t { conditioning, scales, weak_damping, weak_l1 };

struct Accuracy {
  double error = infinity;  ///< Relative.
  double condition = 1;
  Cause cause = Cause::conditioning;
  bool in_doubt = false;  ///< The error may be large enough to warn of.
  bool may_not_be_least =
      false;  ///< It is a solution, but perhaps not the least-norm one that was asked for.
};

class Doubts {
 public:
  enum class Next : std::uint8_t {
    accept,
    iterate,        ///< Until the norms have fallen by shortfall().
    measure_again,  ///< x has changed.
    give_up,        ///< Another attempt must find the least-norm answer.
  };

  Doubts(const Solve& solve, const Problem& problem, const System& system)
      : solve_(solve), problem_(problem), options_(problem.options), system_(system) {}

  /// Tells it what the probes have found, if this solve has asked for one. What other solves have left behind
  /// then saves time, and changes no result.
  void inform(Assessment& assessment) const {
    if (has_probed_) assessment.take_note_of(problem_.null_space());
  }
  /// `is_final` says that no more iterations can be had.
  Next settle(Assessment& assessment, bool is_final);
  /// By what factor the norms should fall, as far as this assessment shows.
  [[nodiscard]] double shortfall(Assessment& assessment) const;
  /// How many more iterations that is worth, to a solve that has taken so many.
  [[nodiscard]] std::int64_t allowance(Assessment& assessment, std::int64_t taken) const;
  [[nodiscard]] Accuracy accuracy(Assessment& assessment) const;
  /// An error from here on gets a warning.
  [[nodiscard]] double threshold() const { return std::max(1e-2, 10 * problem_.tolerance()); }

 private:
  [[nodiscard]] bool is_strict() const;
  [[nodiscard]] double shortfall_of_doubt(Assessment& assessment) const;
  [[nodiscard]] bool may_probe() const;
  [[nodiscard]] bool may_stray() const;
  /// How far x may have strayed into the null space, had the matrix one.
  [[nodiscard]] double unprobed_stray(const Assessment& assessment) const;
  void probe(Assessment& assessment, ProbeGoal goal);
  Next settle_null_space(Assessment& assessment, bool is_final);
  Next project(Assessment& assessment);

  const Solve& solve_;
  const Problem& problem_;
  const SolveOptions& options_;
  const System& system_;
  std::optional<double> stray_;  ///< Relative, once the null space has settled it.
  int projections_ = 0;
  bool has_probed_ = false;
};

}  // namespace warpsolve::detail
