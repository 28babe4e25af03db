// One product with scattered columns (see plan/slab_shape.hpp). L2 serves a fixed number of requests a
// second, one for each cache line that a warp touches, and that bounds every gather in row order. In column
// order there are fewer requests, but the terms must be added up in shared memory. As with panels, that takes
// plain loads and stores between barriers, and atomics for the few entries that meet. Bytes an entry: the
// value and 4.
#include <bit>
#include <climits>

#include "kernels/cuda/codebook.cuh"
#include "kernels/cuda/entries.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/two_pass.hpp"

#include "kernels/plan/slab_shape.hpp"

namespace warpsolve::detail::cuda {
namespace {

template <class T>
constexpr int steps = slab_steps_for(sizeof(T));
template <class T>
constexpr int batch_entries = slab_threads * steps<T>;

template <class T>
struct Slabs {
  int batches;
  int batches_per_slab;
  const int* first_slot;  ///< For each slab, and one more.
  /// For each chunk. Where its columns are too far apart for their codes, the complement of its place in
  /// far_columns.
  int* least_column;
  int* far_columns;
  int far_capacity;  ///< In chunks.
  std::uint32_t* codes;
  void* values;
  Codebook<T> codebook;

  static __device__ int my_chunk(int batch) { return batch * (slab_threads / warp_size) + warp_index(); }
  static __device__ std::int64_t my_place(int chunk, int step) {
    return (std::int64_t{chunk} * steps<T> + step) * warp_size + lane_index();
  }
  static __device__ std::int64_t my_entry(int batch, int step) { return my_place(my_chunk(batch), step); }
};

/// One thread's entries of a batch.
template <class T, class Stored>
struct Batch {
  int least_column = 0;
  std::uint32_t codes[steps<T>]{};
  Stored values[steps<T>]{};

  __device__ void load(const Slabs<T>& slabs, int batch) {
    least_column = load_constant(slabs.least_column + slabs.my_chunk(batch));
#pragma unroll
    for (int k = 0; k < steps<T>; ++k) {
      codes[k] = __ldcs(slabs.codes + slabs.my_entry(batch, k));
      values[k] = load_streaming(static_cast<const Stored*>(slabs.values) + slabs.my_entry(batch, k));
    }
  }

  __device__ void gather(const Slabs<T>& slabs, const T* x, T (&factors)[steps<T>]) const {
    int columns[steps<T>];
#pragma unroll
    for (int k = 0; k < steps<T>; ++k) columns[k] = least_column + static_cast<int>(codes[k] >> 16U);
    if (least_column < 0) {
#pragma unroll
      for (int k = 0; k < steps<T>; ++k) columns[k] = slabs.far_columns[slabs.my_place(~least_column, k)];
    }
#pragma unroll
    for (int k = 0; k < steps<T>; ++k) factors[k] = load_constant(x + columns[k]);
  }

