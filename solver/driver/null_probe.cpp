// Whatever solves A z = A p, the difference p - z is a null vector. From a random p, it shrinks to nothing
// only if there is none, and that solve has then met every singular value. Repeating it on the difference has
// no limit of precision, since each round's rounding is relative to what is left.
#include "solver/driver/null_probe.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "solver/driver/problem.hpp"

namespace warpsolve::detail {
namespace {

/// What a remedy's set-up has shown, or else the entries.
inverse::Nullity nullity_of(const Solve& solve) {
  PreparedMatrix& matrix = solve.matrix;
  if (matrix.facts().matrix_free || matrix.ranks().split) return {};
  const LoadedWeights weights = matrix.weights().load(solve.options.weights);
  for (const KeptInverse& kept : matrix.inverses()) {
    // Where multigrid shows more than one, it may only count the empty rows.
    inverse::Nullity shown = kept.nullity(weights.revision);
    if (shown.pieces || shown.most.value_or(2) <= 1) return shown;
  }
  if (solve.options.weights) return {};
  std::optional<inverse::Nullity>& shown = matrix.null_space({}).shown;
  try {
    if (!shown) shown = matrix.engine().nullity();
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::memory) throw;
  }
  return shown.value_or(inverse::Nullity{});
}

class Prober {
 public:
  explicit Prober(const Solve& solve)
      : solve_(solve),
        matrix_(solve.matrix),
        options_{.time_limit = solve.options.time_limit,
                 .weights = solve.options.weights,
                 .precondition = Preconditioner::automatic,
                 .cancel = solve.options.cancel,
                 .block_size = solve.options.block_size,
                 .solution = SolutionKind::any,
                 .near_null = solve.options.near_null},
        problem_(matrix_, matrix_.workspace(), options_, {Method::lsmr}),
        found_(problem_.null_space()),
        probes_(matrix_.engine(), matrix_.precision()),
        scales_(problem_.scales ? *problem_.scales : even_),
        exponent_(problem_.exponents.matrix + scales_.centre),
        norm_(scales_.is_even() ? std::sqrt(problem_.squared_norm(true)) : 1) {}

  void try_constant() {
    found_.tried_constant = true;
    if (found_.dimension() > 0) return;
    Probes::Vector p = probes_.vector(solve_.setup.cols);
    passes().add_multiple(p.at, 0, {1, 0}, nullptr, nullptr);
    normalise(p);
    if (gain_of(probes_.product(Direction::forward, p)) <= epsilon()) keep(std::move(p), epsilon());
  }

  void probe(std::int64_t budget, ProbeGoal goal) {
    options_.max_iterations = budget;
    if (!found_.tried_constant) try_constant();
    const inverse::Nullity shown = nullity_of(solve_);
    const bool is_bounded = goal == ProbeGoal::null_vectors && shown.most;
    const std::int64_t most = shown.most.value_or(0);
    if (shown.pieces && shown.piece_count > found_.dimension() && !std::exchange(found_.tried_pieces, true))
      try_pieces(shown);
    if (is_bounded && std::cmp_greater(most, NullSpace::most_vectors) && found_.dimension() == 1) {
      // With the constant for a null vector, each set of rows has one.
      found_.extent = NullSpace::Extent::too_large;
      return;
    }
    const auto has_all = [&] { return is_bounded && found_.dimension() >= most; };
    for (std::uint64_t stream = 40; !has_all(); ++stream) {
      const End end = follow(stream);
      found_.condition = condition_;
      found_.sides = problem_.sides;
      if (end == End::null_vector) continue;
      if (end == End::failed && !interrupted_) found_.failed_budget = budget;
      if (end == End::one_too_many) found_.extent = NullSpace::Extent::too_large;
      if (end != End::vanished) return;
      found_.has_met_spectrum = true;
      break;
    }
    found_.extent = NullSpace::Extent::whole;
  }

 private:
  enum class End : std::uint8_t { vanished, null_vector, one_too_many, failed };

  [[nodiscard]] Passes& passes() const { return matrix_.engine().passes(); }
  [[nodiscard]] double epsilon() const { return matrix_.precision().epsilon(); }
  [[nodiscard]] const void* column_factors() const { return scales_.columns.values.data(); }
  /// The scaled norm of the vectors that are multiplied, which meets the stored matrix part of the way.
  [[nodiscard]] double unit() const { return std::ldexp(1.0, Exponents{.matrix = exponent_}.unit()); }

