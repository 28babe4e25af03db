// A warp, or part of one, gathers each row of a b in a hash table in shared memory: once to count it, and
// again to fill it in. The lanes take a's entries in turn and share out the row of b that each one names, so
// no two add to one place at once, and the sums have a fixed order. A row that overflows its table goes on to
// a larger one, and at last to sorted_product.cu.
#include <algorithm>
#include <vector>

#include "kernels/cuda/row_loop.cuh"
#include "kernels/cuda/sparse_product.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// One size of table, with the rows that try it.
struct Tier {
  int log_lanes;
  int log_slots;
  int longest_row;  ///< Of `a`. The rest of the grid would wait for a longer one.
  const int* rows;  ///< Null for all.
  int count;

  [[nodiscard]] WARPSOLVE_HD int capacity() const { return 3 << (log_slots - 2); }
  /// The spare slot keeps the tables of one warp out of each other's banks.
  [[nodiscard]] WARPSOLVE_HD int pitch() const { return (1 << log_slots) + 1; }
};

/// One row's table, as one of its lanes sees it. Whole warps call each member together.
template <class T, bool HasValues>
class Table {
 public:
  __device__ explicit Table(const Tier& tier)
      : tier_(tier), lanes_(1 << tier.log_lanes), lane_(thread_index() & (lanes_ - 1)) {
    const int slots_in_block = (block_threads() >> tier.log_lanes) * tier.pitch();
    const int start = (thread_index() >> tier.log_lanes) * tier.pitch();
    sums_ = dynamic_shared<T>() + start;
    keys_ = reinterpret_cast<int*>(dynamic_shared<T>() + (HasValues ? slots_in_block : 0)) + start;
    for (int slot = lane_; slot < 1 << tier.log_slots; slot += lanes_) {
      keys_[slot] = empty;
      if constexpr (HasValues) sums_[slot] = T{};
    }
    __syncwarp();
  }

  [[nodiscard]] __device__ bool leads() const { return lane_ == 0; }

  /// Adds the terms of a's entries [begin, end). Returns the row's length, or any number past the capacity.
  __device__ int gather(const CsrPointers<T>& a, const CsrPointers<T>& b, int begin, int end) {
    const int first_lane = lane_index() - lane_;
    int length = 0;
    for (int k = begin; any_lane(k < end); k += lanes_) {
      const T own_factor = k + lane_ < end ? a.values[k + lane_] : T{};
      const int* const offsets = is_zero(own_factor) ? nullptr : b.offsets + a.columns[k + lane_];
      const int own_first = offsets != nullptr ? offsets[0] : 0;
      const int own_last = offsets != nullptr ? offsets[1] : 0;
      for (int turn = 0; turn < lanes_ && any_lane(k + turn < end); ++turn) {
        const T factor = HasValues ? shuffle(own_factor, first_lane + turn) : T{};
        const int first = shuffle(own_first, first_lane + turn);
        const int last = shuffle(own_last, first_lane + turn);
        for (int l = first + lane_; l < last && added_ <= tier_.capacity(); l += lanes_) {
          const T value = HasValues ? load_constant(b.values + l) : T{};
          const int slot = slot_of(load_constant(b.columns + l));
          if constexpr (HasValues) sums_[slot] = multiply_add(factor, value, sums_[slot]);
        }
        __syncwarp();
      }
      length = lanes_sum(added_, lanes_);
      if (length > tier_.capacity()) end = begin;
    }
    return length;
  }

  /// In the order of the columns.
  __device__ void write(int* columns, T* values) {
    const unsigned own_lanes = (all_lanes >> (warp_size - lanes_)) << (lane_index() - lane_);
    int length = 0;
    for (int slot = lane_; slot < 1 << tier_.log_slots; slot += lanes_) {
      const int key = keys_[slot];
      const T sum = sums_[slot];
      const unsigned taken = lanes_where(key != empty) & own_lanes;
      __syncwarp();
      if (key != empty) {
        keys_[length + count_before(taken)] = key;
        sums_[length + count_before(taken)] = sum;
      }
      length += __popc(taken);
    }
    __syncwarp();
    for (int k = lane_; k < length; k += lanes_) {
      const int key = keys_[k];
      int rank = 0;
      for (int l = 0; l < length; ++l) rank += keys_[l] < key ? 1 : 0;
      columns[rank] = key;
      values[rank] = sums_[k];
    }
  }

 private:
  static constexpr int empty = -1;

  __device__ int slot_of(int column) {
    const int mask = (1 << tier_.log_slots) - 1;
    auto slot = static_cast<int>(static_cast<unsigned>(column) * 0x9e3779b1U >> (32 - tier_.log_slots));
    for (int probes = 0; probes <= mask; ++probes, slot = (slot + 1) & mask) {
      const int held = atomicCAS(keys_ + slot, empty, column);
      added_ += held == empty ? 1 : 0;
      if (held == empty || held == column) return slot;
    }
    added_ = mask;  // It is full, which only the count can find.
    return slot;
  }

  Tier tier_;
  int lanes_;
  int lane_;
  int* keys_;
  T* sums_;
  int added_ = 0;
};

/// -1 for the spare lanes of the last block.
__device__ int row_of_thread(const Tier& tier) {
  const std::int64_t place = grid_thread() >> tier.log_lanes;
  if (place >= tier.count) return -1;
  return tier.rows != nullptr ? tier.rows[place] : static_cast<int>(place);
}

