// One radix sort of (row, column) keys, over only the bits that the shape needs; then each run of equal keys
// is summed.
#include "kernels/assembly/counting.hpp"
#include "kernels/assembly/gpu/loops.cuh"
#include "kernels/assembly/triplets.hpp"
#include "kernels/core/repeats.hpp"

namespace warpsolve::detail::assembly {
namespace {

/// The sort carries 32 bits beside each key: a float itself, or else the value's place.
template <class U>
struct SortedValues {
  static constexpr bool carried = sizeof(U) == sizeof(std::uint32_t);

  const U* given;
  const std::uint32_t* tags;

  WARPSOLVE_HD U operator()(std::int64_t k) const {
    if constexpr (carried) {
      return __builtin_bit_cast(U, tags[k]);
    } else {
      return given[tags[k]];
    }
  }
};

template <class U>
struct WriteKey {
  std::uint64_t* keys;
  std::uint32_t* tags;
  unsigned column_bits;

  __device__ void operator()(std::int64_t k, std::uint64_t row, std::uint64_t column,
                             [[maybe_unused]] U value) const {
    keys[k] = (row << column_bits) + column;
    if constexpr (SortedValues<U>::carried) {
      tags[k] = __float_as_uint(value);
    } else {
      tags[k] = static_cast<std::uint32_t>(k);
    }
  }
};

/// The sum of each group that does not begin its run, filed under the window of repeats_in_group entries in
/// which it starts. Its run covers the start of that window, so no two such groups share one.
template <class U>
Buffer<U> sum_later_groups(Device& device, SortedValues<U> value_at, const std::int64_t* starts,
                           std::int64_t runs, std::int64_t count) {
  const bool any = count - runs >= repeats_in_group;
  auto sums = device.array<U>(any ? ceil_div(count, repeats_in_group) : 0);
  device.for_each(sums.size(), [=, to = sums.data()] __device__(std::int64_t window) {
    const std::int64_t begin = window * repeats_in_group;
    const std::int64_t run = search(0, runs, [&](std::int64_t k) { return starts[k + 1] > begin; });
    const std::int64_t group = begin + starts[run] % repeats_in_group;
    if (group > starts[run] && group < starts[run + 1])
      to[window] = sum_of_group(group, starts[run + 1], value_at);
  });
  return sums;
}

Buffer<std::int64_t> row_offsets(Device& device, std::int64_t rows, const std::uint64_t* keys,
                                 unsigned column_bits, const std::int64_t* starts, std::int64_t runs) {
  auto offsets = device.array<std::int64_t>(rows + 1);
  device.for_each(rows + 1, [=, to = offsets.data()] __device__(std::int64_t row) {
    const std::uint64_t least = static_cast<std::uint64_t>(row) << column_bits;
    to[row] = search(0, runs, [&](std::int64_t run) { return keys[starts[run]] >= least; });
  });
  return offsets;
}

}  // namespace

template <class T>
DeviceCsrMatrix<T> Device::from_triplets(const TripletArrays<T>& triplets) {
  using U = Loose<T>;
  const auto count = static_cast<std::int64_t>(triplets.values.size);
  require_room(*this, count, "triplets and their rows",
               24.0 * static_cast<double>(count) + csr_bytes<T>(triplets.rows, 0));
  const unsigned column_bits = bits_below(triplets.cols);
  const std::uint64_t column_mask = (std::uint64_t{1} << column_bits) - 1;
  auto keys = array<std::uint64_t>(count);
  auto tags = array<std::uint32_t>(count);
  read_triplets(*this, triplets, WriteKey<U>{keys.data(), tags.data(), column_bits});
  sort(keys, tags, bits_below(triplets.rows) + column_bits);

  const auto starts = run_starts(*this, keys.data(), count);
  const std::int64_t nnz = starts.size() - 1;
  const SortedValues<U> value_at{loose(triplets.values.data), tags.data()};
  const auto groups = sum_later_groups(*this, value_at, starts.data(), nnz, count);
  auto columns = array<std::int32_t>(nnz);
  auto values = array<T>(nnz);
  const std::int64_t bad = first_where(
      nnz, [value_at, column_mask, key = keys.data(), start = starts.data(), later = groups.data(),
            column = columns.data(), value = loose(values.data())] __device__(std::int64_t run) {
        const std::int64_t first = start[run];
        const std::int64_t last = start[run + 1];
        const U sum = sum_of_repeats(first, last, [&](std::int64_t group) {
          return group == first ? sum_of_group(first, last, value_at) : later[group / repeats_in_group];
        });
        column[run] = static_cast<std::int32_t>(key[first] & column_mask);
        value[run] = sum;
        return !is_finite(sum);
      });
  if (bad < nnz) {
    const std::uint64_t key = read(keys.data() + read(starts.data() + bad));
    refuse_overflowing_sum(static_cast<std::int64_t>(key >> column_bits) + triplets.index_base,
                           static_cast<std::int64_t>(key & column_mask) + triplets.index_base,
                           scalar_type_of<T>);
  }
  return matrix(triplets.rows, triplets.cols,
                row_offsets(*this, triplets.rows, keys.data(), column_bits, starts.data(), nnz),
                std::move(columns), std::move(values));
}

#define WARPSOLVE_INSTANTIATE(T) template DeviceCsrMatrix<T> Device::from_triplets(const TripletArrays<T>&);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::assembly
