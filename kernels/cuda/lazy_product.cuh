// consume(product, load, use): the whole grid calls use(i, element i, load(i)) once for each element of a
// LazyProduct. The loads may come well before their use.
#pragma once

#include "kernels/cuda/lazy_product.hpp"
#include "kernels/cuda/warp.cuh"
#include "kernels/plan/strip_shape.hpp"

namespace warpsolve::detail::cuda {

/// Calls visit(item, lane) with 2^log_lanes lanes to an item. Whole warps call together, so that they may
/// shuffle: the last one passes items beyond `count`.
template <class Visit>
__device__ void for_each_with_lanes(int count, int log_lanes, Visit visit) {
  const std::int64_t end = round_up(std::int64_t{count} << log_lanes, warp_size);
  for (std::int64_t thread = grid_thread(); thread < end; thread += grid_threads()) {
    visit(static_cast<int>(thread >> log_lanes), thread_index() & ((1 << log_lanes) - 1));
  }
}

/// Adds every `stride`-th entry of [begin, end), times x, to `sum`.
template <class T>
__device__ T strided_dot(const CsrPointers<T>& csr, const T* x, int begin, int end, int stride, T sum) {
  for (int k = begin; k < end; k += row_unroll * stride) {
    int columns[row_unroll];
    T values[row_unroll];
#pragma unroll
    for (int u = 0; u < row_unroll; ++u) {
      const bool inside = k + u * stride < end;
      columns[u] = inside ? load_constant(csr.columns + k + u * stride) : -1;
      values[u] = inside ? load_constant(csr.values + k + u * stride) : T{};
    }
#pragma unroll
    for (int u = 0; u < row_unroll; ++u) {
      sum = multiply_add(values[u], columns[u] >= 0 ? load_constant(x + columns[u]) : T{}, sum);
    }
  }
  return sum;
}

template <class T, class Load, class Use>
__device__ void consume(const RowDots<T>& product, Load load, Use use) {
  const CsrPointers<T>& csr = product.csr;
  const int lanes = 1 << product.shape.log_lanes;
  for_each_with_lanes(csr.rows, product.shape.log_lanes, [&](int row, int lane) {
    int begin = row < csr.rows ? load_constant(csr.offsets + row) : 0;
    const int end = row < csr.rows ? load_constant(csr.offsets + row + 1) : 0;
    T sum{};
    if (const auto [first, last] = product.shape.chunks_of(begin, end); last > first) {
      sum = strided_dot(csr, product.x, begin + lane, first << product.shape.log_chunk, lanes, sum);
#pragma unroll 8
      for (int chunk = first + lane; chunk < last; chunk += lanes) sum += product.chunk_sums[chunk];
      begin = last << product.shape.log_chunk;
    }
    sum = lanes_sum(strided_dot(csr, product.x, begin + lane, end, lanes, sum), lanes);
    if (lane == 0 && row < csr.rows) use(row, sum, load(row));
  });
}

/// Backwards, to begin with what the last kernel left in L2, and end with what the next one reads first.
template <class T, class Load, class Use>
__device__ void consume_vector(const Partials<T>& product, Load load, Use use) {
  constexpr int in_flight = sizeof(load(0)) <= 16 ? 2 : 1;
  const auto stride = static_cast<int>(grid_threads());
  const int last = round_up(product.length, warp_size) - 1;
#pragma unroll 1
  for (int first = last - static_cast<int>(grid_thread()); first >= 0; first -= in_flight * stride) {
    T sums[in_flight];
    decltype(load(0)) loaded[in_flight];
    const auto at = [&](int u) { return first - u * stride; };
    const auto exists = [&](int u) {
      return static_cast<unsigned>(at(u)) < static_cast<unsigned>(product.length);
    };
    int places[in_flight];
#pragma unroll
    for (int u = 0; u < in_flight; ++u)
      places[u] = exists(u) && product.places != nullptr ? __ldcs(product.places + at(u)) : at(u);
#pragma unroll
    for (int u = 0; u < in_flight; ++u) {
      if (!exists(u)) continue;
      sums[u] = product.data[places[u]];
      loaded[u] = load(at(u));
    }
#pragma unroll
    for (int u = 0; u < in_flight; ++u) {
      if (!exists(u)) continue;
      use(at(u), sums[u], loaded[u]);
      if (product.clear) product.data[at(u)] = T{};
    }
  }
}

template <class T, class Load, class Use>
__device__ void consume(const Partials<T>& product, Load load, Use use) {
  if (product.count == 1) return consume_vector(product, load, use);
  const int lanes = 1 << product.log_lanes;
  for_each_with_lanes(product.length, product.log_lanes, [&](int i, int lane) {
    T sum{};
    if (i < product.length) {
#pragma unroll 4
      for (int k = lane; k < product.count; k += lanes)
        sum += product.data[std::int64_t{k} * product.length + i];
    }
    sum = lanes_sum(sum, lanes);
    if (lane != 0 || i >= product.length) return;
    use(i, sum, load(i));
    if (product.clear) product.data[i] = T{};
  });
}

/// In place of consuming it.
template <class Product>
__device__ void discard([[maybe_unused]] const Product& product) {
  if constexpr (requires { product.clear; }) {
    for (std::int64_t i = grid_thread(); product.clear && i < product.length; i += grid_threads())
      product.data[i] = {};
  }
}

/// The sum of sums[begin, end), which is seldom long. The whole warp calls it, and helps where it is.
template <class T>
__device__ T sum_of_range(const T* sums, int begin, int end) {
  constexpr int most_for_one_lane = 16;
  const bool needs_warp = end - begin > most_for_one_lane;
  T sum{};
#pragma unroll 1
  for (int k = begin; k < end && !needs_warp; ++k) sum += load_constant(sums + k);
  for (unsigned waiting = lanes_where(needs_warp); waiting != 0; waiting &= waiting - 1) {
    const int owner = __ffs(static_cast<int>(waiting)) - 1;
    const int last = shuffle(end, owner);
    T part{};
    for (int k = shuffle(begin, owner) + lane_index(); k < last; k += warp_size) part += sums[k];
    part = lanes_sum(part);
    if (lane_index() == owner) sum = part;
  }
  return sum;
}

/// Adds row i's segments in the few strips from `strip` on, which may lie past the last. By the whole warp.
template <class T>
__device__ void add_segments(const SegmentSums<T>& product, int i, int strip, T& sum) {
  constexpr int in_flight = strips_in_flight(sizeof(T));
  int begins[in_flight];
  int ends[in_flight];
  T firsts[in_flight];
  T seconds[in_flight];
#pragma unroll
  for (int u = 0; u < in_flight; ++u) {
    const int cell = min(strip + u, product.strips - 1) * product.length + i;
    begins[u] = load_constant(product.offsets + cell);
    ends[u] = load_constant(product.offsets + cell + (strip + u < product.strips ? 1 : 0));
  }
#pragma unroll
  for (int u = 0; u < in_flight; ++u) {
    // Some row of most warps crosses a chunk's end, and each later load is another wait for memory.
    firsts[u] = ends[u] > begins[u] ? load_constant(product.sums + begins[u]) : T{};
    seconds[u] = ends[u] > begins[u] + 1 ? load_constant(product.sums + begins[u] + 1) : T{};
  }
#pragma unroll
  for (int u = 0; u < in_flight; ++u) {
    sum += firsts[u] + seconds[u];
    if (any_lane(ends[u] > begins[u] + 2)) sum += sum_of_range(product.sums, begins[u] + 2, ends[u]);
  }
}

template <class T, class Load, class Use>
__device__ void consume(const SegmentSums<T>& product, Load load, Use use) {
  constexpr int in_flight = strips_in_flight(sizeof(T));
  constexpr bool loads_early = sizeof(load(0)) <= 16;  // More would spill registers.
  const int lanes = 1 << product.log_lanes;
  for_each_with_lanes(product.length, product.log_lanes, [&](int i, int lane) {
    const bool finishes = lane == 0 && i < product.length;
    const auto loaded = loads_early && finishes ? load(i) : decltype(load(i)){};
    T sum{};
#pragma unroll 1
    for (int strip = 0; strip < product.strips; strip += lanes * in_flight)
      add_segments(product, min(i, product.length - 1), strip + lane * in_flight, sum);
    sum = lanes_sum(sum, lanes);
    if (finishes) use(i, sum, loads_early ? loaded : load(i));
  });
}

}  // namespace warpsolve::detail::cuda