  double share_of_unit(const Probes::Vector& p) {
    return probes_.norm(p.at, {.factors = column_factors(), .divides = true}) / unit();
  }

  /// Takes out what is known to be null, and brings the rest to unit(). Returns the share of that it had.
  double normalise(const Probes::Vector& p) {
    if (const void* empty = scales_.columns.empty_lines.data())
      passes().add_multiple(p.at, 1, {-1, 0}, p.at.data, empty);
    for (int pass = 0; pass < 2; ++pass) found_.subtract(found_.part_of(p.at, probes_), p.at, passes());
    const double share = share_of_unit(p);
    if (share > 0) passes().add_multiple(p.at, 0, {1 / share, 0}, p.at.data, nullptr);
    return share;
  }

  /// Over the scaled matrix's norm, given the image of a normalised vector.
  double gain_of(const Probes::Vector& image) {
    const double norm =
        matrix_.ranks().norm_of(probes_.norm(image.at, {problem_.weights.array, scales_.rows.values.data()}));
    return norm == 0 ? 0 : std::ldexp(norm, -exponent_) / unit() / norm_;
  }

  /// One product tries them all.
  void try_pieces(const inverse::Nullity& shown) {
    std::vector<Probes::Vector> basis = std::exchange(found_.basis, {});
    const Probes::Vector p = probes_.product(*shown.pieces, probes_.random(solve_.setup.cols, 39, unit()).at);
    if (normalise(p) > 0 && gain_of(probes_.product(Direction::forward, p)) <= 32 * epsilon()) {
      found_.pieces = shown.pieces;
      found_.piece_count = shown.piece_count;
      found_.superseded = std::move(basis);
      found_.error = std::max(found_.error, 4 * epsilon());
    } else {
      found_.basis = std::move(basis);
    }
  }

  End follow(std::uint64_t stream) {
    constexpr int most_rounds = 8;
    const auto cols = static_cast<double>(solve_.setup.cols);
    // A random vector has less than this share along a given one once in ten million times, or for a large
    // matrix, whose solves are dear, once in ten thousand.
    const double vanished = std::min(1e-7, 1e-4 / std::sqrt(cols));
    Probes::Vector p = probes_.random(solve_.setup.cols, stream, unit());
    passes().add_multiple(p.at, 0, {1, 0}, p.at.data, column_factors());
    double share = normalise(p) / std::sqrt(cols / 12);
    double least_gain = infinity;
    double last_share = infinity;
    for (int round = 0; round < most_rounds && std::isfinite(share); ++round) {
      const Probes::Vector image = probes_.product(Direction::forward, p);
      const double gain = gain_of(image);
      if (share <= vanished) {
        if (share > 0) note_hidden_values(std::move(p), gain);
        return End::vanished;
      }
      interrupted_ = !std::isfinite(gain);
      if (interrupted_) break;
      const bool stuck = gain > least_gain / 4 && share > last_share / 4;
      if (gain <= (stuck ? 32 : 4) * epsilon()) {
        return shows_too_many(p, stream) ? End::one_too_many
                                         : keep(std::move(p), condition_ * std::max(gain, epsilon()));
      }
      if (stuck || !subtract_solution(image, gain, p)) break;
      least_gain = gain;
      last_share = share;
      // Most of p, then, was no null vector, and yet had so small an image.
      if (const double left = share_of_unit(p); left < 0.5)
        condition_ = std::max(condition_, (1 - left) / gain);
      share *= normalise(p);
    }
    return End::failed;
  }

  /// What a solve leaves lies along small singular values, which a preconditioner hides from the method.
  /// Factors leave little but rounding, and inverse iteration with them finds those values instead.
  void note_hidden_values(Probes::Vector left, double gain) {
    const auto note = [&](double found) {
      if (found > 1e3 * epsilon()) condition_ = std::max(condition_, 1 / found);
    };
    note(gain);
    for (const KeptInverse& kept : matrix_.inverses()) {
      for (int step = 0; step < 2 && kept.factors() != nullptr; ++step) {
        left = probes_.product(*kept.factors(), left.at);
        if (!std::isnormal(normalise(left))) return;
        note(gain_of(probes_.product(Direction::forward, left)));
      }
    }
  }

  /// The random vector's squared part along the null space is about its dimension, in units of one element's
  /// variance. `null` came from that vector, and so shows much of that part.
  bool shows_too_many(const Probes::Vector& null, std::uint64_t stream) {
    const Probes::Vector start = probes_.random(solve_.setup.cols, stream, 1);
    const double norm = probes_.norm(null.at);
    const double along = squared_magnitude(probes_.compare(start.at, 1, null.at.data, 1 / norm).dot);
    return std::isfinite(along) &&
           along * (matrix_.precision().complex() ? 6 : 12) > 8.0 * NullSpace::most_vectors;
  }

