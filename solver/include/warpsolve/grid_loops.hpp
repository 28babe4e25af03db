// Loops over a Grid, on a HostAssembler's threads. <warpsolve/grid_loops.cuh> has the same for a GPU.
#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>
#include <warpsolve/assembly.hpp>
#include <warpsolve/grid.hpp>

namespace warpsolve {

enum class Reduce : std::uint8_t { sum, product };

namespace detail {

struct AssemblerAccess {
  /// Calls task(k) for each k below `count`, on the assembler's threads.
  static void run_tasks(HostAssembler& assembler, int count, const std::function<void(int)>& task);
  /// Calls `launch`, which returns a cudaError_t, with the assembler's device current. If it is to leave
  /// results, it gets that many bytes of device memory, which are then copied to `results`.
  static void run_kernel(DeviceAssembler& assembler, const std::function<int(Stream, void*)>& launch,
                         void* results = nullptr, std::size_t bytes = 0);
};

/// The order of a reduction, which depends on the grid's size alone. Positions are cut into parts; within a
/// part, lane k takes every 256th from the kth, and the lanes are combined by halves; then the parts.
struct GridParts {
  static constexpr int lanes = 256;

  explicit GridParts(std::int64_t points)
      : size(points),
        length(lanes * std::max<std::int64_t>(points / (lanes * most_parts) + 1, least_steps)),
        count(static_cast<int>(points / length + (points % length != 0 ? 1 : 0))) {}

  [[nodiscard]] WARPSOLVE_HOST_DEVICE std::int64_t length_of(int part) const {
    return part + 1 < count ? length : size - part * length;
  }

  std::int64_t size;
  std::int64_t length;
  int count;

 private:
  static constexpr std::int64_t most_parts = 8192;  // Several waves of blocks on the largest cards.
  static constexpr std::int64_t least_steps = 8;
};

template <class Result>
concept Reducible = std::same_as<Result, double> || std::same_as<Result, std::int64_t>;

template <Reducible Result>
WARPSOLVE_HOST_DEVICE Result identity_of(Reduce reduce) {
  return reduce == Reduce::sum ? 0 : 1;
}

WARPSOLVE_HOST_DEVICE inline double combine(Reduce reduce, double a, double b) {
#ifdef __CUDA_ARCH__
  // Never fused with a product that ends the caller's function, which the host would round first.
  return reduce == Reduce::sum ? __dadd_rn(a, b) : __dmul_rn(a, b);
#else
  return reduce == Reduce::sum ? a + b : a * b;
#endif
}

WARPSOLVE_HOST_DEVICE inline std::int64_t combine(Reduce reduce, std::int64_t a, std::int64_t b) {
  const auto wrapping = static_cast<std::uint64_t>(a);
  return static_cast<std::int64_t>(reduce == Reduce::sum ? wrapping + b : wrapping * b);
}

template <Reducible Result>
Result combine_parts(Reduce reduce, const std::vector<Result>& parts) {
  auto total = identity_of<Result>(reduce);
  for (const Result part : parts) total = combine(reduce, total, part);
  return total;
}

template <class Result, class Term>
WARPSOLVE_HOST_DEVICE Result as_term(Term term) {
  static_assert(std::floating_point<Result> || !std::floating_point<Term>,
                "warpsolve: an integer reduction needs integer terms. Round them, or reduce in double.");
  return static_cast<Result>(term);
}

}  // namespace detail

/// Calls visit(GridIndex<Axes>) once for each point, from several threads and in no fixed order.
template <int Axes, class Visit>
void for_each(HostAssembler& assembler, const Grid<Axes>& grid, const Visit& visit) {
  const detail::GridParts parts(grid.size());
  detail::AssemblerAccess::run_tasks(assembler, parts.count, [&](int part) {
    const std::int64_t length = parts.length_of(part);
    for (std::int64_t k = 0; k < length; ++k) visit(grid.index(part * parts.length + k));
  });
}

/// The sum or product of transform(GridIndex<Axes>) over the points, in an order that is the same for any
/// number of threads and on a GPU. Result is double, or std::int64_t, which wraps round.
template <detail::Reducible Result = double, int Axes, class Transform>
[[nodiscard]] Result transform_reduce(HostAssembler& assembler, const Grid<Axes>& grid, Reduce reduce,
                                      const Transform& transform) {
  constexpr int lanes = detail::GridParts::lanes;
  const detail::GridParts parts(grid.size());
  std::vector<Result> results(parts.count);
  detail::AssemblerAccess::run_tasks(assembler, parts.count, [&](int part) {
    std::array<Result, lanes> totals{};
    totals.fill(detail::identity_of<Result>(reduce));
    const std::int64_t length = parts.length_of(part);
    for (std::int64_t k = 0; k < length; ++k) {
      const auto term = detail::as_term<Result>(transform(grid.index(part * parts.length + k)));
      totals[k % lanes] = detail::combine(reduce, totals[k % lanes], term);
    }
    for (int half = lanes / 2; half > 0; half /= 2) {
      for (int k = 0; k < half; ++k) totals[k] = detail::combine(reduce, totals[k], totals[k + half]);
    }
    results[part] = totals[0];
  });
  return detail::combine_parts(reduce, results);
}

}  // namespace warpsolve
