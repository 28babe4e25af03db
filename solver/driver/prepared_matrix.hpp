// An engine, with all that one solver keeps from one solve to the next.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>
#include <warpsolve/summary.hpp>

#include "solver/driver/constraints.hpp"
#include "solver/driver/findings.hpp"
#include "solver/driver/kept_inverse.hpp"
#include "solver/driver/kept_scales.hpp"
#include "solver/driver/null_space.hpp"
#include "solver/driver/preconditioning.hpp"
#include "solver/driver/strategy.hpp"
#include "solver/driver/subsets.hpp"
#include "solver/driver/workspace.hpp"

namespace warpsolve::detail {

class PreparedMatrix;

/// A matrix that is made from another and solved in its place: see reformulation/.
struct Derived {
  std::unique_ptr<PreparedMatrix> matrix;
  Setup setup;
};

/// Which rows are stacked under a matrix.
struct Penalty {
  bool has_identity = false;
  ImageShape image{};  ///< Whose differences follow.

  bool operator==(const Penalty&) const = default;
};

class PreparedMatrix {
 public:
  PreparedMatrix(std::shared_ptr<Engine> engine, ScalarType scalar, bool check_operator = true);
  ~PreparedMatrix();
  PreparedMatrix(const PreparedMatrix&) = delete;
  PreparedMatrix& operator=(const PreparedMatrix&) = delete;

  /// Another on the same copy of the matrix, whose values must then stay, and whose stream must be its own.
  /// Only one may work at a time, but it may while the others wait in on_progress: that is how solves take
  /// turns.
  [[nodiscard]] std::unique_ptr<PreparedMatrix> sibling() const;

  [[nodiscard]] Engine& engine() const { return *engine_; }
  [[nodiscard]] const OperatorFacts& facts() const { return engine_->matrix().facts(); }
  [[nodiscard]] Ranks& ranks() const { return engine_->context().ranks(); }
  [[nodiscard]] std::int64_t all_rows() const {
    return static_cast<std::int64_t>(ranks().sum_of(static_cast<double>(facts().rows)));
  }
  [[nodiscard]] Precision precision() const { return precision_; }
  /// An operator that the user vouches for.
  [[nodiscard]] bool is_trusted() const { return is_trusted_; }

  Findings& findings() { return *findings_; }
  RowWeights& weights() { return *weights_; }
  Constraints& constraints() { return constraints_; }
  Preconditioning& preconditioning() { return preconditioning_; }
  /// One for each Remedy.
  std::span<KeptInverse> inverses() { return inverses_; }
  KeptInverse& inverse_for(const Attempt& attempt) {
    return inverses_.at(static_cast<std::size_t>(remedy_in(attempt)));
  }
  ScalesKeeper& scales() { return scales_; }
  NullSpace& null_space(const LoadedWeights& weights);
  Workspace& workspace() { return workspace_; }
  /// It keeps its graphs, so it is made once for each variant.
  Program& program(const Recipe& recipe);

  /// Those that the options ask for. Only the latest are kept.
  const KeptSubsets& subsets(const SolveOptions& options);
  /// `setup` is this matrix's.
  [[nodiscard]] Derived derive(ScalarType scalar, const GivenMatrix& matrix, Setup setup) const;
  void release_derived();

  void replace_values(const CsrArrays& arrays);
  void forget_findings();

  /// Results must not depend on the clock.
  bool deterministic = false;
  /// What amg or ilu may take, where someone keeps a budget. With none, `automatic` does without them.
  double remedy_bytes = infinity;
  /// A first attempt that was slow, and the one that took over.
  std::optional<std::pair<Attempt, Attempt>> shortcut;
  std::optional<Derived> real_form;
  std::optional<std::pair<Penalty, Derived>> penalised_form;
  /// Set during a solve, whose vectors a call from one of its callbacks would overwrite.
  bool busy = false;
  /// Those that the engine refers to, over MPI.
  std::shared_ptr<Ranks> owned_ranks;

 private:
  std::shared_ptr<Engine> engine_;
  Precision precision_;
  bool is_trusted_;
  std::optional<Findings> findings_;
  std::optional<RowWeights> weights_;
  Constraints constraints_;
  Preconditioning preconditioning_;
  std::array<KeptInverse, remedy_count> inverses_;
  ScalesKeeper scales_;
  std::array<NullSpace, 2> null_spaces_;  ///< Without weights, and with the latest.
  Workspace workspace_;
  std::vector<std::pair<Recipe, std::unique_ptr<Program>>> programs_;
  std::optional<KeptSubsets> subsets_;
};

}  // namespace warpsolve::detail
