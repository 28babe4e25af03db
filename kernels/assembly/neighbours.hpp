// Pairs of close points. A cell of m points holds some m^2 pairs, so the distances tried are at most a
// constant times the points and the pairs found, however the points cluster.
#pragma once

#include <atomic>

#include "kernels/assembly/cells.hpp"
#include "kernels/assembly/csr_checks.hpp"
#include "kernels/assembly/operations.hpp"
#include "kernels/assembly/threshold.hpp"

namespace warpsolve::detail::assembly {

/// The points in the order of their keys.
template <class R>
struct BinnedPoints {
  Cells cells;
  double threshold;
  int dimensions;
  std::int64_t count;
  const R* coordinates;
  const std::uint32_t* numbers;  ///< As the caller gave them.
  const std::uint32_t* bucket_starts;

  [[nodiscard]] WARPSOLVE_HD Point at(std::int64_t k) const { return point_at(coordinates, dimensions, k); }

  template <class Visit>
  WARPSOLVE_HD void for_each_neighbour(std::int64_t k, const Visit& visit) const {
    const Point point = at(k);
    cells.for_each_cell_near(point, [&](const Cell& cell) {
      const std::uint64_t bucket = cells.bucket_of(cell);
      const std::int64_t end = bucket_starts[bucket + 1];
      for (std::int64_t other = bucket_starts[bucket]; other < end; ++other) {
        const Point candidate = at(other);
        const double distance = squared_distance(point, candidate);
        // It must stay below once rounded; and two nearby cells may share a bucket.
        if (distance < threshold && static_cast<R>(distance) < threshold && other != k &&
            cells.cell_of(candidate) == cell) {
          visit(other);
        }
      }
    });
  }
};

/// A sum that threads add to while others watch it.
struct Tally {
  std::int64_t* sum;

  [[nodiscard]] WARPSOLVE_HD std::int64_t so_far() const {
#ifdef __CUDA_ARCH__
    return *static_cast<volatile std::int64_t*>(sum);
#else
    return std::atomic_ref(*sum).load(std::memory_order_relaxed);
#endif
  }
  WARPSOLVE_HD void add(std::int64_t more) const {
#ifdef __CUDA_ARCH__
    atomicAdd(reinterpret_cast<unsigned long long*>(sum), static_cast<unsigned long long>(more));
#else
    std::atomic_ref(*sum).fetch_add(more, std::memory_order_relaxed);
#endif
  }
};

/// A lower bound on the entries, in linear time: it refuses a heap of points before their pairs are tried.
template <class Machine, class R>
std::int64_t pairs_within_octants(Machine& machine, const BinnedPoints<R>& points) {
  const auto starts = machine.select(points.count, [=] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    return k == 0 || !(points.cells.octant_of(points.at(k)) == points.cells.octant_of(points.at(k - 1)));
  });
  auto pairs = machine.template array<std::int64_t>(std::ssize(starts));
  machine.for_each(std::ssize(starts) - 1,
                   [start = starts.data(), to = pairs.data()] WARPSOLVE_IN_CONTEXT(std::int64_t run) {
                     const std::int64_t members = start[run + 1] - start[run];
                     to[run] = members * (members - 1);
                   });
  return machine.exclusive_sum(pairs);
}

/// Gives up once it has found more than `most`, and its counts then add up to more than that.
template <class Machine, class R>
ArrayOn<Machine, std::int64_t> count_neighbours(Machine& machine, const BinnedPoints<R>& points,
                                                std::int64_t most) {
  auto counts = machine.template array<std::int64_t>(points.count + 1);
  auto found = machine.template zeros<std::int64_t>(1);
  machine.for_each(points.count, [points, most, tally = Tally{found.data()},
                                  to = counts.data()] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    constexpr std::int64_t worth_telling = 64;  // Shorter rows would only contend for the tally.
    std::int64_t count = 0;
    if (tally.so_far() <= most) points.for_each_neighbour(k, [&](std::int64_t) { ++count; });
    if (count >= worth_telling) tally.add(count);
    to[points.numbers[k]] = count;
  });
  return counts;
}

