// A sparse matrix times interleaved vectors. A warp takes a slice of 32 rows, and steps through their entries
// together: each thread loads one, and the teams pass them round. The gathers far outweigh the entries, and
// since neighbouring rows keep in step, most of those that they share are served by L1. Every sum has a fixed
// order.
#include "kernels/cuda/many/lanes.cuh"
#include "kernels/cuda/many/slice_builder.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// One thread's row of a slice. The whole warp calls each member.
template <class T>
class RowReader {
 public:
  struct Entry {
    int column = -1;
    T value{};
  };

  __device__ RowReader(const CsrPointers<T>& slices, std::int64_t first_row)
      : slices_(slices), next_(load_constant(slices.offsets + first_row)) {
    if (const std::int64_t row = first_row + lane_index(); row < slices.rows)
      left_ = load_constant(slices.offsets + row + 1) - load_constant(slices.offsets + row);
  }

  /// Past the row's end, an entry with no column.
  __device__ Entry read() {
    const bool has_one = left_-- > 0;
    const unsigned present = lanes_where(has_one);
    const int place = next_ + __popc(present & ((1U << lane_index()) - 1));
    next_ += __popc(present);
    if (!has_one) return {};
    return {__ldcs(slices_.columns + place), load_streaming(slices_.values + place)};
  }

 private:
  const CsrPointers<T>& slices_;
  int next_;
  int left_ = 0;
};

template <int Flight, class T, int Team>
__device__ void multiply_slice(RowReader<T> reader, const Pack<T>* operand, Pack<T> (&sums)[Team]) {
  constexpr int steps = ceil_div(Flight, Team);
  using Entry = RowReader<T>::Entry;
  operand += place_in_team<Team>();
  Entry coming[steps];
#pragma unroll
  for (Entry& entry : coming) entry = reader.read();
#pragma unroll 1
  while (any_lane(coming[0].column >= 0)) {
    Entry entries[steps];
#pragma unroll
    for (int step = 0; step < steps; ++step) {
      entries[step] = coming[step];
      coming[step] = reader.read();
    }
#pragma unroll
    for (int first = 0; first < steps * Team; first += Flight) {
      Pack<T> gathered[Flight];
#pragma unroll
      for (int k = first; k < first + Flight; ++k) {
        const int column = shuffle(entries[k / Team].column, element_in_slice<Team>(k % Team));
        gathered[k - first] = column >= 0 ? load_pack(operand + std::int64_t{column} * Team) : Pack<T>{};
      }
#pragma unroll
      for (int k = first; k < first + Flight; ++k) {
        const T value = shuffle(entries[k / Team].value, element_in_slice<Team>(k % Team));
#pragma unroll
        for (int lane = 0; lane < Pack<T>::size; ++lane) {
          T& sum = sums[k % Team].lanes[lane];
          sum = multiply_add(value, gathered[k - first].lanes[lane], sum);
        }
      }
    }
  }
}

template <class T, int Team, int Threads, int Flight>
__global__ void __launch_bounds__(Threads, 1) slices_kernel(CsrPointers<T> slices, const Pack<T>* operand,
                                                            const __grid_constant__ Epilogue<T> epilogue) {
  Finisher<T, Team> finisher(epilogue);
  if (finisher.all_done()) return;
  for (std::int64_t start = grid_thread() - thread_index(); start < slices.rows; start += grid_threads()) {
    const std::int64_t first_row = start + warp_index() * warp_size;
    if (first_row >= slices.rows) continue;
    Pack<T> sums[Team]{};
    multiply_slice<Flight>(RowReader<T>(slices, first_row), operand, sums);
    finisher.finish(first_row, slices.rows, sums);
  }
  finisher.store_squares();
}

template <class T>
class SliceProduct final : public LaneProduct<T> {
 public:
  SliceProduct(SharedCsr<T> csr, const DeviceFacts& device, Allocator& memory)
      : multiprocessors_(device.multiprocessors) {
    const int piece = piece_entries({csr->rows, csr->cols, csr->nnz, sizeof(T)}, device);
    stages_ = build_slices(std::move(csr), piece, memory);
    operand_ = allocate_lanes<T>(stages_.back().arrays->cols, memory);
  }

  [[nodiscard]] T* operand() const override { return operand_.data(); }

  int times(const Epilogue<T>& epilogue, cudaStream_t stream) override {
    Epilogue<T> append{epilogue.lanes};
    for (RowOperation<T>& operation : append.lanes.operations)
      operation = {operation.scalars, nullptr, nullptr};
    for (const Slices<T>& pieces : std::span(stages_).first(stages_.size() - 1)) {
      append.interleaved = operand() + std::int64_t{pieces.arrays->cols} * epilogue.lanes.width();
      run(pieces, append, stream);
    }
    return run(stages_.back(), epilogue, stream);
  }

 private:
  int run(const Slices<T>& slices, const Epilogue<T>& epilogue, cudaStream_t stream) const {
    Launch shape;
    with_team<T>(epilogue.lanes.width(), [&](auto team) {
      const auto kernel = slices_kernel<T, team, 512, 8>;
      constexpr int threads = 512;
      // Smaller blocks where there are too few rows for each multiprocessor to have a whole one.
      const std::int64_t rows = std::max(slices.arrays->rows, 1);
      shape.threads = static_cast<int>(
          std::min<std::int64_t>(threads, round_up(ceil_div(rows, multiprocessors_), warp_size)));
      shape.blocks = std::min<std::int64_t>(multiprocessors_, ceil_div(rows, shape.threads));
      launch(kernel, shape, stream, slices.arrays->pointers(), reinterpret_cast<const Pack<T>*>(operand()),
             epilogue);
    });
    return static_cast<int>(shape.blocks);
  }

  int multiprocessors_;
  std::vector<Slices<T>> stages_;
  Buffer<T> operand_;
};

}  // namespace

template <class T>
std::unique_ptr<LaneProduct<T>> make_slices(SharedCsr<T> csr, const DeviceFacts& device, Allocator& memory) {
  return std::make_unique<SliceProduct<T>>(std::move(csr), device, memory);
}

#define WARPSOLVE_INSTANTIATE(T) \
  template std::unique_ptr<LaneProduct<T>> make_slices(SharedCsr<T>, const DeviceFacts&, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