  /// By the whole block.
  __device__ void add_to(T* slots, const T (&terms)[steps<T>]) const {
#pragma unroll
    for (int k = 0; k < steps<T>; ++k) {
      T* const to = slots + codes[k] % slot_is_contested;
      const bool contested = has_any(codes[k], slot_is_contested);
      __syncthreads();
      const T sum = terms[k] + (contested ? T{} : *to);
      if (!contested) *to = sum;
    }
    __syncthreads();
#pragma unroll
    for (int k = 0; k < steps<T>; ++k) {
      if (has_any(codes[k], slot_is_contested) && !is_zero(terms[k]))
        atomic_add_parts(slots + codes[k] % slot_is_contested, terms[k]);
    }
  }
};

/// While one batch is added up, the next one's gathers are in flight, and the loads of the one after.
template <class T, class Stored>
__global__ void __launch_bounds__(slab_threads, 1)
    slabs_kernel(Slabs<T> slabs, const T* x, const bool* done, T* sums) {
  await_previous_kernel();
  if (*done) return;
  T* const slots = kept_dynamic_shared<T>();
  const int begin = block_index() * slabs.batches_per_slab;
  const int end = min(slabs.batches, begin + slabs.batches_per_slab);
  Batch<T, Stored> gathering;
  Batch<T, Stored> loading;
  T factors[steps<T>];
  gathering.load(slabs, begin);
  loading.load(slabs, min(begin + 1, end - 1));
  const int first_slot = slabs.first_slot[block_index()];
  const int slot_count = slabs.first_slot[block_index() + 1] - first_slot;
  for (int k = thread_index(); k < slot_count; k += slab_threads) slots[k] = T{};
  gathering.gather(slabs, x, factors);
#pragma unroll 1
  for (int batch = begin; batch < end; ++batch) {
    const Batch<T, Stored> adding = gathering;
    T terms[steps<T>];
#pragma unroll
    for (int k = 0; k < steps<T>; ++k) terms[k] = times(decode(adding.values[k], slabs.codebook), factors[k]);
    gathering = loading;
    if (batch + 1 < end) gathering.gather(slabs, x, factors);
    if (batch + 2 < end) loading.load(slabs, batch + 2);
    adding.add_to(slots, terms);
  }
  __syncthreads();
  for (int k = thread_index(); k < slot_count; k += slab_threads) sums[first_slot + k] = slots[k];
}

/// The slots of all slabs are numbered together, in row order.
struct Slots {
  SlabShape shape;
  int rows;
  int nnz;
  const int* offsets;
  int* first_of_row;