  bool subtract_solution(const Probes::Vector& image, double gain, const Probes::Vector& p) {
    // Under a remedy, two more digits cost a fifth more, and may spare a second round.
    const bool has_remedy = std::ranges::any_of(matrix_.inverses(), &KeptInverse::is_held);
    const double finest = std::max(has_remedy ? 1e-11 : 1e-9, 8 * epsilon());
    options_.tolerance = std::clamp(2 * epsilon() / gain, finest, 0.1);
    // A probe's norms say nothing of the caller's b.
    options_.on_progress = [this](const Progress&) {
      if (solve_.options.on_progress) solve_.options.on_progress({0, not_formed, not_formed});
    };
    const Probes::Vector z = probes_.vector(solve_.setup.cols);
    const Systems system{image.memory.data(), z.memory.data()};
    Summary summary;
    solve_systems({matrix_, workspace_, solve_.setup, options_, solve_.clock, system, {&summary, 1}, true});
    interrupted_ = summary.status == Status::time_limit || summary.status == Status::cancelled;
    if (interrupted_ || summary.status == Status::iteration_limit || summary.status == Status::diverged)
      return false;
    // A method that works near rounding level takes a null vector for a singular one.
    const double seen = summary.condition_estimate.value_or(1);
    if (std::min(gain, 1 / seen) > 1e3 * epsilon()) condition_ = std::max(condition_, seen);
    passes().add_multiple(p.at, 1, {-1, 0}, z.at.data, nullptr);
    return true;
  }

  /// `error` is relative, in the scaled unknowns.
  End keep(Probes::Vector p, double error) {
    if (found_.basis.size() == NullSpace::most_vectors) return End::one_too_many;
    double reach = scales_.columns.largest;
    if (scales_.columns.spread() > even_spread * even_spread) {
      // Noise in an unknown with a large factor would outweigh all the vector's true elements.
      Allocator& memory = matrix_.engine().context().allocator();
      const auto kept = memory.uninitialised<double>(1);
      const double level = std::min(4 * error, 0.1 / std::sqrt(static_cast<double>(solve_.setup.cols)));
      passes().drop_small(p.at, column_factors(), level * unit(), kept.data());
      reach = std::min(reach, memory.read(kept.data()));
    }
    const double norm = probes_.norm(p.at);
    if (!(norm > 0)) return End::failed;
    passes().add_multiple(p.at, 0, {1 / norm, 0}, p.at.data, nullptr);
    found_.error = std::max(found_.error, error * reach * unit() / norm);
    found_.basis.push_back(std::move(p));
    return End::null_vector;
  }

  const Solve& solve_;
  PreparedMatrix& matrix_;
  SolveOptions options_;
  Problem problem_;
  NullSpace& found_;
  Probes probes_;
  Scales even_;
  const Scales& scales_;
  int exponent_;  ///< Of the scaled matrix.
  double norm_;
  /// The solve that asks is in the middle of using its own.
  Workspace workspace_{matrix_.engine().context().allocator(), matrix_.precision(), matrix_.facts().rows,
                       matrix_.facts().cols};
  double condition_ = 1;
  bool interrupted_ = false;
};

}  // namespace

std::optional<std::int64_t> most_nullity(const Solve& solve) { return nullity_of(solve).most; }

void try_constant_vector(const Solve& solve) {
  if (!solve.matrix.null_space({}).tried_constant) Prober(solve).try_constant();
}

void probe_null_space(const Solve& solve, std::int64_t iterations_for_b, ProbeGoal goal) {
  NullSpace& found = solve.matrix.null_space(solve.matrix.weights().load(solve.options.weights));
  if (std::cmp_greater(solve.setup.cols - solve.setup.rows, NullSpace::most_vectors))
    found.extent = NullSpace::Extent::too_large;
  const std::int64_t budget = 10 * iterations_for_b + 1000;
  const bool known = found.extent == NullSpace::Extent::too_large || found.has_met_spectrum ||
                     (goal == ProbeGoal::null_vectors && found.extent == NullSpace::Extent::whole);
  if (known || budget < 2 * found.failed_budget) return;
  try {
    Prober(solve).probe(budget, goal);
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::memory || solve.matrix.ranks().split) throw;
  }
}

}  // namespace warpsolve::detail
