// Drives one method on a few right-hand sides at a time: queues batches of iterations, and between them has
// each column judge how its own ended.
#pragma once

#include <bitset>
#include <optional>
#include <span>
#include <vector>

#include "kernels/core/lanes.hpp"
#include "solver/column.hpp"
#include "solver/operand_checks.hpp"

namespace warpsolve::detail {

/// Whether so many columns, up to most_lanes, would run side by side rather than one after another.
bool run_side_by_side(Engine& engine, std::size_t count);

class Group {
 public:
  /// `count` columns will come, in all.
  Group(const Attempt& attempt, const Systems& systems, std::span<Summary> summaries, std::size_t count);

  /// How many it takes at a time.
  [[nodiscard]] std::size_t width() const { return width_; }

  /// Refuses a b or a start that cannot be used.
  void load(std::span<const std::size_t> columns);
  /// Writes x and the summary of each column that was loaded. One that is abandoned keeps its x.
  void run();

 private:
  template <class Predicate>
  [[nodiscard]] PerLane<int> lanes_where(Predicate holds) const;
  void iterate();
  void end_cancelled_lanes();
  void measure(Engine::Lanes lanes);
  void publish_progress(int lane, std::int64_t before);
  void finish_closed_lanes();

  Problem problem_;
  Engine& engine_;
  const SolveOptions& options_;
  const Systems& systems_;
  std::span<Summary> summaries_;
  std::size_t fewest_shared_ = most_lanes + 1;
  std::size_t width_ = 1;
  std::vector<SquaredNorms> trace_;
  PerLane<std::size_t> indices_;
  std::bitset<most_lanes> finished_;
  std::array<std::optional<Column>, most_lanes> columns_;
};

}  // namespace warpsolve::detail