/// `overflow` has a count, and then the rows that do not fit, in any order.
template <class T>
__global__ void __launch_bounds__(default_threads)
    count_kernel(CsrPointers<T> a, CsrPointers<T> b, Tier tier, std::int64_t* lengths, int* overflow) {
  Table<T, false> table(tier);
  const int row = row_of_thread(tier);
  const int begin = row >= 0 ? a.offsets[row] : 0;
  const int end = row >= 0 ? a.offsets[row + 1] : 0;
  const bool tries = end - begin <= tier.longest_row;
  const int length = table.gather(a, b, begin, tries ? end : begin);
  if (row < 0 || !table.leads()) return;
  lengths[row] = length;
  if (!tries || length > tier.capacity()) overflow[1 + atomicAdd(overflow, 1)] = row;
}

template <class T>
__global__ void __launch_bounds__(default_threads)
    fill_kernel(CsrPointers<T> a, CsrPointers<T> b, Tier tier, const int* offsets, int* columns, T* values) {
  Table<T, true> table(tier);
  const int row = row_of_thread(tier);
  const int begin = row >= 0 ? a.offsets[row] : 0;
  const int end = row >= 0 ? a.offsets[row + 1] : 0;
  const int start = row >= 0 ? offsets[row] : 0;
  const bool fits =
      row >= 0 && end - begin <= tier.longest_row && offsets[row + 1] - start <= tier.capacity();
  table.gather(a, b, begin, fits ? end : begin);
  table.write(columns + start, values + start);
}

Launch shape_of(const Tier& tier, std::size_t slot_bytes) {
  constexpr std::size_t most_shared_bytes = 48 << 10;
  const std::size_t bytes_per_warp = (warp_size >> tier.log_lanes) * tier.pitch() * slot_bytes;
  const auto warps = static_cast<int>(
      std::min<std::size_t>(most_shared_bytes / bytes_per_warp, default_threads / warp_size));
  return {ceil_div(std::int64_t{tier.count} << tier.log_lanes, warps * warp_size), warps * warp_size,
          warps * bytes_per_warp};
}

/// Lanes for b's mean row, with eight slots each; then a warp with that many, and with as many as fit.
template <class T>
std::vector<Tier> tiers_for(const CsrPointers<T>& a, const CsrPointers<T>& b) {
  constexpr int log_warp = 5;
  int log_lanes = 2;
  while (log_lanes < log_warp && (std::int64_t{b.rows} << log_lanes) < b.nnz) ++log_lanes;
  const int longest = static_cast<int>(
      std::clamp<std::int64_t>(std::int64_t{8} * a.nnz / std::max(a.rows, 1), 512, INT32_MAX));
  std::vector<Tier> tiers{{log_lanes, log_lanes + 3, longest, nullptr, a.rows}};
  if (log_lanes < log_warp) tiers.push_back({log_warp, log_warp + 3, longest, nullptr, 0});
  tiers.push_back({log_warp, 11, longest, nullptr, 0});
  return tiers;
}

}  // namespace

template <class T>
SharedCsr<T> product_of(Context& context, const CsrPointers<T>& a, const CsrPointers<T>& b,
                        std::int64_t most_entries) {
  const DeviceScope scope(context.gpu().index);
  Allocator& memory = context.allocator();
  auto starts = memory.uninitialised<std::int64_t>(a.rows + 1);
  std::int64_t* const start = starts.data();
  std::vector<Tier> tiers = tiers_for(a, b);
  std::vector<Buffer<int>> overflows;
  const int* left_rows = nullptr;
  int left = a.rows;
  for (Tier& tier : tiers) {
    tier.rows = left_rows;
    tier.count = left;
    if (left == 0) continue;
    int* const overflow = overflows.emplace_back(memory.uninitialised<int>(1 + left)).data();
    memory.clear(overflow, sizeof *overflow);
    launch(count_kernel<T>, shape_of(tier, sizeof(int)), memory.stream(), a, b, tier, start, overflow);
    left_rows = overflow + 1;
    left = memory.read(overflow);
  }
  SharedCsr<T> sorted;
  if (left > 0) {
    sorted = product_by_sorting(context, a, b, left_rows, left, most_entries + a.nnz + b.nnz);
    if (!sorted) return nullptr;
    context.for_each(left, [=, of = sorted->offsets] __device__(std::int64_t r) {
      start[left_rows[r]] = of[r + 1] - of[r];
    });
  }
  const std::int64_t entries = context.exclusive_sum(start, starts.size());
  if (entries > most_entries) return nullptr;

  auto offsets = memory.uninitialised<int>(a.rows + 1);
  int* const offset = offsets.data();
  context.for_each(a.rows + 1,
                   [=] __device__(std::int64_t row) { offset[row] = static_cast<int>(start[row]); });
  starts = {};
  auto columns = memory.uninitialised<int>(entries);
  auto values = memory.uninitialised<T>(entries);
  for (const Tier& tier : tiers) {
    if (tier.count == 0) continue;
    launch(fill_kernel<T>, shape_of(tier, sizeof(int) + sizeof(T)), memory.stream(), a, b, tier, offset,
           columns.data(), values.data());
  }
  if (sorted) {
    context.for_each(sorted->nnz, [=, from = sorted->pointers(), column = columns.data(),
                                   value = values.data()] __device__(std::int64_t k) {
      const int r = lower_bound(from.offsets, 0, from.rows, k + 1) - 1;
      const std::int64_t place = offset[left_rows[r]] + k - from.offsets[r];
      column[place] = from.columns[k];
      value[place] = from.values[k];
    });
  }
  return owning_csr(a.rows, b.cols, std::move(offsets), std::move(columns), std::move(values));
}

#define WARPSOLVE_INSTANTIATE(T) \
  template SharedCsr<T> product_of(Context&, const CsrPointers<T>&, const CsrPointers<T>&, std::int64_t);
WARPSOLVE_INSTANTIATE(double)
WARPSOLVE_INSTANTIATE(Complex<double>)

}  // namespace warpsolve::detail::cuda
