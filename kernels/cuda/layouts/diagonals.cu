// DIA: a few diagonals, with no indices: stencils on regular grids. A thread takes a row.
// A sweep moves the values once, and adds to g with atomics that are contiguous across each warp. The
// deterministic sweep reads the same values again instead, a thread to a column.
#include "kernels/cuda/codebook.cuh"
#include "kernels/cuda/entries.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/diagonal_storage.hpp"
#include "kernels/cuda/layouts/one_pass.hpp"
#include "kernels/plan/star_shape.hpp"

namespace warpsolve::detail::cuda {
namespace {

// The common stencils in two and three dimensions fit a kernel with far fewer registers.
constexpr int few_diagonals = 9;

/// Stands for the stored type where every diagonal is constant.
struct Nothing {};

/// One row's entries. Their loads are apart from their decoding, so that other loads can go between.
template <class T, class Stored>
class DiagonalRow {
 public:
  __device__ DiagonalRow(const Diagonals<T>& matrix, int row, bool inside)
      : matrix_(matrix),
        row_(row),
        stored_(inside ? ~matrix.constant : 0),
        present_(inside && matrix.constant != 0 ? load_constant(matrix.present + row) : 0) {}

  [[nodiscard]] __device__ Stored load([[maybe_unused]] int d) const {
    if constexpr (!all_constant) {
      if (has_any(stored_, 1U << d) && matrix_.has_column(matrix_.column(d, row_)))
        return load_streaming(static_cast<const Stored*>(matrix_.values) + matrix_.starts[d] + row_);
    }
    return {};
  }
  [[nodiscard]] __device__ T value(int d, [[maybe_unused]] Stored loaded) const {
    T stored{};
    if constexpr (!all_constant) stored = decode(loaded, matrix_.codebook);
    if (has_any(present_, 1U << d)) return matrix_.constants[d];
    return !all_constant && has_any(matrix_.conjugated, 1U << d) ? conjugate(stored) : stored;
  }

 private:
  static constexpr bool all_constant = std::is_same_v<Stored, Nothing>;

