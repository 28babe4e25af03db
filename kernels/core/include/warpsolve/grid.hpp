// A Cartesian grid whose coordinates are computed, not stored. It may be passed by value to a kernel.
#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <warpsolve/error.hpp>

#ifdef __CUDACC__
#define WARPSOLVE_HOST_DEVICE __host__ __device__
#else
#define WARPSOLVE_HOST_DEVICE
#endif

namespace warpsolve {
namespace detail {

/// Exact division by one multiplication (Granlund and Montgomery, 1994), of any number that is not negative.
class Divisor {
 public:
  Divisor() = default;
  /// `divisor` is positive.
  explicit Divisor(std::int64_t divisor)
      : shift_(std::bit_width(static_cast<std::uint64_t>(divisor) - 1)),
        reciprocal_(static_cast<std::uint64_t>(((Wide{1} << (63U + shift_)) + divisor - 1) / divisor)) {}

  [[nodiscard]] WARPSOLVE_HOST_DEVICE std::int64_t quotient(std::int64_t dividend) const {
    const std::uint64_t doubled = 2 * static_cast<std::uint64_t>(dividend);
#ifdef __CUDA_ARCH__
    return static_cast<std::int64_t>(__umul64hi(doubled, reciprocal_) >> shift_);
#else
    return static_cast<std::int64_t>(static_cast<std::uint64_t>(Wide{doubled} * reciprocal_ >> 64U) >>
                                     shift_);
#endif
  }

 private:
  using Wide = __uint128_t;

  unsigned shift_ = 0;
  std::uint64_t reciprocal_ = std::uint64_t{1} << 63U;
};

}  // namespace detail

/// One point of a Grid.
template <int Axes>
struct GridIndex {
  std::int64_t coordinates[Axes];
  std::int64_t position;  ///< Its place in an array over the grid.

  WARPSOLVE_HOST_DEVICE std::int64_t operator[](int axis) const { return coordinates[axis]; }
};

/// The last axis runs fastest, as in C and NumPy.
template <int Axes>
class Grid {
  static_assert(Axes >= 1, "warpsolve: a grid has at least one axis.");

 public:
  /// Throws Error if an extent is negative, or their product does not fit in 63 bits.
  template <int Count>
  explicit Grid(const std::int64_t (&extents)[Count]) {
    static_assert(Count == Axes, "warpsolve: a grid needs one extent for each axis.");
    std::int64_t stride = 1;
    bool empty = false;
    for (int axis = Axes - 1; axis >= 0; --axis) {
      const std::int64_t extent = extents[axis];
      if (extent < 0) {
        throw Error(ErrorKind::invalid_input, "axis " + std::to_string(axis) + " of the grid has extent " +
                                                  std::to_string(extent) + "; it must not be negative");
      }
      if (extent > std::numeric_limits<std::int64_t>::max() / stride) {
        throw Error(ErrorKind::invalid_input, "the product of the grid's extents overflows 63 bits");
      }
      extents_[axis] = extent;
      strides_[axis] = stride;
      divisors_[axis] = detail::Divisor(stride);
      empty = empty || extent == 0;
      if (extent > 0) stride *= extent;
    }
    size_ = empty ? 0 : stride;
  }
  template <std::integral... Extents>
    requires(sizeof...(Extents) == Axes)
  explicit Grid(Extents... extents) : Grid({static_cast<std::int64_t>(extents)...}, Listed{}) {}

  [[nodiscard]] WARPSOLVE_HOST_DEVICE std::int64_t size() const { return size_; }
  [[nodiscard]] WARPSOLVE_HOST_DEVICE std::int64_t extent(int axis) const { return extents_[axis]; }
  /// How far apart in position two neighbours along `axis` are.
  [[nodiscard]] WARPSOLVE_HOST_DEVICE std::int64_t stride(int axis) const { return strides_[axis]; }

  /// The point at a position from 0 up to size().
  [[nodiscard]] WARPSOLVE_HOST_DEVICE GridIndex<Axes> index(std::int64_t position) const {
    GridIndex<Axes> point{{}, position};
    for (int axis = 0; axis + 1 < Axes; ++axis) {
      point.coordinates[axis] = divisors_[axis].quotient(position);
      position -= point.coordinates[axis] * strides_[axis];
    }
    point.coordinates[Axes - 1] = position;
    return point;
  }

  /// The inverse of index().
  template <int Count>
  [[nodiscard]] WARPSOLVE_HOST_DEVICE std::int64_t position(const std::int64_t (&coordinates)[Count]) const {
    static_assert(Count == Axes, "warpsolve: a point needs one coordinate for each axis.");
    std::int64_t sum = 0;
    for (int axis = 0; axis < Axes; ++axis) sum += coordinates[axis] * strides_[axis];
    return sum;
  }

 private:
  struct Listed {};
  Grid(const std::int64_t (&extents)[Axes], Listed) : Grid(extents) {}

  std::int64_t size_ = 0;
  std::int64_t extents_[Axes]{};
  std::int64_t strides_[Axes]{};
  detail::Divisor divisors_[Axes]{};
};

template <std::integral... Extents>
Grid(Extents...) -> Grid<sizeof...(Extents)>;
template <int Count>
Grid(const std::int64_t (&)[Count]) -> Grid<Count>;

}  // namespace warpsolve