template <class Machine, class R>
MatrixOn<Machine, R> list_neighbours(Machine& machine, const BinnedPoints<R>& points, const R* given) {
  constexpr double entry_bytes = 12 + sizeof(R);  // The result, and its sort key.
  const auto require_room_for = [&](std::int64_t entries) {
    require_room(machine, entries, "or more pairs of neighbours", entry_bytes * static_cast<double>(entries));
  };
  require_room_for(pairs_within_octants(machine, points));
  auto offsets =
      count_neighbours(machine, points, static_cast<std::int64_t>(machine.capacity() / entry_bytes));
  const std::int64_t nnz = machine.exclusive_sum(offsets);
  require_room_for(nnz);

  const unsigned bits = bits_below(points.count);
  auto keys = machine.template array<std::uint64_t>(nnz);
  machine.for_each(points.count, [points, bits, starts = offsets.data(),
                                  key = keys.data()] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    const std::uint64_t row = points.numbers[k];
    std::uint64_t* to = key + starts[row];
    points.for_each_neighbour(k, [&](std::int64_t other) { *to++ = (row << bits) + points.numbers[other]; });
  });
  machine.sort(keys, 2 * bits);
  auto columns = machine.template array<std::int32_t>(nnz);
  auto values = machine.template array<R>(nnz);
  machine.for_each(
      nnz, [given, bits, dimensions = points.dimensions, key = keys.data(), column = columns.data(),
            value = values.data()] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
        const std::uint64_t i = key[k] >> bits;
        const std::uint64_t j = key[k] - (i << bits);
        column[k] = static_cast<std::int32_t>(j);
        value[k] =
            static_cast<R>(squared_distance(point_at(given, dimensions, i), point_at(given, dimensions, j)));
      });
  return machine.matrix(points.count, points.count, std::move(offsets), std::move(columns),
                        std::move(values));
}

template <class Machine, class R>
MatrixOn<Machine, R> from_neighbours(Machine& machine, Operand<const R> points, int dimensions,
                                     double threshold) {
  const R* given = points.data;
  const std::int64_t count = static_cast<std::int64_t>(points.size) / dimensions;
  require_room(machine, count, "points", (32.0 + sizeof(R) * dimensions) * static_cast<double>(count));
  check_finite(machine, given, count * dimensions, "", "points");
  if (threshold == 0) {
    return machine.matrix(count, count, machine.template zeros<std::int64_t>(count + 1),
                          machine.template array<std::int32_t>(0), machine.template array<R>(0));
  }
  const double rounded = rounded_threshold<R>(threshold);
  const Cells cells(rounded, dimensions, count);
  const std::int64_t buckets = std::int64_t{1} << cells.bucket_bits();
  auto numbers = machine.template array<std::uint32_t>(count);
  auto bucket_starts = machine.template array<std::uint32_t>(buckets + 1);
  {
    auto keys = machine.template array<std::uint64_t>(count);
    machine.for_each(count, [cells, given, dimensions, key = keys.data(),
                             number = numbers.data()] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
      key[k] = cells.key_of(point_at(given, dimensions, k));
      number[k] = static_cast<std::uint32_t>(k);
    });
    machine.sort(keys, numbers, cells.bucket_bits() + Cells::octant_bits);
    machine.for_each(buckets + 1, [count, key = keys.data(),
                                   to = bucket_starts.data()] WARPSOLVE_IN_CONTEXT(std::int64_t bucket) {
      const std::uint64_t least = static_cast<std::uint64_t>(bucket) << Cells::octant_bits;
      to[bucket] = search(0, count, [&](std::int64_t k) { return key[k] >= least; });
    });
  }
  auto sorted = machine.template array<R>(count * dimensions);
  machine.for_each(count, [given, dimensions, number = numbers.data(),
                           to = sorted.data()] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    const R* from = given + std::int64_t{number[k]} * dimensions;
    for (int axis = 0; axis < dimensions; ++axis) to[k * dimensions + axis] = from[axis];
  });
  const BinnedPoints<R> binned{cells,         rounded,        dimensions,          count,
                               sorted.data(), numbers.data(), bucket_starts.data()};
  return list_neighbours(machine, binned, given);
}

}  // namespace warpsolve::detail::assembly
