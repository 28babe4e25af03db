#include "solver/driver/workspace.hpp"

#include <algorithm>
#include <warpsolve/error.hpp>

namespace warpsolve::detail {
namespace {

/// Long vectors that all began at like addresses would meet in the same cache sets when read in step.
std::int64_t pitch_for(std::int64_t bytes) {
  constexpr std::int64_t line = overread_bytes;
  return round_up(bytes, line) + (bytes >= (1 << 16) ? 19 * line : line);
}

}  // namespace

Workspace::Workspace(Allocator& memory, Precision precision, std::int64_t rows, std::int64_t cols)
    : memory_(memory),
      scalar_bytes_(static_cast<std::int64_t>(precision.bytes())),
      rows_(rows),
      cols_(cols),
      row_pitch_(pitch_for(rows * scalar_bytes_)),
      column_pitch_(pitch_for(cols * scalar_bytes_)) {}

int Workspace::reserve(const SystemNeeds& needs, int count) {
  needs_ = needs;
  stride_ = std::max(stride_, 1 + ceil_div(needs.method.state_bytes, sizeof(SystemScalars)));
  host_scalars_.resize(most_systems * stride_);
  memory_.grow(scalars_, std::ssize(host_scalars_));
  for (in_use_ = 0; in_use_ < count; ++in_use_) {
    try {
      grow(systems_[in_use_]);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::memory) throw;
      std::for_each(systems_.begin() + in_use_, systems_.end(), [](Held& held) { held = {}; });
      if (in_use_ > 0) break;
      grow(systems_[0]);
    }
  }
  return in_use_;
}

void Workspace::release() {
  systems_ = {};
  row_scratch_ = {};
  column_scratch_ = {};
}

VectorAt Workspace::row_scratch() {
  memory_.grow(row_scratch_, row_pitch_);
  return {row_scratch_.data(), rows_};
}

VectorAt Workspace::column_scratch() {
  memory_.grow(column_scratch_, column_pitch_);
  return {column_scratch_.data(), cols_};
}

void Workspace::grow(Held& held) {
  memory_.grow(held.row_vectors, needs_.vectors().rows * row_pitch_);
  memory_.grow(held.column_vectors, needs_.vectors().cols * column_pitch_);
  if (needs_.method.scratch_bytes > 0)
    memory_.grow(held.scratch, static_cast<std::int64_t>(needs_.method.scratch_bytes));
  if (needs_.piece_squares > 0) memory_.grow(held.piece_squares, needs_.piece_squares);
  if (needs_.trace) memory_.grow(held.trace, trace_capacity);
}

Operands<void> Workspace::operands(int system, Operands<void> shared) const {
  const Held& held = systems_[system];
  const VectorCounts own = needs_.method.vectors;
  shared.system = system;
  shared.state_memory = scalars(system) + 1;
  shared.b = held.row_vectors.data();
  shared.x = held.column_vectors.data();
  shared.row_vectors = {held.row_vectors.data() + row_pitch_, row_pitch_ / scalar_bytes_, own.rows};
  shared.column_vectors = {held.column_vectors.data() + column_pitch_, column_pitch_ / scalar_bytes_,
                           own.cols};
  shared.spare = needs_.spare ? held.column_vectors.data() + (1 + own.cols) * column_pitch_ : nullptr;
  shared.scratch = held.scratch.data();
  shared.piece_squares = held.piece_squares.data();
  return shared;
}

SquaredNorms* Workspace::trace(int system) const {
  return needs_.trace ? systems_[system].trace.data() : nullptr;
}

SystemScalars* Workspace::scalars(int system) const { return scalars_.data() + system * stride_; }
SystemScalars& Workspace::on_host(int system) { return host_scalars_[system * stride_]; }

void Workspace::send_scalars() {
  memory_.copy(scalars_.data(), host_scalars_.data(), in_use_ * stride_ * sizeof(SystemScalars));
}

void Workspace::fetch_scalars() {
  memory_.copy(host_scalars_.data(), scalars_.data(), in_use_ * stride_ * sizeof(SystemScalars));
  memory_.wait();
}

}  // namespace warpsolve::detail