  const Diagonals<T>& matrix_;
  int row_;
  unsigned stored_;
  unsigned present_;
};

template <class T, int Capacity>
__device__ void add_to_g(const Diagonals<T>& matrix, const T (&values)[Capacity], int row, T t, T* g) {
  const auto add = [&](int d, T term) {
    if (const unsigned j = matrix.column(d, row); matrix.has_column(j)) atomic_add(g + j, term);
  };
  // Along adjacent diagonals, a lane's term for one column is its left neighbour's for the next diagonal.
  T carried{};
#pragma unroll
  for (int d = 0; d < Capacity; ++d) {
    if (d >= matrix.count) break;
    const T term = multiply_add(conjugate(values[d]), t, carried);
    carried = T{};
    const bool joins_next =
        d + 1 < Capacity && d + 1 < matrix.count && matrix.offsets[d + 1] == matrix.offsets[d] + 1;
    if (joins_next) {
      const T from_right = shuffle(term, lane_index() + 1);
      if (lane_index() + 1 < warp_size) carried = from_right;
    }
    if (!joins_next || lane_index() == 0) add(d, term);
  }
}

/// A block takes a run of rows, so that nearby diagonals meet in its L1.
template <class T, class Stored, int Capacity>
__global__ void __launch_bounds__(default_threads)
    rows_kernel(Diagonals<T> matrix, Pass<T> pass, T* g, int block_rows) {
  await_previous_kernel();
  const SweepScalars<T> scalars = pass.operation.read_scalars();
  if (scalars.done) return;
  double square = 0;
  const int end = min(matrix.rows, (block_index() + 1) * block_rows);
#pragma unroll 1
  for (int row = block_index() * block_rows + thread_index(); row - lane_index() < end;
       row += default_threads) {
    const bool inside = row < matrix.rows;
    const DiagonalRow<T, Stored> entries(matrix, row, inside);
    Stored loaded[Capacity];
#pragma unroll
    for (int d = 0; d < Capacity; ++d) loaded[d] = d < matrix.count ? entries.load(d) : Stored{};
    const T y = inside && pass.operation.y != nullptr ? load_streaming(pass.operation.y + row) : T{};
    const RealOf<T> weight = inside ? pass.operation.w_at(row) : 0;
    T values[Capacity];
    T sum{};
#pragma unroll
    for (int d = 0; d < Capacity; ++d) {
      const unsigned j = matrix.column(d, row);
      const bool reads = d < matrix.count && matrix.has_column(j);
      const T x = reads ? load_constant(pass.operation.x + j) : T{};
      values[d] = entries.value(d, loaded[d]);
      sum = multiply_add(values[d], x, sum);
    }
    const T t = inside ? combine(scalars, sum, y) : T{};
    if (inside) square += pass.operation.keep(row, t, weight);
    if (pass.wants_g) add_to_g(matrix, values, row, weight * t, g);
  }
  store_block_square(pass.squares, square);
}

template <class T>
__device__ T load_if(bool wanted, const T* from) {
  return wanted ? load_constant(from) : T{};
}
template <class T>
__device__ T stream_if(bool wanted, const T* from) {
  return wanted ? load_streaming(from) : T{};
}
template <class T>
__device__ T or_zero(bool wanted, T value) {
  return wanted ? value : T{};
}

/// By the whole block. What the lines above and below add to this thread's column.
template <class T>
__device__ T trade_lines(const StarPlace& place, int turn, T for_above, T for_below) {
  __shared__ T terms[2][2][star_threads];
  auto& [upward, downward] = terms[turn % 2];
  upward[thread_index()] = for_above;
  downward[thread_index()] = for_below;
  __syncthreads();
  return (place.has_above ? downward[thread_index() - warp_size] : T{}) +
         (place.has_below ? upward[thread_index() + warp_size] : T{});
}

/// To a multiprocessor: as many as the registers allow without spilling.
constexpr int star_blocks(int scalar_bytes, int diagonals) {
  if (scalar_bytes == 4) return 6;
  return (scalar_bytes == 16 ? 3 : 4) + (diagonals == 5 ? 1 : 0);
}

/// The sweep for plan/star_shape.hpp. Each atomic crosses between L2's halves as a load does, and that link
/// sets the pace; this takes under two a row.
template <class T, class Stored, int Count>
__global__ void __launch_bounds__(star_threads, star_blocks(sizeof(T), Count))
    star_kernel(Diagonals<T> matrix, StarShape shape, Pass<T> pass, T* g) {
  constexpr int centre = Count / 2;
  constexpr int last = Count - 1;
  await_previous_kernel();
  const SweepScalars<T> scalars = pass.operation.read_scalars();
  if (scalars.done) return;
  const StarPlace place = Count == 7 ? shape.in_planes(block_index(), thread_index())
                                     : shape.in_lines(block_index(), thread_index());
  const auto x_at = [&](unsigned j) {
    return load_if(place.active && matrix.has_column(j), pass.operation.x + j);
  };
  const auto add = [&](unsigned j, T term, bool wanted = true) {
    if (wanted && place.active && matrix.has_column(j) && !is_zero(term)) atomic_add(g + j, term);
  };
  int row = place.row;
  T x_behind = x_at(row - shape.stride);
  T x_here = x_at(row);
  T g_behind{};
  T g_here{};
  double square = 0;
#pragma unroll 1
  for (int k = 0; k < shape.walk; ++k, row += shape.stride) {
    const bool inside = place.active && row < matrix.rows;
    const DiagonalRow<T, Stored> entries(matrix, row, inside);
    Stored loaded[Count];
    T x[Count];
#pragma unroll
    for (int d = 0; d < Count; ++d) loaded[d] = entries.load(d);
    const T y = stream_if(inside && pass.operation.y != nullptr, pass.operation.y + row);
    const RealOf<T> weight = inside ? pass.operation.w_at(row) : 0;
#pragma unroll
    for (int d = 1; d < Count; ++d) x[d] = d == centre ? x_here : x_at(matrix.column(d, row));
    x[0] = x_behind;
    __syncwarp();  // Or the compiler would wait for some loads before it starts the others.
    T values[Count];
    T sum{};
#pragma unroll
    for (int d = 0; d < Count; ++d) {
      values[d] = entries.value(d, loaded[d]);
      sum = multiply_add(values[d], x[d], sum);
    }
    const T unweighted = combine(scalars, sum, y);
    if (inside) square += pass.operation.keep(row, unweighted, weight);
    const T t = weight * unweighted;

    const auto term = [&](int d, T so_far = {}) { return multiply_add(conjugate(values[d]), t, so_far); };
    const T from_left = shuffle_up(term(centre + 1), 1);
    const T from_right = shuffle(term(centre - 1), lane_index() + 1);
    add(row - 1, term(centre - 1), !place.has_left);
    add(row + 1, term(centre + 1), !place.has_right);
    add(row - shape.stride, term(0, g_behind));
    g_behind =
        term(centre, g_here) + or_zero(place.has_left, from_left) + or_zero(place.has_right, from_right);
    if constexpr (Count == 7) {
      add(row - shape.line, term(1), !place.has_above);
      add(row + shape.line, term(5), !place.has_below);
      g_behind += trade_lines(place, k, term(1), term(5));
    }
    g_here = term(last);
    x_behind = x_here;
    x_here = x[last];
  }
  add(row - shape.stride, g_behind);
  add(row, g_here);
  store_block_square(pass.squares, square);
}

template <class T, class Stored>
__global__ void __launch_bounds__(default_threads)
    columns_kernel(Diagonals<T> matrix, RowOperation<T> operation, T* g) {
  await_previous_kernel();
  if (*operation.done()) return;
  for (std::int64_t j = grid_thread(); j < matrix.cols; j += grid_threads()) {
    T sum{};
#pragma unroll 8
    for (int d = 0; d < matrix.count; ++d) {
      const std::int64_t row = j - matrix.offsets[d];
      const bool inside = row >= 0 && row < matrix.rows;
      const DiagonalRow<T, Stored> entries(matrix, static_cast<int>(row), inside);
      const T value = entries.value(d, entries.load(d));
      const RealOf<T> weight = inside ? operation.w_at(row) : 0;
      sum = multiply_add(conjugate(value), weight * load_if(inside, operation.y + row), sum);
    }
    g[j] = sum;
  }
}

template <class T, class Stored>
Entries<T> entries_of(const Diagonals<T>& matrix) {
  const auto visit = [matrix] __device__(std::int64_t item, const EntrySink<T>& sink) {
    const auto row = static_cast<int>(item);
    const DiagonalRow<T, Stored> entries(matrix, row, true);
    for (int d = 0; d < matrix.count; ++d)
      sink.add(row, static_cast<int>(matrix.column(d, row)), entries.value(d, entries.load(d)));
  };
  return walk_entries<T>(matrix.rows, static_cast<int>(matrix.cols), matrix.rows, visit);
}

template <class T, class Stored>
class DiagonalLayout final : public OnePass<T> {
 public:
  DiagonalLayout(DiagonalStorage<T> storage, const Blueprint<T>& blueprint)
      : deterministic_(blueprint.deterministic),
        storage_(std::move(storage)),
        g_(blueprint.memory.template zeroed<T>(matrix_.cols)) {
    const Inspection& inspection = blueprint.inspection;
    if (deterministic_) {
      t_ = blueprint.memory.template zeroed<T>(matrix_.rows);
    } else {
      star_ = star_shape(inspection.statistics, inspection.diagonals, most_blocks, blueprint.device);
    }
  }