  [[nodiscard]] __device__ int of_entry(int k, int row) const {
    return first_of_row[row] + shape.slot_in_row(offsets[row], offsets[row + 1], k);
  }
  [[nodiscard]] __device__ int first_of_slab(std::int64_t slab) const {
    const std::int64_t k = slab * shape.entries;
    return k < nnz ? of_entry(static_cast<int>(k), lower_bound(offsets, 0, rows, k + 1) - 1)
                   : first_of_row[rows];
  }
};

/// A block fills a batch. The last one ends in zeros.
template <class T>
__global__ void __launch_bounds__(slab_threads)
    fill_kernel(CsrPointers<T> csr, Slots slots, const int* order, const int* row_of, Slabs<T> slabs,
                int* far_chunks) {
  static_assert(slot_is_contested == 32 * slab_threads);
  __shared__ unsigned taken[steps<T>][slab_threads];
  const int batch = block_index();
  int sources[steps<T>];
  int columns[steps<T>];
  int least = INT_MAX;
#pragma unroll
  for (int k = 0; k < steps<T>; ++k) {
    taken[k][thread_index()] = 0;
    sources[k] = order[min(slabs.my_entry(batch, k), csr.nnz - 1L)];
    columns[k] = csr.columns[sources[k]];
    least = min(least, columns[k]);
  }
  for (int mask = 1; mask < warp_size; mask *= 2) least = min(least, shuffle_xor(least, mask));
  bool far = false;
  for (const int column : columns) far = far || column - least >= widest_slab_chunk;
  far = any_lane(far);
  const int far_place = shuffle(far && lane_index() == 0 ? atomicAdd(far_chunks, 1) : 0, 0);
  if (lane_index() == 0) slabs.least_column[slabs.my_chunk(batch)] = far ? ~far_place : least;
  const int first_slot = slabs.first_slot[batch / slabs.batches_per_slab];
  __syncthreads();
#pragma unroll
  for (int k = 0; k < steps<T>; ++k) {
    if (far && far_place < slabs.far_capacity) slabs.far_columns[slabs.my_place(far_place, k)] = columns[k];
    const unsigned slot = slots.of_entry(sources[k], row_of[sources[k]]) - first_slot;
    const bool contested = has_any(atomicOr(&taken[k][slot / 32], 1U << slot % 32), 1U << slot % 32);
    slabs.codes[slabs.my_entry(batch, k)] =
        static_cast<unsigned>(columns[k] - least) << 16U | (contested ? slot_is_contested : 0) | slot;
    slabs.codebook.store(slabs.values, slabs.my_entry(batch, k),
                         slabs.my_entry(batch, k) < csr.nnz ? csr.values[sources[k]] : T{});
  }
}

__global__ void count_slots_kernel(Slots slots) {
  for (std::int64_t row = grid_thread(); row <= slots.rows; row += grid_threads()) {
    slots.first_of_row[row] =
        row < slots.rows ? slots.shape.slots_of_row(slots.offsets[row], slots.offsets[row + 1]) : 0;
  }
}

__global__ void locate_slabs_kernel(Slots slots, int* first_slot) {
  for (std::int64_t slab = grid_thread(); slab <= slots.shape.slabs; slab += grid_threads())
    first_slot[slab] = slots.first_of_slab(slab);
}

__global__ void keys_kernel(const int* columns, int nnz, int slab_entries, int dropped_bits, int kept_bits,
                            int* keys, int* order) {
  for (std::int64_t k = grid_thread(); k < nnz; k += grid_threads()) {
    keys[k] = static_cast<int>(k) / slab_entries << kept_bits | columns[k] >> dropped_bits;
    order[k] = static_cast<int>(k);
  }
}

template <class T>
Entries<T> entries_of(const Slabs<T>& slabs, const int* first_of_row, int rows, int cols) {
  const auto visit = [=] __device__(std::int64_t entry, const EntrySink<T>& sink) {
    constexpr int chunk_entries = steps<T> * warp_size;
    const std::uint32_t code = slabs.codes[entry];
    const int least = slabs.least_column[entry / chunk_entries];
    const int column = least >= 0
                           ? least + static_cast<int>(code >> 16U)
                           : slabs.far_columns[std::int64_t{~least} * chunk_entries + entry % chunk_entries];
    const std::int64_t slot =
        slabs.first_slot[entry / batch_entries<T> / slabs.batches_per_slab] + code % slot_is_contested;
    sink.add(lower_bound(first_of_row, 0, rows, slot + 1) - 1, column,
             slabs.codebook.at(slabs.values, entry));
  };
  return walk_entries<T>(rows, cols, std::int64_t{slabs.batches} * batch_entries<T>, visit);
}

template <class T>
class SlabProduct final : public Product<T> {
 public:
  explicit SlabProduct(const ProductBlueprint<T>& blueprint)
      : rows_(blueprint.csr->rows),
        cols_(blueprint.csr->cols),
        sums_(blueprint.scratch),
        codebook_(blueprint.inspection, blueprint.memory),
        kernel_(with_stored_type<T>(codebook_.get().packing,
                                    []<class Stored>(Stored) { return slabs_kernel<T, Stored>; })) {}

  /// False if many chunks' columns lie far apart, which leaves them no cache lines to share.
  bool build(const ProductBlueprint<T>& blueprint) {
    const CsrPointers<T>& csr = *blueprint.csr;
    Allocator& memory = blueprint.memory;
    const Slots slots = cut(csr, blueprint.device, memory);
    auto keys = memory.uninitialised<int>(csr.nnz);
    auto order = memory.uninitialised<int>(csr.nnz);
    // The order within a cache line does not matter.
    const int slab_bits = std::bit_width(static_cast<unsigned>(slab_count_));
    const int line_bits = std::countr_zero(128 / sizeof(T));
    const int column_bits = std::bit_width(static_cast<unsigned>(csr.cols));
    const int kept_bits = std::clamp(column_bits - line_bits, 0, 31 - slab_bits);
    launch(keys_kernel, striding(keys_kernel, csr.nnz), memory.stream(), csr.columns, csr.nnz,
           slots.shape.entries, column_bits - kept_bits, kept_bits, keys.data(), order.data());
    sort_pairs(keys, order, slab_bits + kept_bits, memory);
    find_row_of_each_entry(csr.offsets, csr.rows, csr.nnz, keys.data(), memory.stream());

    const std::int64_t batches = ceil_div(csr.nnz, batch_entries<T>);
    least_column_ = memory.uninitialised<int>(batches * slab_threads / warp_size);
    const auto far_capacity = static_cast<int>(64 + least_column_.size() / 50);
    far_columns_ = memory.uninitialised<int>(std::int64_t{far_capacity} * steps<T> * warp_size);
    codes_ = memory.uninitialised<std::uint32_t>(batches * batch_entries<T>);
    values_ = codebook_.room_for(batches * batch_entries<T>, memory);
    slabs_ = {static_cast<int>(batches),
              slots.shape.entries / batch_entries<T>,
              first_slot_.data(),
              least_column_.data(),
              far_columns_.data(),
              far_capacity,
              codes_.data(),
              values_.data(),
              codebook_.get()};
    const auto far_chunks = memory.zeroed<int>(1);
    launch(fill_kernel<T>, {batches, slab_threads}, memory.stream(), csr, slots, order.data(), keys.data(),
           slabs_, far_chunks.data());
    allow_all_shared_memory(kernel_);
    return memory.download(far_chunks.data(), 1)[0] <= far_capacity;
  }

