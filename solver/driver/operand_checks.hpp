// Whether a user's vectors fit the matrix and the engine.
#pragma once

#include <warpsolve/columns.hpp>

#include "solver/engines/engine.hpp"

namespace warpsolve::detail {

void check_vector(Engine& engine, Operand<const void> vector, const char* name, bool spans_rows);

/// For columns that belong to different callers, none of whom should wait for another. It is called on the
/// solving thread, and is not for a deterministic solve of several columns, whose systems stay together.
class ColumnWatcher {
 public:
  virtual ~ColumnWatcher() = default;
  /// SolveOptions::cancel, for one column.
  [[nodiscard]] virtual bool is_cancelled(std::size_t column) const = 0;
  /// Its x and its summary, but for the seconds, are written. Others may still be running.
  virtual void finished(std::size_t column) = 0;
};

/// The columns of b and x, once checked. Strides are in bytes.
struct Systems {
  const std::byte* b = nullptr;
  std::byte* x = nullptr;
  std::size_t count = 1;
  std::size_t b_stride = 0;
  std::size_t x_stride = 0;
  ColumnWatcher* watcher = nullptr;
  bool shares_b = false;  ///< One column of b, at a stride of 0, serves a list of dampings.
  /// Where these are some of a caller's columns, whose x is not yet theirs when it is finished here.
  bool is_part = false;
  std::size_t first_column = 0;
  bool names_columns = false;
  bool has_penalty_rows = false;
  bool start_is_in_range = false;  ///< Of the adjoint, so that it has nothing for damping to take out.
  /// Takes the iterate, in the context's memory, before each report of progress.
  std::function<void(std::size_t column, const void* x)> show{};
};

Systems check_systems(Engine& engine, const UntypedColumns<const void>& b, const UntypedColumns<void>& x,
                      std::size_t scalar_bytes, const SolveOptions& options);

}  // namespace warpsolve::detail
