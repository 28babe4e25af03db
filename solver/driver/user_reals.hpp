// A user's weights or bounds, where the host can read them.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>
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
    if (array.scalar != precision.real() && !array.is_derived) {
      refuse("{} holds {}, but a solver of {} needs {}: nothing is converted silently", name,
             to_string(array.scalar), to_string(precision.scalar), to_string(precision.real()));
    }
    check_vector(engine, array, name, spans_rows);
    width_ = Precision{array.scalar}.bytes();
    bytes_.resize(array.size * width_);
    engine.context().allocator().copy(bytes_.data(), array.data, bytes_.size());
    engine.context().allocator().wait();
  }
  /// Of the columns, each finite and not negative.
  void read_sizes(Engine& engine, Precision precision, const TypedArray& array, const char* name) {
    read(engine, precision, array, name, false);
    for (std::int64_t j = 0; std::cmp_less(j, array.size); ++j) {
      if (const double value = (*this)[j]; value < 0 || !std::isfinite(value))
        refuse("{} has {} at {}; each must be finite and not negative", name, value, j);
    }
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

/// In the working precision, whose largest number stands for any beyond it.
inline void upload_reals(const std::vector<double>& values, Precision precision, Buffer<std::byte>& buffer,
                         Allocator& memory) {
  if (!precision.single()) {
    fill(buffer, values.data(), values.size() * sizeof(double), memory);
    return;
  }
  std::vector<float> narrow(values.size());
  std::ranges::transform(values, narrow.begin(), [](double value) {
    return static_cast<float>(std::min<double>(value, largest_real<float>));
  });
  fill(buffer, narrow.data(), narrow.size() * sizeof(float), memory);
}

inline std::vector<double> download_reals(const Allocator& memory, Precision precision, const void* from,
                                          std::int64_t count) {
  if (!precision.single()) return memory.download(static_cast<const double*>(from), count);
  const std::vector<float> narrow = memory.download(static_cast<const float*>(from), count);
  return {narrow.begin(), narrow.end()};
}

}  // namespace warpsolve::detail