  Gradient<T> sweep(const RowOperation<T>& operation, double* squares, cudaStream_t stream) override {
    if (star_) {
      const Launch shape{star_->blocks, star_threads};
      launch(matrix_.count == 5 ? star_kernel<T, Stored, 5> : star_kernel<T, Stored, 7>, chained(shape),
             stream, matrix_, *star_, Pass<T>{operation, true, squares}, g_.data());
      return {g(), static_cast<int>(shape.blocks)};
    }
    if (!deterministic_) return OnePass<T>::sweep(operation, squares, stream);
    RowOperation<T> storing = operation;
    if (storing.t == nullptr) storing.t = t_.data();
    const int square_count = run({storing, false, squares}, stream).square_count;
    return {adjoint({operation.scalars, nullptr, storing.t, operation.w, nullptr, operation.plain_done},
                    squares, stream),
            square_count};
  }

  LazyProduct<T> adjoint(const RowOperation<T>& operation, double* /*squares*/,
                         cudaStream_t stream) override {
    launch(columns_kernel<T, Stored>, chained(striding(columns_kernel<T, Stored>, matrix_.cols)), stream,
           matrix_, operation, g_.data());
    return g();
  }

  [[nodiscard]] Entries<T> entries() const override { return entries_of<T, Stored>(matrix_); }

 protected:
  Gradient<T> run(const Pass<T>& pass, cudaStream_t stream) override {
    const auto kernel = matrix_.count <= few_diagonals ? rows_kernel<T, Stored, few_diagonals>
                                                       : rows_kernel<T, Stored, most_diagonals>;
    // Many short blocks, so that the faster multiprocessors take more of them.
    const int rows = std::max(matrix_.rows, 1);
    const int block_rows = round_up(ceil_div(rows, most_blocks), default_threads);
    const Launch shape{ceil_div(rows, block_rows)};
    launch(kernel, chained(shape), stream, matrix_, pass, g_.data(), block_rows);
    return {g(), static_cast<int>(shape.blocks)};
  }

 private:
  [[nodiscard]] Partials<T> g() const {
    return {.data = g_.data(), .length = static_cast<int>(matrix_.cols), .clear = !deterministic_};
  }

  bool deterministic_;
  DiagonalStorage<T> storage_;
  const Diagonals<T>& matrix_ = storage_.matrix;
  std::optional<StarShape> star_;
  Buffer<T> g_;
  Buffer<T> t_;
};

}  // namespace

template <class T>
std::unique_ptr<Layout<T>> make_diagonals(const Blueprint<T>& blueprint) {
  DiagonalStorage<T> storage = build_diagonals(blueprint);
  const auto make = [&]<class Stored>(Stored) -> std::unique_ptr<Layout<T>> {
    return std::make_unique<DiagonalLayout<T, Stored>>(std::move(storage), blueprint);
  };
  return storage.values.size() == 0 ? make(Nothing{})
                                    : with_stored_type<T>(storage.matrix.codebook.packing, make);
}

#define WARPSOLVE_INSTANTIATE(T) template std::unique_ptr<Layout<T>> make_diagonals(const Blueprint<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
