// Which method and preconditioner a solve tries, and in what order: pure functions of the matrix's facts, the
// options and how the last attempt ended.
#pragma once

#include <vector>
#include <warpsolve/options.hpp>

#include "solver/survey/survey.hpp"

namespace warpsolve::detail {

struct MatrixFacts {
  std::int64_t rows = 0;  ///< Of all ranks.
  std::int64_t cols = 0;
  bool complex = false;
  double epsilon = 0;
  bool has_entries = true;
  bool has_adjoint = true;
  bool split = false;  ///< Its rows are, over ranks.
  bool has_users_preconditioner = false;
  /// |A x - A^H x| / |A x| for a random x. It is read only where depends_on_symmetry() says so.
  double asymmetry = 0;
  bool allows_multigrid = true;
};

struct Attempt {
  Method method = Method::landweber;
  Preconditioner precondition = Preconditioner::none;  ///< Never `automatic` or `unspecified`.
  bool tentative = false;                              ///< Another takes over if this one falters.
  Sides scaled = Sides::none;                          ///< Where the matrix is uneven.
  bool from_zero = false;    ///< It ignores the start, which damping too slight to act would leave in x.
  bool is_paced = false;     ///< Multigrid takes over if this one is slow.
  bool is_optional = false;  ///< Its preconditioner is the strategy's own choice, and may be done without.

  bool operator==(const Attempt&) const = default;
};

/// Why a tentative attempt was given up.
enum class Setback : std::uint8_t {
  failed,    ///< It broke down, stagnated or diverged.
  singular,  ///< It showed that the system has no solution, or that the matrix is singular.
  strayed,  ///< It found one of many solutions, and there are too many null vectors to make it the right one.
  deflated,  ///< It was given up, but null vectors have since been found that will come out of b.
  slow,      ///< Multigrid is ready, and should finish sooner.
};

/// Those whose scaling leaves the solution of a consistent system as it is, given full rank.
Sides sides_to_scale(std::int64_t rows, std::int64_t cols, const SolveOptions& options);
bool depends_on_symmetry(const MatrixFacts& matrix, const SolveOptions& options);
/// Refuses a method or a preconditioner that the matrix rules out.
Attempt first_attempt(const MatrixFacts& matrix, const SolveOptions& options);
/// What takes over from a paced attempt that is slow.
Attempt with_multigrid(const Attempt& paced);
/// `last` was tentative.
Attempt next_attempt(const MatrixFacts& matrix, Attempt last, Setback setback);
/// Every attempt that might be made, whatever the symmetry and the setbacks.
std::vector<Attempt> possible_attempts(MatrixFacts matrix, const SolveOptions& options);

/// Refuses options that cannot run over MPI.
void require_splittable(const SolveOptions& options);

}  // namespace warpsolve::detail
