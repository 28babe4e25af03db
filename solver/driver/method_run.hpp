// Drives one attempt on a few systems at a time: queues batches of iterations, and between them has each
// system's judge decide how its own ended.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "solver/driver/judge.hpp"

namespace warpsolve::detail {

/// For each column of b, why its last attempt was given up, if it was.
using Handovers = std::span<std::optional<Handover>>;

/// Whether so many columns, up to most_systems, would run side by side rather than one after another.
bool run_side_by_side(Engine& engine, std::size_t count);

class MethodRun {
 public:
  /// `count` columns will come, in all.
  MethodRun(const Solve& solve, const Problem& problem, std::size_t count, Handovers handovers);

  /// How many it takes at a time.
  [[nodiscard]] std::size_t width() const { return width_; }

  /// Refuses a b or a start that cannot be used.
  void load(std::span<const std::size_t> columns);
  /// Writes x and the summary of each column that was loaded, or else its setback.
  void run();

 private:
  struct Running {
    Running(const Solve& solve, const Problem& problem, Program& program, int index, std::size_t in_b)
        : column(in_b),
          system(problem, program, index,
                 {solve.systems.first_column + in_b, solve.systems.count > 1 || solve.systems.names_columns},
                 solve.options.noises.empty() ? solve.options.noise.value_or(0) : solve.options.noises[in_b]),
          judge(solve, problem, system) {}

    std::size_t column;
    System system;
    Judge judge;
    bool finished = false;
  };
  using Some = PerSystem<Running*>;

  template <class Predicate>
  [[nodiscard]] Some those_where(Predicate holds);
  void iterate();
  void judge_waiting();
  void run_batch(const Some& some, std::int64_t count, double seconds_each);
  void end_cancelled();
  void measure(const Some& some);
  void publish_progress(const Running& running, std::int64_t before);
  void finish_closed();

  const Solve& solve_;
  const Problem& problem_;
  Handovers handovers_;
  const SolveOptions& options_;
  Workspace& workspace_;
  Program& program_;
  std::size_t fewest_shared_ = never_shared;
  std::size_t width_ = 1;
  std::vector<SquaredNorms> trace_;
  std::array<std::optional<Running>, most_systems> running_;
};

}  // namespace warpsolve::detail
