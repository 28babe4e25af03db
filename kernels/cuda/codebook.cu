#include <algorithm>

#include "kernels/cuda/codebook.hpp"
#include "kernels/cuda/launch.cuh"

namespace warpsolve::detail::cuda {
namespace {

/// Each warp reads a run of its own until it meets a value that the table lacks, and reports that or zero. So
/// a matrix of many values is known at once, and one of few is read about once.
template <class T>
__global__ void __launch_bounds__(default_threads)
    missing_kernel(const T* values, int count, Codebook<T> known, T* missing) {
  constexpr int in_flight = 8;
  const std::int64_t warp = grid_thread() / warp_size;
  const std::int64_t share = round_up(ceil_div<std::int64_t>(count, grid_threads() / warp_size), warp_size);
  const std::int64_t end = min(std::int64_t{count}, (warp + 1) * share);
  T found{};
  unsigned finders = 0;
  for (std::int64_t first = warp * share; first < end && finders == 0; first += in_flight * warp_size) {
    T read[in_flight];
#pragma unroll
    for (int u = 0; u < in_flight; ++u) read[u] = values[min(first + u * warp_size + lane_index(), end - 1)];
#pragma unroll
    for (const T value : read) {
      if (code_in(known.table, known.size, value) < 0) found = value;
    }
    finders = lanes_where(!is_zero(found));
  }
  // Warps favour different lanes, or a pattern that repeats would show them all the same value.
  const unsigned favoured = finders & all_lanes << warp % warp_size;
  found = shuffle(found, max(__ffs(static_cast<int>(favoured != 0 ? favoured : finders)) - 1, 0));
  if (lane_index() == 0) missing[warp] = found;
}

/// False if the value is new, and the table is full.
template <class T>
bool add_to_table(std::vector<T>& table, T value) {
  if (code_in(table.data(), static_cast<int>(table.size()), value) >= 0) return true;
  if (table.size() == most_codes) return false;
  table.insert(std::lower_bound(table.begin() + 1, table.end(), value, comes_before<T>), value);
  return true;
}

}  // namespace

template <class T>
OwnedCodebook<T>::OwnedCodebook(const Inspection& inspection, Allocator& memory)
    : packing_(inspection.statistics.packing) {
  if (packing_ != Packing::coded) return;
  std::vector<T> table(inspection.distinct_values.size());
  std::ranges::transform(inspection.distinct_values, table.begin(),
                         [](Complex<double> value) { return convert<T>(value); });
  std::sort(table.begin() + 1, table.end(), comes_before<T>);
  table_ = memory.upload(table);
  memory.wait();
}

template <class T>
std::vector<Complex<double>> find_distinct_values(const T* values, int count, Allocator& memory) {
  constexpr int most_rounds = 8;
  constexpr int most_warps = 4096;
  const Launch shape{
      std::clamp(ceil_div(count, default_threads), 1, most_warps * warp_size / default_threads)};
  const auto missing = memory.uninitialised<T>(shape.blocks * default_threads / warp_size);
  std::vector<T> table{T{}};
  for (int round = 0; round < most_rounds; ++round) {
    const auto known = memory.upload(table);
    launch(missing_kernel<T>, shape, memory.stream(), values, count,
           Codebook<T>{Packing::coded, known.data(), static_cast<int>(known.size())}, missing.data());
    for (const T value : memory.download(missing.data(), missing.size())) {
      if (!add_to_table(table, value)) return {};
    }
    if (std::ssize(table) > known.size()) continue;
    std::vector<Complex<double>> distinct(table.size());
    std::ranges::transform(table, distinct.begin(), [](T value) { return convert<Complex<double>>(value); });
    return distinct;
  }
  return {};
}

#define WARPSOLVE_INSTANTIATE(T)   \
  template class OwnedCodebook<T>; \
  template std::vector<Complex<double>> find_distinct_values(const T*, int, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
