#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <stop_token>
#include <string_view>
#include <vector>
#include <warpsolve/method.hpp>
#include <warpsolve/problem.hpp>
#include <warpsolve/prox.hpp>
#include <warpsolve/span.hpp>

namespace warpsolve {

enum class Backend : std::uint8_t {
  automatic,  ///< A GPU if there is one and the matrix repays starting it, otherwise the CPU.
  cpu,
  cusparse,
  cuda,  ///< warpsolve's own kernels.
};

/// None changes the objective, but naming one implies SolutionKind::any.
enum class Preconditioner : std::uint8_t {
  none,
  diagonal,   ///< Jacobi for the square methods, and column scaling otherwise.
  block,      ///< Block Jacobi, for Krylov methods.
  user,       ///< The one given to Solver::set_preconditioner().
  automatic,  ///< The user's if there is one. Otherwise the summary names the choice.
  /// The user's if there is one. Otherwise `automatic` where the method is and the run is to a tolerance, or
  /// else `none`.
  unspecified,
  amg,  ///< Algebraic multigrid, for Krylov methods.
  ilu,  ///< Triangular factors, for Krylov methods: complete ones where the fill allows.
};

/// Which x is wanted where many fit equally well.
enum class SolutionKind : std::uint8_t {
  least_norm,  ///< The one nearest the start.
  any,
};

/// Where the damping comes from.
enum class DampingRule : std::uint8_t {
  given,
  discrepancy,  ///< It is chosen so that |r| equals SolveOptions::noise.
  gcv,          ///< It is chosen by weighted generalised cross-validation.
};

/// How warnings name an option, so that they read as the caller writes.
enum class Spelling : std::uint8_t {
  member,   ///< .max_iterations
  flag,     ///< --max-iterations
  keyword,  ///< max_iterations
  name,     ///< max-iterations, as C and HTTP have it
};

/// The command line's spellings: `automatic` is "auto".
std::string_view to_string(Backend backend);
std::string_view to_string(Method method);
std::string_view to_string(Preconditioner preconditioner);
std::string_view to_string(SolutionKind solution);
std::string_view to_string(DampingRule rule);

/// What is fixed when a Solver is made.
struct SolverOptions {
  Backend backend = Backend::automatic;
  /// CPU threads; 0 is one for each core that the process may use.
  int threads = 0;
  /// The same bits on every run, for a given device, thread count and build. May be slower.
  bool deterministic = false;
  /// The CUDA device's number; by default the calling thread's current one or, if that is too old, the first
  /// that is not.
  std::optional<int> device{};
  /// Where GPU work is queued; by default a stream of the solver's own that is ordered with the default one.
  std::optional<Stream> stream{};
  /// Iterations over the solver's whole life, by default 300: set-up that they would not repay is skipped.
  std::optional<std::int64_t> expected_iterations{};
  /// The most device memory that set-up may take, in bytes; by default all that is free.
  std::optional<std::size_t> device_memory_limit{};
  /// Spend a few products on an operator's scale, on its adjoint, and on its symmetry where the named method
  /// needs that. With false, you vouch for them. A stored matrix is always checked.
  bool check_operator = true;

