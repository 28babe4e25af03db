#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include <warpsolve/options.hpp>
#include <warpsolve/scalar.hpp>

namespace warpsolve {

enum class Status : std::uint8_t {
  converged,        ///< A stopping test holds, recomputed on the returned x.
  completed,        ///< The fixed number of iterations ran.
  noise_level,      ///< |r| has fallen to SolveOptions::noise.
  precision_limit,  ///< Rounding stopped progress short of the tolerance.
  iteration_limit,
  time_limit,
  diverged,
  breakdown,  ///< The method cannot go on, or its answer does not fit the scalar type.
  cancelled,
};

/// The inequality behind `converged` or `precision_limit`.
enum class StoppingTest : std::uint8_t {
  residual,         ///< On |r|, where r = b - A x.
  normal_residual,  ///< On |A^H r|.
};

std::string_view to_string(Status status);
std::string_view to_string(StoppingTest test);

/// What a Solver settled on when it was made.
struct Setup {
  Backend backend = Backend::cpu;  ///< Never `automatic`.
  std::string device{};            ///< The name of the CPU or GPU that does the work.
  std::string plan{};              ///< The matrix's layout and the reason for it, in words for people.
  ScalarType scalar = ScalarType::float64;
  std::int64_t rows = 0;
  std::int64_t cols = 0;
  std::int64_t nnz = 0;               ///< After summing repeated entries; 0 for an operator.
  std::size_t matrix_bytes = 0;       ///< Memory that the layout holds on that device, vectors aside.
  std::size_t peak_device_bytes = 0;  ///< The most GPU memory that preparing the matrix held at once.
  double seconds = 0;
  std::int64_t local_rows = 0;  ///< Fewer than `rows` only over MPI.
  int ranks = 1;  ///< Over MPI, the plan and the bytes are this rank's, and the sizes are the whole matrix's.
};

/// The hierarchy that `amg` built.
struct Multigrid {
  std::vector<std::int64_t> level_sizes{};  ///< Unknowns, finest first.
  double operator_complexity = 1;           ///< The entries of all levels, over the matrix's.
  int block_size = 1;                       ///< As given or detected.
  bool single_precision = false;
  bool lean = false;       ///< Memory was short, so it is smaller and takes more iterations.
  bool refreshed = false;  ///< It kept the coarsening that earlier values had.
};

/// How a solve ended. The norms are recomputed on the returned x, and those over rows are weighted.
struct Summary {
  Status status = Status::iteration_limit;
  std::optional<StoppingTest> stopped_by{};
  /// Reasons to doubt the answer and, when there is none, why not and what to try.
  std::vector<std::string> warnings{};
  Method method = Method::landweber;  ///< Never `automatic`.
  /// The method that `automatic` tried first and gave up, if any.
  std::optional<Method> abandoned_method{};
  Setup setup{};
  std::int64_t iterations = 0;  ///< With those of an abandoned method.
  double tolerance = 0;
  double rhs_norm = 0;
  /// |b - A x|. With damping, the stopping tests use hypot(residual_norm, damp * solution_norm).
  double residual_norm = 0;
  /// Of the objective's gradient, A^H W r - damp^2 x. With l1 or constraints, of the proximal step over its
  /// length, which is 1 / (1.05 matrix_norm^2). A NaN for an operator with no adjoint.
  double normal_residual_norm = 0;
  double solution_norm = 0;
  /// An estimate from below of the spectral norm, with weights and damping as rows, if the solve needed one.
  /// A Krylov method on an operator spends no products on it, and its estimate is rough.
  std::optional<double> matrix_norm{};
  /// Of the same matrix, once preconditioned, and from below. Landweber has none, and those of BiCGSTAB and
  /// GMRES are rough.
  std::optional<double> condition_estimate{};
  /// Landweber's last step.
  std::optional<double> step{};
  /// The automatic step proved too long and was shortened on the way.
  bool step_was_reduced = false;
  double seconds = 0;  ///< Right-hand sides that ran together share one time.
  std::vector<Progress> history{};
  Preconditioner precondition = Preconditioner::none;  ///< Never `automatic` or `unspecified`.
  double precondition_seconds = 0;  ///< The part of `seconds` that set it up; 0 if it was kept from before.
  /// Of |x - the solution| / |x|, erring high. There is none for a run that was meant to stop short of the
  /// solution, or where nothing bounds the error.
  std::optional<double> error_estimate{};
  SolutionKind solution = SolutionKind::least_norm;  ///< Which one was sought.
  std::optional<Multigrid> multigrid{};
  double damp = 0;  ///< As it was given or chosen.
  int subsets = 0;  ///< Of `sirt` and `mlem`.

  /// Whether x is an answer rather than just the last iterate.
  [[nodiscard]] bool has_answer() const {
    return status == Status::converged || status == Status::completed || status == Status::noise_level ||
           status == Status::precision_limit;
  }
};

}  // namespace warpsolve
