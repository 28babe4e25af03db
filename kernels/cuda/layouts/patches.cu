// One pass over short rows that share columns (see plan/patch_shape.hpp). The entries lie in registers in the
// order of their columns, so g is a sum of neighbours, however crowded a column is. Their products cross
// through shared memory to the rows, and t crosses back. Bytes an entry: the value and 2, and 4 for each
// segment.
#include "kernels/cuda/codebook.cuh"
#include "kernels/cuda/entries.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/chunk.cuh"
#include "kernels/cuda/layouts/one_pass.hpp"
#include "kernels/cuda/layouts/patch_storage.hpp"

namespace warpsolve::detail::cuda {
namespace {

__device__ PatchChunk load_chunk(const PatchChunk* chunks, std::int64_t k) {
  return __builtin_bit_cast(PatchChunk, __ldg(reinterpret_cast<const uint4*>(chunks + k)));
}

/// One lane's entries of a chunk, or zeros if it has no segments.
template <class T, class Stored>
class PatchEntries {
 public:
  __device__ PatchEntries(const PatchArrays<T>& arrays, const PatchChunk& chunk)
      : last_place_((1U << chunk.log_pitch) - 1) {
    if (chunk.segments == 0) return;
    const std::int64_t first = std::int64_t{chunk.chunk} * patch_chunk_entries;
    load_lane(reinterpret_cast<const std::uint32_t*>(arrays.codes + first), words_);
    load_lane(static_cast<const Stored*>(arrays.values) + first, stored_);
  }

  [[nodiscard]] __device__ Stored stored(int k) const { return stored_[k]; }
  [[nodiscard]] __device__ bool ends_segment(int k) const {
    return has_any(words_[k / 2], ends_patch_segment << (k % 2 * 16));
  }
  [[nodiscard]] __device__ unsigned slot(int k) const { return code(k) % ends_patch_segment; }
  [[nodiscard]] __device__ unsigned row_place(int k) const { return code(k) & last_place_; }

  /// By the whole warp.
  [[nodiscard]] __device__ int first_segment() const {
    constexpr unsigned flags = ends_patch_segment | ends_patch_segment << 16U;
    unsigned gathered = 0;
#pragma unroll
    for (int k = 0; k < patch_lane_entries / 2; ++k) gathered |= (words_[k] & flags) >> k;
    return sum_of_lanes_before(__popc(gathered));
  }

 private:
  [[nodiscard]] __device__ unsigned code(int k) const { return words_[k / 2] >> (k % 2 * 16); }

  unsigned last_place_;
  std::uint32_t words_[patch_lane_entries / 2]{};
  Stored stored_[patch_lane_entries]{};
};

/// One block's pass over its patches.
template <class T, class Stored>
class PatchPass {
 public:
  static std::size_t shared_bytes(const PatchSizes& sizes, int codes) {
    return sizeof(T) * (sizes.slots + sizes.pitch + patch_warps * (sizes.segments + 1) + codes);
  }

  __device__ PatchPass(const PatchArrays<T>& arrays, const PatchSizes& sizes, const Pass<T>& pass,
                       SweepScalars<T> scalars)
      : arrays_(arrays),
        pass_(pass),
        scalars_(scalars),
        t_(slots_ + sizes.slots),
        table_(t_ + sizes.pitch + patch_warps * (sizes.segments + 1)),
        segments_(t_ + sizes.pitch + warp_index() * (sizes.segments + 1)) {
    for (int k = thread_index(); k < table_ - slots_; k += patch_threads) slots_[k] = T{};
    if (thread_index() < arrays.codebook.size) table_[thread_index()] = arrays.codebook.table[thread_index()];
    __syncthreads();
  }

  /// Each thread finishes up to Rows rows.
  template <int Rows>
  __device__ void run(const PatchChunk& chunk, T* g) {
    const PatchEntries<T, Stored> entries(arrays_, chunk);
    T y[Rows];
#pragma unroll
    for (int k = 0; k < Rows; ++k) {
      const bool reads = has_row(chunk, k) && pass_.operation.y != nullptr;
      y[k] = reads ? load_streaming(pass_.operation.y + chunk.first_row + row_at(k)) : T{};
    }
    if (pass_.operation.x != nullptr) stage_x(chunk);
    const int first_segment = entries.first_segment();
    T values[patch_lane_entries];
#pragma unroll
    for (int k = 0; k < patch_lane_entries; ++k) values[k] = decode_from(entries.stored(k), table_);
    if (pass_.operation.x != nullptr) send_products(entries, values, first_segment);
    __syncthreads();
    finish_rows(chunk, y);
    __syncthreads();
    if (pass_.wants_g) add_columns(chunk, entries, values, first_segment, g);
  }

