// A sparse matrix times interleaved vectors. A warp takes a slice of 32 rows, and steps through their entries
// together: each thread loads its row's, and hands them to the teams through shared memory. The gathers far
// outweigh the entries, and since neighbouring rows keep in step, L1 serves many of those that they share.
// Every sum has a fixed order.
#include "kernels/cuda/many/interleaved.cuh"
#include "kernels/cuda/many/slice_builder.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// One block to a multiprocessor, as large as the registers for a slice's sums allow without spilling much.
template <class T, int Threads>
constexpr int slice_threads = Threads >= 8      ? 512
                              : sizeof(T) == 16 ? 768
                                                : 1024;
/// Gathers a thread. Narrow vectors gain nothing from more, and would need more shared memory.
template <class T, int Threads>
constexpr int gathers_in_flight = Threads >= 8 || Threads * Pack<T>::size == most_systems ? 8 : 4;

template <class T>
struct Entry {
  int column = -1;  ///< The operand has zeros there, which spares every gather a test.
  T value{};
};

/// One thread's row of a slice. The whole warp calls each member.
template <class T>
class RowReader {
 public:
  __device__ RowReader(const CsrPointers<T>& slices, std::int64_t first_row)
      : slices_(slices), next_(load_constant(slices.offsets + first_row)) {
    if (const std::int64_t row = first_row + lane_index(); row < slices.rows)
      left_ = load_constant(slices.offsets + row + 1) - load_constant(slices.offsets + row);
  }

  __device__ Entry<T> read() {
    const bool has_one = left_-- > 0;
    const unsigned present = lanes_where(has_one);
    const int place = next_ + count_before(present);
    next_ += __popc(present);
    if (!has_one) return {};
    return {__ldcs(slices_.columns + place), load_streaming(slices_.values + place)};
  }

 private:
  const CsrPointers<T>& slices_;
  int next_;
  int left_ = 0;
};

/// Count items for each team of a warp. Teams read 16 bytes at a time, side by side, which takes half the
/// cycles of shuffles.
template <class U, int Threads, int Count>
struct Handout {
  static constexpr int per_load = Pack<U>::size;
  Pack<U> packs[Count / per_load][warp_size / Threads];

  /// For this thread's row.
  __device__ void put(int step, U item) {
    const int k = step * Threads + lane_index() / (warp_size / Threads);
    packs[k / per_load][lane_index() % (warp_size / Threads)].systems[k % per_load] = item;
  }
  template <int Size>
  __device__ void take(int first, U (&items)[Size]) const {
#pragma unroll
    for (int k = 0; k < Size; k += per_load) {
      const uint4 bytes =
          reinterpret_cast<const uint4&>(packs[(first + k) / per_load][lane_index() / Threads]);
      memcpy(items + k, &bytes, sizeof bytes);
    }
  }
};

template <class T, int Threads>
__device__ void multiply_slice(RowReader<T> reader, const Pack<T>* operand, Pack<T> (&sums)[Threads]) {
  constexpr int flight = gathers_in_flight<T, Threads>;
  constexpr int warps = slice_threads<T, Threads> / warp_size;
  constexpr int steps = ceil_div(flight, Threads);
  __shared__ Handout<int, Threads, steps * Threads> all_columns[warps];
  __shared__ Handout<T, Threads, steps * Threads> all_values[warps];
  Entry<T> coming[steps];
#pragma unroll
  for (Entry<T>& entry : coming) entry = reader.read();
#pragma unroll 1
  while (any_lane(coming[0].column >= 0)) {
    __syncwarp();
#pragma unroll
    for (int step = 0; step < steps; ++step) {
      all_columns[warp_index()].put(step, coming[step].column);
      all_values[warp_index()].put(step, coming[step].value);
      coming[step] = reader.read();
    }
    __syncwarp();
#pragma unroll
    for (int first = 0; first < steps * Threads; first += flight) {
      int columns[flight];
      Pack<T> gathered[flight];
      T values[flight];
      all_columns[warp_index()].take(first, columns);
#pragma unroll
      for (int k = 0; k < flight; ++k) gathered[k] = load_pack(operand + std::int64_t{columns[k]} * Threads);
      all_values[warp_index()].take(first, values);
#pragma unroll
      for (int k = 0; k < flight; ++k) {
#pragma unroll
        for (int system = 0; system < Pack<T>::size; ++system) {
          T& sum = sums[(first + k) % Threads].systems[system];
          sum = multiply_add(values[k], gathered[k].systems[system], sum);
        }
      }
    }
  }
}

