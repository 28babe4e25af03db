#include "solver/driver/operand_checks.hpp"

#include <cstdint>

#include "kernels/core/errors.hpp"
#include "solver/options/terms.hpp"

namespace warpsolve::detail {
namespace {

std::size_t side(Engine& engine, bool rows) {
  return rows ? engine.matrix().facts().rows : engine.matrix().facts().cols;
}
const char* side_name(bool rows) { return rows ? "rows" : "columns"; }

/// Returns the stride.
template <class Data>
std::size_t check_columns(Engine& engine, const UntypedColumns<Data>& columns, const char* name,
                          bool spans_rows) {
  const auto& [array, count, given_stride] = static_cast<const Columns<Data>&>(columns);
  const std::size_t length = side(engine, spans_rows);
  const std::size_t stride = given_stride.value_or(length);
  if (columns.length.value_or(length) != length) {
    refuse("{} has {} rows, but the matrix has {} {}", name, *columns.length, length, side_name(spans_rows));
  }
  if (stride < length)
    refuse("the stride of {} is {}, but its columns need {} elements", name, stride, length);
  if (count == 0) return stride;
  const bool too_short = array.size < length || (stride > 0 && (array.size - length) / stride < count - 1);
  if (too_short || (!given_stride && array.size != count * length)) {
    refuse("{} has {} elements, which is not {} columns of {}{}, as the matrix's {} need", name, array.size,
           count, length, given_stride ? fmt::format(" at a stride of {}", stride) : "",
           side_name(spans_rows));
  }
  check_vector(engine, {array.data, length, array.memory}, name, spans_rows);
  return stride;
}

/// Whether writing one column of x could change another column of b. The lengths are in bytes.
bool cross(const Systems& systems, std::size_t b_length, std::size_t x_length) {
  const auto b = reinterpret_cast<std::uintptr_t>(systems.b);
  const auto x = reinterpret_cast<std::uintptr_t>(systems.x);
  if (systems.count < 2 || b_length == 0 || x_length == 0) return false;
  if (b >= x + (systems.count - 1) * systems.x_stride + x_length ||
      x >= b + (systems.count - 1) * systems.b_stride + b_length)
    return false;
  if (systems.b_stride != systems.x_stride) return true;
  const std::size_t stride = systems.b_stride;
  const std::size_t x_after_b = (x % stride + stride - b % stride) % stride;
  return b != x && (x_after_b < b_length || x_after_b + x_length > stride);
}

}  // namespace

void check_vector(Engine& engine, Operand<const void> vector, const char* name, bool spans_rows) {
  const std::size_t length = side(engine, spans_rows);
  if (vector.size != length)
    refuse("{} has {} elements, but the matrix has {} {}", name, vector.size, length, side_name(spans_rows));
  if (length == 0) return;
  if (vector.data == nullptr) refuse("{} is a null pointer", name);
  engine.context().check_location(vector.data, vector.memory, name);
}

Systems check_systems(Engine& engine, const UntypedColumns<const void>& b, const UntypedColumns<void>& x,
                      std::size_t scalar_bytes, const SolveOptions& options) {
  if (const std::size_t needed = solution_count(options, b.count); x.count != needed) {
    if (needed != b.count) refuse("the dampings need {} columns of x, but it has {}", needed, x.count);
    refuse("b has {} columns, but x has {}", b.count, x.count);
  }
  Systems systems{static_cast<const std::byte*>(b.array.data), static_cast<std::byte*>(x.array.data), x.count,
                  check_columns(engine, b, "b", true) * scalar_bytes,
                  check_columns(engine, x, "x", false) * scalar_bytes};
  if (x.count != b.count) {
    systems.shares_b = true;
    systems.b_stride = 0;
  } else if (cross(systems, side(engine, true) * scalar_bytes, side(engine, false) * scalar_bytes)) {
    refuse(
        "a column of x overlaps another column of b: give separate arrays, or the same one at the same "
        "stride");
  }
  return systems;
}

}  // namespace warpsolve::detail
