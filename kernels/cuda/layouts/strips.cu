// One product, balanced by entries (see plan/strip_shape.hpp). A segment is the part of a row within one
// strip and one chunk. Its last entry carries a flag in the top bit of its column code, so the kernel reads
// no row offsets: it writes segment sums in order, and their consumer adds up each row's. Bytes an entry: the
// value, and 2 if staged or 4 if not.
#include <cuda_pipeline_primitives.h>

#include "kernels/cuda/codebook.cuh"
#include "kernels/cuda/entries.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/chunk.cuh"
#include "kernels/cuda/layouts/two_pass.hpp"
#include "kernels/plan/strip_shape.hpp"

namespace warpsolve::detail::cuda {
namespace {

// A staged strip fills shared memory, so its one block must fill the multiprocessor.
template <class T>
constexpr int staged_threads = sizeof(T) == 16 ? 512 : 1024;
template <class T>
constexpr int staged_warps = staged_threads<T> / warp_size;
template <class T>
constexpr int lane_entries = strip_entries_for(sizeof(T));
template <class T>
constexpr int chunk_entries = warp_size * lane_entries<T>;
template <class Code>
constexpr unsigned ends_segment = 1U << (8 * sizeof(Code) - 1);

template <class T, class Code>
struct Strips {
  int cols;
  int width;
  int chunks;
  const int* first_chunk;  ///< For each strip, and one more.
  int* first_segment;      ///< For each chunk.
  Code* codes;
  void* values;
  Codebook<T> codebook;
  const ChunkRun* runs = nullptr;  ///< For each block and one more, if staged.
};

template <class T>
__device__ std::int64_t my_place(std::int64_t chunk, int element_bytes, int k) {
  return chunk * chunk_entries<T> +
         place_in_chunk(elements_per_load(element_bytes, lane_entries<T>), lane_index(), k);
}

template <class Stored, class T, class Code, class Gather>
__device__ void sum_chunk(const Strips<T, Code>& strips, int chunk, Gather gather, T* sums) {
  constexpr int count = lane_entries<T>;
  Code codes[count];
  Stored stored[count];
  load_lane(strips.codes + std::int64_t{chunk} * chunk_entries<T>, codes);
  load_lane(static_cast<const Stored*>(strips.values) + std::int64_t{chunk} * chunk_entries<T>, stored);
  const int first_segment = load_constant(strips.first_segment + chunk);
  T values[count];
  int ends = 0;
#pragma unroll
  for (int k = 0; k < count; ++k) {
    values[k] =
        multiply_add(decode(stored[k], strips.codebook), gather(codes[k] & (ends_segment<Code> - 1)), T{});
    ends += codes[k] >= ends_segment<Code> ? 1 : 0;
  }
  store_segment_sums(
      values, [&](int k) { return codes[k] >= ends_segment<Code>; },
      sums + first_segment + sum_of_lanes_before(ends));
}

/// By the whole block. From sm_80 the copies need no registers, so all of them are in flight at once.
template <class T>
__device__ void stage(const T* x, int width, T* staged) {
  __syncthreads();
#pragma unroll 8
  for (int place = thread_index(); place < width; place += staged_threads<T>)
    __pipeline_memcpy_async(staged + swizzled(place), x + place, sizeof(T));
  __pipeline_commit();
  __pipeline_wait_prior(0);
  __syncthreads();
}

/// Each block takes a run of chunks, and stages x again where the run enters another strip.
template <class T, class Stored>
__global__ void __launch_bounds__(staged_threads<T>, 1)
    staged_kernel(Strips<T, std::uint16_t> strips, const T* x, const bool* done, T* sums) {
  // No kernel writes the matrix, so it can be on its way while the last one ends and x is staged.
  auto [begin, strip] = strips.runs[block_index()];
  const int end = strips.runs[block_index() + 1].first_chunk;
  if (const std::int64_t chunk = begin + warp_index(); chunk < end) {
    prefetch(strips.codes + chunk * chunk_entries<T>, chunk_entries<T>);
    prefetch(static_cast<const Stored*>(strips.values) + chunk * chunk_entries<T>, chunk_entries<T>);
  }
  await_previous_kernel();
  if (*done) return;
  T* const staged = dynamic_shared<T>();
  for (; begin < end; ++strip) {
    const int stop = min(end, strips.first_chunk[strip + 1]);
    if (stop == begin) continue;
    const int first_column = strip * strips.width;
    stage(x + first_column, min(strips.width, strips.cols - first_column), staged);
    for (int chunk = begin + warp_index(); chunk < stop; chunk += staged_warps<T>) {
      sum_chunk<Stored>(strips, chunk, [&](unsigned place) { return staged[place]; }, sums);
    }
    begin = stop;
  }
}

/// The whole grid moves through the chunks together, so that one strip of x at a time occupies L2.
template <class T, class Stored>
__global__ void __launch_bounds__(default_threads)
    cached_kernel(Strips<T, std::uint32_t> strips, const T* x, const bool* done, T* sums) {
  await_previous_kernel();
  if (*done) return;
  for (std::int64_t chunk = grid_thread() / warp_size; chunk < strips.chunks;
       chunk += grid_threads() / warp_size) {
    sum_chunk<Stored>(
        strips, static_cast<int>(chunk), [&](unsigned column) { return load_constant(x + column); }, sums);
  }
}

/// A cell is one row's part of one strip; cells are numbered strip by strip.
struct Cells {
  int rows;
  int* source;         ///< Where each cell starts in the CSR.
  int* position;       ///< The entries in all cells before it.
  int* first_segment;  ///< The segments in all cells before it.