  /// Throws Error if a value is out of range or two contradict each other.
  void validate() const;
};

/// One iteration's norms, as its method sees them: Landweber's are at the point v of its gradient, and the
/// others' come from recurrences. Damping counts as rows of the residual. Where `automatic` has scaled the
/// rows, the residual is |b| times its share of the scaled b. While the matrix is probed for null vectors,
/// the iteration is 0 and the norms are NaNs.
struct Progress {
  std::int64_t iteration = 0;  ///< Counted from 1.
  double residual_norm = 0;
  double normal_residual_norm = 0;  ///< A NaN for cg, bicgstab and gmres, which never form it.
  std::size_t column = 0;           ///< Which right-hand side.
};

/// What may change from one solve to the next. With D the forward differences on the grid, the objective is
///
///     1/2 sum_i weights_i |(A x - b)_i|^2 + 1/2 damp^2 |x - prior|^2 + 1/2 smooth^2 |D x|^2
///         + l1 sum_j |x_j| + tv sum_j |(D x)_j|
struct SolveOptions {
  Method method = Method::automatic;
  /// Stop when |r| <= tolerance |b| or |A^H r| <= tolerance |A| |r|, both as given and once equilibrated. By
  /// default 1e-10 in double and 1e-5 in single or, with `tv` or a `prox`, 1e-7 and 1e-4.
  std::optional<double> tolerance{};
  std::int64_t max_iterations = 100000;
  /// Run this many iterations, whatever the tolerance and max_iterations. All methods but Landweber still
  /// stop at rounding level.
  std::optional<std::int64_t> iterations{};
  /// Seconds.
  std::optional<double> time_limit{};
  /// Landweber's step; by default safely below 1 / |A|^2.
  std::optional<double> step{};
  /// A constant in [0, 1); by default Nesterov's sequence with adaptive restart.
  std::optional<double> momentum{};
  double damp = 0;
  Weights weights{};
  double l1 = 0;
  /// For real x.
  Bound lower{};
  Bound upper{};
  /// For real x: the sizes of second-order cones that lie end to end and cover it, each head first.
  std::span<const std::int64_t> cones{};
  /// The norm of the noise in b, weighted as the residual is. The solve stops once |r| is no larger.
  std::optional<double> noise{};
  Preconditioner precondition = Preconditioner::unspecified;
  /// Start from the contents of x rather than from zero.
  bool start_from_x = false;
  /// Fill Summary::history.
  bool record_history = false;
  /// Called on the solving thread after each batch of iterations: at the end, and about every 20 ms before.
  std::function<void(const Progress&)> on_progress{};
  /// Looked at between batches. A cancelled solve returns its current iterate.
  std::stop_token cancel{};
  /// GMRES's iterations between restarts, from 1 to 1,000; by default 30.
  std::optional<int> restart{};
  /// Unknowns to a node, for `block` and `amg`, from 1 to 64; by default they are found from the matrix's
  /// pattern.
  std::optional<int> block_size{};
  /// By default `least_norm`, unless a preconditioner or a square method is named.
  std::optional<SolutionKind> solution{};
  Spelling spelling = Spelling::member;
  /// Vectors that A nearly annihilates, such as rigid-body modes, for multigrid to keep. They ask for `amg`.
  NearNull near_null{};
  /// The grid that x lies on, for `tv` and `smooth`: one to four axes, of which the last varies fastest.
  std::vector<std::int64_t> shape{};
  double tv = 0;
  double smooth = 0;
  /// What damping pulls x towards. It is also the start, unless `start_from_x` is set.
  Prior prior{};
  /// x is real although the solver is complex, and may then have bounds or cones. Its array keeps the
  /// solver's type, and gets imaginary parts of zero.
  bool real = false;
  /// They multiply `damp` and `l1`, element by element.
  ElementFactors damp_factors{};
  ElementFactors l1_factors{};
  /// In place of l1, tv, bounds and cones.
  Prox prox{};
  /// Summary::damp has the choice.
  DampingRule damp_rule = DampingRule::given;
  /// In place of `damp`, one for each column of x. If b has a single column, all come from one Krylov run,
  /// and with a `damp_rule` x has one more column at its end, for the chosen damping.
  std::vector<double> dampings{};
  /// In place of `noise`, one for each column of b.
  std::vector<double> noises{};
  /// For `sirt` and `mlem`: how many subsets the rows are dealt into. An iteration is a pass over all of
  /// them.
  std::optional<int> subsets{};
  /// In place of that, each row's subset. They are numbered from 0, in the order that a pass takes them.
  std::span<const std::int64_t> row_subsets{};
  /// `on_progress` is also called after every so many iterations, and x holds the iterate whenever it is.
  std::optional<std::int64_t> iterate_every{};

  /// Throws Error if a value is out of range or two contradict each other.
  void validate() const;
};

}  // namespace warpsolve
