// Space cut into cubes as wide as the search radius, so that a point's neighbours lie in the cubes round its
// own. Cubes are hashed into buckets, so far-apart clusters cost no more than close ones.
#pragma once

#include <cmath>

#include "kernels/assembly/machine.hpp"
#include "kernels/core/random.hpp"

namespace warpsolve::detail::assembly {

/// Missing dimensions are 0.
struct Point {
  double x;
  double y;
  double z;
};

template <class R>
WARPSOLVE_HD Point point_at(const R* coordinates, int dimensions, std::int64_t k) {
  const R* at = coordinates + k * dimensions;
  return {at[0], dimensions > 1 ? at[1] : 0, dimensions > 2 ? at[2] : 0};
}

WARPSOLVE_HD double squared_distance(const Point& a, const Point& b) {
  return (a.x - b.x) * (a.x - b.x) + (a.y - b.y) * (a.y - b.y) + (a.z - b.z) * (a.z - b.z);
}

struct Cell {
  std::uint64_t x;
  std::uint64_t y;
  std::uint64_t z;

  friend WARPSOLVE_HD bool operator==(const Cell& a, const Cell& b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
  }
};

class Cells {
 public:
  static constexpr unsigned octant_bits = 3;

  /// The radius is widened a little, to cover the rounding of a squared distance.
  Cells(double threshold, int dimensions, std::int64_t points)
      : reach_(std::sqrt(threshold) * (1 + 0x1p-20)),
        per_length_(1 / reach_),
        dimensions_(dimensions),
        bucket_bits_(bits_below(points)) {}

  [[nodiscard]] unsigned bucket_bits() const { return bucket_bits_; }

  // Past 2^56 widths, adding the radius changes no coordinate, so only equal ones can be neighbours.
  [[nodiscard]] WARPSOLVE_HD Cell cell_of(const Point& p) const { return cut(p, per_length_, 0x1p56); }

  /// A cube of half the width, all of whose points are neighbours. Past 2^40, rounding could stretch it.
  [[nodiscard]] WARPSOLVE_HD Cell octant_of(const Point& p) const { return cut(p, 2 * per_length_, 0x1p40); }

  [[nodiscard]] WARPSOLVE_HD std::uint64_t bucket_of(const Cell& cell) const {
    constexpr std::uint64_t odd = 0x9e3779b97f4a7c15ULL;
    return scramble(scramble(scramble(cell.z + odd) + cell.y + odd) + cell.x) >> (64 - bucket_bits_);
  }

  /// Orders points by bucket, and within it by octant.
  [[nodiscard]] WARPSOLVE_HD std::uint64_t key_of(const Point& p) const {
    const Cell octant = octant_of(p);
    return (bucket_of(cell_of(p)) << octant_bits) + octant.x % 2 + 2 * (octant.y % 2) + 4 * (octant.z % 2);
  }

  /// Rounding never reverses an order, so a neighbour's cell lies between those of the two corners.
  template <class Visit>
  WARPSOLVE_HD void for_each_cell_near(const Point& p, const Visit& visit) const {
    const Point reach{reach_, dimensions_ > 1 ? reach_ : 0, dimensions_ > 2 ? reach_ : 0};
    const Cell low = cell_of({p.x - reach.x, p.y - reach.y, p.z - reach.z});
    const Cell high = cell_of({p.x + reach.x, p.y + reach.y, p.z + reach.z});
    for (std::uint64_t z = low.z; z != high.z + 1; ++z) {
      for (std::uint64_t y = low.y; y != high.y + 1; ++y) {
        for (std::uint64_t x = low.x; x != high.x + 1; ++x) visit(Cell{x, y, z});
      }
    }
  }

 private:
  /// From `limit` on, each coordinate is a cell of its own.
  static WARPSOLVE_HD std::uint64_t cut(double coordinate, double per_length, double limit) {
    const double number = std::floor(coordinate * per_length);
    return std::fabs(number) < limit ? static_cast<std::uint64_t>(static_cast<std::int64_t>(number))
                                     : __builtin_bit_cast(std::uint64_t, coordinate);
  }
  static WARPSOLVE_HD Cell cut(const Point& p, double per_length, double limit) {
    return {cut(p.x, per_length, limit), cut(p.y, per_length, limit), cut(p.z, per_length, limit)};
  }

  double reach_;
  double per_length_;
  int dimensions_;
  unsigned bucket_bits_;
};

}  // namespace warpsolve::detail::assembly