template <class T, int Threads>
__global__ void __launch_bounds__(slice_threads<T, Threads>, 1)
    slices_kernel(CsrPointers<T> slices, const Pack<T>* operand,
                  const __grid_constant__ Epilogue<T> epilogue) {
  Finisher<T, Threads> finisher(epilogue);
  if (finisher.all_done()) return;
  operand += place_in_element<Threads>();
  asm("" : "+l"(operand));  // Or else the compiler forms it again for every gather.
  for (std::int64_t first_row = grid_thread() - lane_index(); first_row < slices.rows;
       first_row += grid_threads()) {
    Pack<T> sums[Threads]{};
    multiply_slice(RowReader<T>(slices, first_row), operand, sums);
    finisher.finish(first_row, slices.rows, sums);
  }
  finisher.store_squares();
}

template <class T>
class SliceProduct final : public InterleavedProduct<T> {
 public:
  SliceProduct(SharedCsr<T> csr, const DeviceFacts& device, Allocator& memory)
      : multiprocessors_(device.multiprocessors) {
    const int piece = piece_entries({csr->rows, csr->cols, csr->nnz, sizeof(T)}, device);
    stages_ = build_slices(std::move(csr), piece, memory);
    operand_ = memory.zeroed<T>(zeros + most_systems * vector_pitch(stages_.back().arrays->cols));
  }

  [[nodiscard]] T* operand() const override { return operand_.data() + zeros; }

  int times(const Epilogue<T>& epilogue, cudaStream_t stream) override {
    Epilogue<T> append{epilogue.systems};
    for (RowOperation<T>& operation : append.systems.operations)
      operation = {operation.scalars, nullptr, nullptr, nullptr, nullptr, operation.plain_done};
    for (const Slices<T>& pieces : std::span(stages_).first(stages_.size() - 1)) {
      append.interleaved = operand() + std::int64_t{pieces.arrays->cols} * epilogue.systems.width();
      run(pieces, append, stream);
    }
    return run(stages_.back(), epilogue, stream);
  }

 private:
  /// Before the operand, for column -1. So many keep its alignment.
  static constexpr int zeros = 64;

  int run(const Slices<T>& slices, const Epilogue<T>& epilogue, cudaStream_t stream) const {
    Launch shape;
    with_threads_per_element<T>(epilogue.systems.width(), [&](auto threads) {
      // Smaller blocks where there are too few rows for each multiprocessor to have a whole one.
      const std::int64_t rows = std::max(slices.arrays->rows, 1);
      shape.threads = static_cast<int>(std::min<std::int64_t>(
          slice_threads<T, threads>, round_up(ceil_div(rows, multiprocessors_), warp_size)));
      shape.blocks = std::min<std::int64_t>(multiprocessors_, ceil_div(rows, shape.threads));
      launch(slices_kernel<T, threads>, shape, stream, slices.arrays->pointers(),
             reinterpret_cast<const Pack<T>*>(operand()), epilogue);
    });
    return static_cast<int>(shape.blocks);
  }

  int multiprocessors_;
  std::vector<Slices<T>> stages_;
  Buffer<T> operand_;
};

}  // namespace

template <class T>
std::unique_ptr<InterleavedProduct<T>> make_slices(SharedCsr<T> csr, const DeviceFacts& device,
                                                   Allocator& memory) {
  return std::make_unique<SliceProduct<T>>(std::move(csr), device, memory);
}

#define WARPSOLVE_INSTANTIATE(T) \
  template std::unique_ptr<InterleavedProduct<T>> make_slices(SharedCsr<T>, const DeviceFacts&, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