  LazyProduct<T> times(const T* x, const bool* done, cudaStream_t stream) override {
    launch(kernel_, chained({slab_count_, slab_threads, most_slots_ * sizeof(T)}), stream, slabs_, x, done,
           sums_.data());
    return SegmentSums<T>{sums_.data(), first_of_row_.data(), rows_, 1};
  }

  [[nodiscard]] Entries<T> entries() const override {
    return entries_of(slabs_, first_of_row_.data(), rows_, cols_);
  }

 private:
  /// Finds the fewest slabs whose slots all fit.
  Slots cut(const CsrPointers<T>& csr, const DeviceFacts& device, Allocator& memory) {
    const int room = most_slab_slots(sizeof(T), device);
    first_of_row_ = memory.uninitialised<int>(csr.rows + 1);
    for (int waves = 1;;
         waves = std::max(waves + 1, static_cast<int>(std::int64_t{waves} * most_slots_ / room))) {
      const Slots slots{slab_shape(csr.nnz, sizeof(T), waves, device), csr.rows, csr.nnz, csr.offsets,
                        first_of_row_.data()};
      slab_count_ = slots.shape.slabs;
      first_slot_ = memory.uninitialised<int>(slab_count_ + 1);
      launch(count_slots_kernel, striding(count_slots_kernel, csr.rows), memory.stream(), slots);
      exclusive_sum(first_of_row_, memory);
      launch(locate_slabs_kernel, striding(locate_slabs_kernel, slab_count_), memory.stream(), slots,
             first_slot_.data());
      const std::vector<int> first = memory.download(first_slot_.data(), first_slot_.size());
      most_slots_ = 0;
      for (int slab = 0; slab < slab_count_; ++slab)
        most_slots_ = std::max(most_slots_, first[slab + 1] - first[slab]);
      if (most_slots_ > room) continue;
      sums_.reserve(first.back(), memory);
      return slots;
    }
  }

  int rows_;
  int cols_;
  int slab_count_ = 0;
  int most_slots_ = 0;
  SharedScratch<T> sums_;
  OwnedCodebook<T> codebook_;
  void (*kernel_)(Slabs<T>, const T*, const bool*, T*);
  Slabs<T> slabs_{};
  Buffer<int> first_of_row_;
  Buffer<int> first_slot_;
  Buffer<int> least_column_;
  Buffer<int> far_columns_;
  Buffer<std::uint32_t> codes_;
  Buffer<char> values_;
};

}  // namespace

template <class T>
std::unique_ptr<Product<T>> make_slab_product(const ProductBlueprint<T>& blueprint) {
  auto product = std::make_unique<SlabProduct<T>>(blueprint);
  return product->build(blueprint) ? std::move(product) : nullptr;
}

#define WARPSOLVE_INSTANTIATE(T) \
  template std::unique_ptr<Product<T>> make_slab_product(const ProductBlueprint<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
