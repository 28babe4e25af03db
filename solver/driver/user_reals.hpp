// A user's weights or bounds, where the host can read them.
#pragma once

#include <cstring>
#include <vector>
#include <warpsolve/problem.hpp>

#include "kernels/core/errors.hpp"
#include "kernels/core/precision.hpp"
#include "solver/driver/operand_checks.hpp"

namespace warpsolve::detail {

class UserReals {
 public:
  /// Refuses an array of another precision or length than the solver's.
  void read(Engine& engine, Precision precision, const TypedArray& array, const char* name, bool spans_rows) {
    if (array.scalar != precision.real()) {
      refuse("{} holds {}, but a solver of {} needs {}: nothing is converted silently", name,
             to_string(array.scalar), to_string(precision.scalar), to_string(precision.real()));
    }
    check_vector(engine, array, name, spans_rows);
    width_ = precision.real_bytes();
    bytes_.resize(array.size * width_);
    engine.context().allocator().copy(bytes_.data(), array.data, bytes_.size());
    engine.context().allocator().wait();
  }

  double operator[](std::int64_t i) const {
    const auto as = [&](auto value) {
      std::memcpy(&value, bytes_.data() + i * sizeof value, sizeof value);
      return static_cast<double>(value);
    };
    return width_ == sizeof(float) ? as(0.0F) : as(0.0);
  }
  [[nodiscard]] const std::vector<std::byte>& bytes() const { return bytes_; }

 private:
  std::vector<std::byte> bytes_;
  std::size_t width_ = 0;
};

/// Makes `buffer` hold these bytes, from the host or the context.
inline void fill(Buffer<std::byte>& buffer, const void* from, std::size_t bytes, Allocator& memory) {
  memory.grow(buffer, static_cast<std::int64_t>(bytes));
  memory.copy(buffer.data(), from, bytes);
  memory.wait();
}

}  // namespace warpsolve::detail