  [[nodiscard]] __device__ double square() const { return square_; }

 private:
  using Values = T[patch_lane_entries];

  static __device__ int place_at(int k) { return thread_index() + k * patch_threads; }
  static __device__ int row_at(int k) { return static_cast<int>(patch_place(place_at(k), sizeof(T))); }
  static __device__ bool has_row(const PatchChunk& chunk, int k) {
    return row_at(k) < static_cast<int>(chunk.rows);
  }

  __device__ void stage_x(const PatchChunk& chunk) {
    constexpr int in_flight = 3;
    const int count = chunk.segments;
#pragma unroll 1
    for (int first = lane_index(); first < count; first += in_flight * warp_size) {
      int columns[in_flight];
      T x[in_flight];
#pragma unroll
      for (int u = 0; u < in_flight; ++u) {
        columns[u] = first + u * warp_size < count
                         ? load_constant(arrays_.listed + chunk.first_listed + first + u * warp_size)
                         : -1;
      }
#pragma unroll
      for (int u = 0; u < in_flight; ++u)
        x[u] = columns[u] >= 0 ? load_constant(pass_.operation.x + columns[u]) : T{};
#pragma unroll
      for (int u = 0; u < in_flight; ++u) {
        if (columns[u] >= 0) segments_[first + u * warp_size] = x[u];
      }
    }
    __syncwarp();
  }

  /// Slots that get no product stay zero.
  __device__ void send_products(const PatchEntries<T, Stored>& entries, const Values& values,
                                int first_segment) {
    const T* x = segments_ + first_segment;
#pragma unroll
    for (int first = 0; first < patch_lane_entries; first += 4) {
      T products[4];
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        products[k] = times(values[first + k], *x);
        if (entries.ends_segment(first + k)) ++x;
      }
#pragma unroll
      for (int k = 0; k < 4; ++k) {
        if (!is_zero(values[first + k])) slots_[entries.slot(first + k)] = products[k];
      }
    }
  }

  template <int Rows>
  __device__ void finish_rows(const PatchChunk& chunk, const T (&y)[Rows]) {
    if (!has_row(chunk, 0)) return;
    T sums[Rows]{};
    T* step = slots_ + thread_index();
    constexpr int steps_in_flight = Rows == 1 ? 4 : 1;
#pragma unroll steps_in_flight
    for (int left = chunk.steps; left > 0; --left, step += 1 << chunk.log_pitch) {
#pragma unroll
      for (int k = 0; k < Rows; ++k) {
        if (k == 0 || has_row(chunk, k)) sums[k] += std::exchange(step[k * patch_threads], T{});
      }
    }
#pragma unroll
    for (int k = 0; k < Rows; ++k) {
      if (!has_row(chunk, k)) break;
      const int row = chunk.first_row + row_at(k);
      const RealOf<T> weight = pass_.operation.w_at(row);
      const T t = combine(scalars_, sums[k], y[k]);
      square_ += pass_.operation.keep(row, t, weight);
      t_[place_at(k)] = weight * t;
    }
  }

  __device__ void add_columns(const PatchChunk& chunk, const PatchEntries<T, Stored>& entries,
                              const Values& values, int first_segment, T* g) {
    T terms[patch_lane_entries];
#pragma unroll
    for (int k = 0; k < patch_lane_entries; ++k)
      terms[k] = times(conjugate(values[k]), t_[entries.row_place(k)]);
    store_segment_sums(terms, [&](int k) { return entries.ends_segment(k); }, segments_ + first_segment);
    __syncwarp();
    const auto count = static_cast<int>(chunk.segments);
#pragma unroll 1
    for (int k = lane_index(); k < count; k += warp_size)
      atomic_add(g + load_constant(arrays_.listed + chunk.first_listed + k), segments_[k]);
  }