  [[nodiscard]] __device__ int strip_start(int strip) const { return position[std::int64_t{strip} * rows]; }
};

/// A thread fills one lane's entries of a chunk. Strips end in zeros up to a whole chunk.
template <class T, class Code>
__global__ void fill_kernel(CsrPointers<T> csr, Cells cells, int strip_count, Strips<T, Code> strips) {
  constexpr int size = chunk_entries<T>;
  for (std::int64_t chunk = grid_thread() / warp_size; chunk < strips.chunks;
       chunk += grid_threads() / warp_size) {
    const int strip = lower_bound(strips.first_chunk, 0, strip_count, chunk + 1) - 1;
    const int start = cells.strip_start(strip);
    const int length = cells.strip_start(strip + 1) - start;
    const int in_strip =
        (static_cast<int>(chunk) - strips.first_chunk[strip]) * size + lane_index() * lane_entries<T>;
    int cell = strip * cells.rows;
    for (int k = 0; k < lane_entries<T>; ++k) {
      unsigned code = 0;
      T value{};
      if (const int position = start + in_strip + k; in_strip + k < length) {
        if (cells.position[cell + 1] <= position) ++cell;
        if (cells.position[cell + 1] <= position)
          cell = lower_bound(cells.position, cell, (strip + 1) * cells.rows, position + 1) - 1;
        const int entry = cells.source[cell] + position - cells.position[cell];
        value = csr.values[entry];
        code = sizeof(Code) == 2 ? swizzled(csr.columns[entry] - strip * strips.width) : csr.columns[entry];
        if (position + 1 == cells.position[cell + 1] || (in_strip + k + 1) % size == 0)
          code |= ends_segment<Code>;
        if (lane_index() == 0 && k == 0) {
          strips.first_segment[chunk] =
              cells.first_segment[cell] + chunks_touched(cells.position[cell] - start, in_strip, size);
        }
      }
      strips.codes[my_place<T>(chunk, sizeof(Code), k)] = static_cast<Code>(code);
      strips.codebook.store(strips.values, my_place<T>(chunk, strips.codebook.value_bytes(), k), value);
    }
  }
}

__global__ void locate_cells_kernel(const int* offsets, const int* columns, StripShape shape, Cells cells) {
  for (std::int64_t k = grid_thread(); k < std::int64_t{shape.strips} * cells.rows; k += grid_threads()) {
    const std::int64_t row = k / shape.strips;
    const std::int64_t strip = k % shape.strips;
    const int begin = lower_bound(columns, offsets[row], offsets[row + 1], strip * shape.width);
    cells.source[strip * cells.rows + row] = begin;
    cells.position[strip * cells.rows + row] =
        lower_bound(columns, begin, offsets[row + 1], (strip + 1) * shape.width) - begin;
  }
}

__global__ void count_segments_kernel(Cells cells, int strip_count, int chunk_size, int* chunk_counts) {
  for (std::int64_t cell = grid_thread(); cell < std::int64_t{strip_count} * cells.rows;
       cell += grid_threads()) {
    const auto strip = static_cast<int>(cell / cells.rows);
    const int start = cells.strip_start(strip);
    cells.first_segment[cell] =
        chunks_touched(cells.position[cell] - start, cells.position[cell + 1] - start, chunk_size);
    if (cell % cells.rows == 0)
      chunk_counts[strip] = ceil_div(cells.strip_start(strip + 1) - start, chunk_size);
  }
}

template <class T, class Code>
Entries<T> entries_of(const Strips<T, Code>& strips, const int* segment_offsets, int rows, int strip_count) {
  const auto visit = [=] __device__(std::int64_t item, const EntrySink<T>& sink) {
    const std::int64_t chunk = item / warp_size;
    Code codes[lane_entries<T>];
    load_lane(strips.codes + chunk * chunk_entries<T>, codes);
    int ends = 0;
    for (const Code code : codes) ends += code >= ends_segment<Code> ? 1 : 0;
    int segment = strips.first_segment[chunk] + sum_of_lanes_before(ends);
    int cell = -1;
    for (int k = 0; k < lane_entries<T>; ++k) {
      if (cell < 0) cell = lower_bound(segment_offsets, 0, strip_count * rows, segment + 1) - 1;
      const unsigned place = codes[k] & (ends_segment<Code> - 1);
      // Swizzling twice undoes it.
      const unsigned column = sizeof(Code) == 2 ? cell / rows * strips.width + swizzled(place) : place;
      sink.add(cell % rows, static_cast<int>(column),
               strips.codebook.at(strips.values, my_place<T>(chunk, strips.codebook.value_bytes(), k)));
      if (codes[k] < ends_segment<Code>) continue;
      ++segment;
      cell = -1;
    }
  };
  return walk_entries<T>(rows, strips.cols, std::int64_t{strips.chunks} * warp_size, visit);
}

template <class T, class Code>
class StripProduct final : public Product<T> {
 public:
  StripProduct(ProductBlueprint<T> blueprint, const StripShape& shape)
      : rows_(blueprint.csr->rows),
        shape_(shape),
        sums_(blueprint.scratch),
        codebook_(blueprint.inspection, blueprint.memory) {
    const CsrPointers<T>& csr = *blueprint.csr;
    Allocator& memory = blueprint.memory;
    const std::int64_t cell_count = std::int64_t{shape.strips} * rows_;
    const auto source = memory.uninitialised<int>(cell_count);
    auto position = memory.zeroed<int>(cell_count + 1);
    segment_offsets_ = memory.zeroed<int>(cell_count + 1);
    first_chunk_ = memory.zeroed<int>(shape.strips + 1);
    const Cells cells{rows_, source.data(), position.data(), segment_offsets_.data()};
    launch(locate_cells_kernel, striding(locate_cells_kernel, cell_count), memory.stream(), csr.offsets,
           csr.columns, shape, cells);
    exclusive_sum(position, memory);
    launch(count_segments_kernel, striding(count_segments_kernel, cell_count), memory.stream(), cells,
           shape.strips, chunk_entries<T>, first_chunk_.data());
    sums_.reserve(exclusive_sum(segment_offsets_, memory), memory);

    const std::int64_t chunks = exclusive_sum(first_chunk_, memory);
    first_segment_ = memory.uninitialised<int>(chunks);
    codes_ = memory.uninitialised<Code>(chunks * chunk_entries<T>);
    values_ = codebook_.room_for(chunks * chunk_entries<T>, memory);
    strips_ = {
        csr.cols,      shape.width,    static_cast<int>(chunks), first_chunk_.data(), first_segment_.data(),
        codes_.data(), values_.data(), codebook_.get()};
    launch(fill_kernel<T, Code>, striding(fill_kernel<T, Code>, chunks * warp_size), memory.stream(), csr,
           cells, shape.strips, strips_);
    if constexpr (staged) {
      allow_all_shared_memory(kernel());
      runs_ = memory.upload(deal_chunks(memory.download(first_chunk_.data(), first_chunk_.size()),
                                        staged_warps<T>, blueprint.device.multiprocessors));
      strips_.runs = runs_.data();
    }
    memory.wait();
  }

