// Which method and preconditioner a solve tries, and in what order: pure functions of the matrix's facts, the
// options and how the last attempt ended.
#pragma once

#include <bitset>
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
  bool allows_remedies = true;
};

/// The strong preconditioners that may take over from an attempt that is slow, in the order that they are
/// tried. The last two are of the normal equations, for least squares.
enum class Remedy : std::uint8_t { multigrid, factors, normal_multigrid, normal_factors };
inline constexpr std::size_t remedy_count = 4;

struct Attempt {
  Method method = Method::landweber;
  Preconditioner precondition = Preconditioner::none;  ///< Never `automatic` or `unspecified`.
  bool tentative = false;                              ///< Another takes over if this one falters.
  Sides scaled = Sides::none;                          ///< Where the matrix is uneven.
  bool from_zero = false;    ///< It ignores the start, which damping too slight to act would leave in x.
  bool is_optional = false;  ///< Its preconditioner is the strategy's own choice, and may be done without.
  bool has_strayed = false;  ///< An earlier one found a solution, but not the least-norm one.
  bool keeps_norm = false;   ///< Null vectors are too many to take out of x, so a remedy must add none.
  Method plain_method = Method::automatic;  ///< What then goes on.
  std::bitset<remedy_count> remedies{};     ///< Those that the route has left.

  bool operator==(const Attempt&) const = default;
};

/// Why a tentative attempt was given up.
enum class Setback : std::uint8_t {
  failed,    ///< It broke down, stagnated or diverged.
  singular,  ///< It showed that the system has no solution, or that the matrix is singular.
  strayed,  ///< It found one of many solutions, and there are too many null vectors to make it the right one.
  deflated,  ///< It was given up, but null vectors have since been found that will come out of b.
  slow,      ///< A remedy is ready, and should finish sooner.
};

struct Handover {
  Setback setback = Setback::failed;
  Remedy remedy = Remedy::multigrid;  ///< If it was slow.

  bool operator==(const Handover&) const = default;
};

/// Those whose scaling leaves the solution of a consistent system as it is, given full rank.
Sides sides_to_scale(std::int64_t rows, std::int64_t cols, const SolveOptions& options);
bool depends_on_symmetry(const MatrixFacts& matrix, const SolveOptions& options);
/// Refuses a method or a preconditioner that the matrix rules out.
Attempt first_attempt(const MatrixFacts& matrix, const SolveOptions& options);
/// Those that could take over from it directly.
std::vector<Remedy> remedies_of(const Attempt& attempt);
Attempt with_remedy(Attempt slow, Remedy remedy);
/// The one whose preconditioner it has, named or not.
Remedy remedy_in(const Attempt& attempt);
/// `last` was tentative, and its setback is not slowness.
Attempt next_attempt(const MatrixFacts& matrix, Attempt last, Setback setback);
/// Every attempt that might be made, whatever the symmetry and the setbacks.
std::vector<Attempt> possible_attempts(MatrixFacts matrix, const SolveOptions& options);

/// Refuses options that cannot run over MPI.
void require_splittable(const SolveOptions& options, bool arrays_differ_by_column = false);

}  // namespace warpsolve::detail