  const PatchArrays<T>& arrays_;
  const Pass<T>& pass_;
  SweepScalars<T> scalars_;
  T* slots_ = kept_dynamic_shared<T>();
  T* t_;
  T* table_;
  T* segments_;  ///< This warp's: x for each, and then the sums. One more is read for the padding.
  double square_ = 0;
};

template <class T, class Stored>
__global__ void __launch_bounds__(patch_threads, sizeof(T) == 16 ? 2 : 4)
    patches_kernel(PatchArrays<T> arrays, PatchSizes sizes, Pass<T> pass, T* g) {
  await_previous_kernel();
  const auto chunk_of = [&](int patch) {
    return load_chunk(arrays.chunks, std::int64_t{min(patch, arrays.count - 1)} * patch_warps + warp_index());
  };
  PatchChunk next = chunk_of(block_index());
  const SweepScalars<T> scalars = pass.operation.read_scalars();
  if (scalars.done) return;
  PatchPass<T, Stored> block(arrays, sizes, pass, scalars);
#pragma unroll 1
  for (int patch = block_index(); patch < arrays.count; patch += grid_blocks()) {
    const PatchChunk chunk = next;
    next = chunk_of(patch + grid_blocks());
    if (chunk.rows <= patch_threads) {
      block.template run<1>(chunk, g);
    } else {
      block.template run<most_patch_rows / patch_threads>(chunk, g);
    }
  }
  store_block_square(pass.squares, block.square());
}

template <class T, class Stored>
Entries<T> entries_of(const PatchArrays<T>& arrays, int rows, int cols) {
  const auto visit = [arrays] __device__(std::int64_t item, const EntrySink<T>& sink) {
    const PatchChunk chunk = load_chunk(arrays.chunks, item / warp_size);
    const PatchEntries<T, Stored> entries(arrays, chunk);
    const int* column = arrays.listed + chunk.first_listed + entries.first_segment();
#pragma unroll
    for (int k = 0; k < patch_lane_entries; ++k) {
      sink.add(chunk.first_row + static_cast<int>(patch_place(entries.row_place(k), sizeof(T))), *column,
               decode(entries.stored(k), arrays.codebook));
      column += entries.ends_segment(k) ? 1 : 0;
    }
  };
  return walk_entries<T>(rows, cols, std::int64_t{arrays.count} * patch_threads, visit);
}

template <class T, class Stored>
class Patches final : public OnePass<T> {
 public:
  Patches(PatchStorage<T> storage, Launch shape, const Blueprint<T>& blueprint)
      : storage_(std::move(storage)),
        shape_(shape),
        rows_(blueprint.csr->rows),
        g_(blueprint.memory.template zeroed<T>(blueprint.csr->cols)) {}

  [[nodiscard]] Entries<T> entries() const override {
    return entries_of<T, Stored>(storage_.arrays, rows_, static_cast<int>(g_.size()));
  }

 protected:
  Gradient<T> run(const Pass<T>& pass, cudaStream_t stream) override {
    launch(patches_kernel<T, Stored>, chained(shape_), stream, storage_.arrays, storage_.sizes, pass,
           g_.data());
    return {Partials<T>{.data = g_.data(), .length = static_cast<int>(g_.size()), .clear = true},
            static_cast<int>(shape_.blocks)};
  }

 private:
  PatchStorage<T> storage_;
  Launch shape_;
  int rows_;
  Buffer<T> g_;
};

}  // namespace

template <class T>
std::unique_ptr<Layout<T>> make_patches(const Blueprint<T>& blueprint) {
  auto storage = build_patches(blueprint);
  if (!storage) return nullptr;
  return with_stored_type<T>(
      storage->arrays.codebook.packing, [&]<class Stored>(Stored) -> std::unique_ptr<Layout<T>> {
        constexpr std::size_t static_bytes = 1024;
        const std::size_t bytes =
            PatchPass<T, Stored>::shared_bytes(storage->sizes, storage->arrays.codebook.size);
        if (std::cmp_greater(bytes + static_bytes, blueprint.device.shared_bytes_per_block)) return nullptr;
        allow_all_shared_memory(patches_kernel<T, Stored>);
        const Launch shape =
            striding(patches_kernel<T, Stored>, std::int64_t{storage->arrays.count} * patch_threads, bytes);
        return std::make_unique<Patches<T, Stored>>(std::move(*storage), shape, blueprint);
      });
}

#define WARPSOLVE_INSTANTIATE(T) template std::unique_ptr<Layout<T>> make_patches(const Blueprint<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