  LazyProduct<T> times(const T* x, const bool* done, cudaStream_t stream) override {
    if constexpr (staged) {
      launch(kernel(), chained({runs_.size() - 1, staged_threads<T>, shape_.width * sizeof(T)}), stream,
             strips_, x, done, sums_.data());
    } else {
      launch(kernel(), chained(striding(kernel(), std::int64_t{strips_.chunks} * warp_size)), stream, strips_,
             x, done, sums_.data());
    }
    return SegmentSums<T>{sums_.data(), segment_offsets_.data(), rows_, shape_.strips,
                          log_lanes_for_strips(rows_, shape_.strips, sizeof(T))};
  }

  [[nodiscard]] Entries<T> entries() const override {
    return entries_of(strips_, segment_offsets_.data(), rows_, shape_.strips);
  }

 private:
  static constexpr bool staged = sizeof(Code) == 2;
  using Kernel = void (*)(Strips<T, Code>, const T*, const bool*, T*);

  [[nodiscard]] Kernel kernel() const {
    return with_stored_type<T>(strips_.codebook.packing, []<class Stored>(Stored) -> Kernel {
      if constexpr (staged) {
        return staged_kernel<T, Stored>;
      } else {
        return cached_kernel<T, Stored>;
      }
    });
  }

  int rows_;
  StripShape shape_;
  SharedScratch<T> sums_;
  OwnedCodebook<T> codebook_;
  Strips<T, Code> strips_{};
  Buffer<int> segment_offsets_;
  Buffer<int> first_chunk_;
  Buffer<int> first_segment_;
  Buffer<ChunkRun> runs_;
  Buffer<Code> codes_;
  Buffer<char> values_;
};

}  // namespace

template <class T>
std::unique_ptr<Product<T>> make_strip_product(ProductBlueprint<T> blueprint) {
  const CsrPointers<T>& csr = *blueprint.csr;
  const StripShape shape = strip_shape({csr.rows, csr.cols, csr.nnz, sizeof(T)}, blueprint.device);
  if (shape.staged) return std::make_unique<StripProduct<T, std::uint16_t>>(std::move(blueprint), shape);
  return std::make_unique<StripProduct<T, std::uint32_t>>(std::move(blueprint), shape);
}

#define WARPSOLVE_INSTANTIATE(T) template std::unique_ptr<Product<T>> make_strip_product(ProductBlueprint<T>);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
