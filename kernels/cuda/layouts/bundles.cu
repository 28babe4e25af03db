// Bundles (see plan/bundle_shape.hpp), for short rows. Neighbouring rows sit in neighbouring lanes, so a
// mesh's gathers coalesce. They form one product of two passes, or add to g with atomics in the same pass.
// Latency sets the pace, so headers and columns are read a round ahead: a round of a few steps then waits for
// memory once. Bytes an entry: the value, and 2 or 4.
#include <cstddef>

#include "kernels/cuda/codebook.cuh"
#include "kernels/cuda/entries.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/layouts/bundles.hpp"
#include "kernels/cuda/layouts/one_pass.hpp"
#include "kernels/cuda/layouts/two_pass.hpp"

namespace warpsolve::detail::cuda {
namespace {

/// To a multiprocessor: as many as the registers allow without spilling.
template <class T>
constexpr int bundle_blocks = sizeof(T) == 16 ? 3 : (sizeof(T) == 8 ? 5 : 6);

/// A Bundle in one register of a warp. Every member is called by the whole warp.
class Header {
 public:
  __device__ explicit Header(const Bundle* bundle)
      : word_(__ldcs(reinterpret_cast<const int*>(bundle) + lane_index() % (sizeof(Bundle) / sizeof(int)))) {}

  [[nodiscard]] __device__ int row() const { return field(offsetof(Bundle, row)); }
  [[nodiscard]] __device__ int piece() const { return field(offsetof(Bundle, piece)); }
  [[nodiscard]] __device__ int steps() const { return field(offsetof(Bundle, steps)); }
  [[nodiscard]] __device__ bool finishes() const {
    return has_any(field(offsetof(Bundle, finishers)), 1U << lane_index());
  }
  [[nodiscard]] __device__ bool is_wide() const { return field(0) < 0; }
  [[nodiscard]] __device__ std::int64_t first_step() const { return field(offsetof(Bundle, first_step)); }
  [[nodiscard]] __device__ std::int64_t first_word() const { return field(offsetof(Bundle, first_word)); }

  [[nodiscard]] __device__ int column_of(unsigned code) const {
    return shuffle(word_, static_cast<int>(code >> window_bits)) +
           static_cast<int>(code % (1U << window_bits));
  }

 private:
  [[nodiscard]] __device__ int field(std::size_t offset) const {
    return shuffle(word_, static_cast<int>(offset / sizeof(int)));
  }

  int word_;
};

/// One lane's way through a bundle, by the whole warp. A round's columns are two words: two columns, or four
/// codes. They may be read past the bundle's end.
template <class T, class Stored>
class Reader {
  static_assert(2 * warp_size * sizeof(std::uint32_t) <= overread_bytes);

 public:
  /// `table` is the codebook's, or a copy.
  __device__ Reader(const BundleArrays<T>& arrays, const T* table, Header header)
      : header_(header),
        table_(table),
        words_(arrays.words + lane_index() + header.first_word() * warp_size),
        values_(static_cast<const Stored*>(arrays.values) + lane_index() + header.first_step() * warp_size) {
    load_words();
  }

  /// For each entry of a round, fetch(column) is called, and then use(value, what that gave).
  template <class Fetch, class Use>
  __device__ void take_all(Fetch fetch, Use use) {
    int left = header_.steps();
    if (header_.is_wide()) {
#pragma unroll 1
      for (; left > 2; left -= 2) take<2, true, false>(fetch, use);
      if (left == 2) take<2, true, true>(fetch, use);
      if (left == 1) take<1, true, true>(fetch, use);
      return;
    }
#pragma unroll 1
    for (; left > 4; left -= 4) take<4, false, false>(fetch, use);
    if (left > 2) return left == 4 ? take<4, false, true>(fetch, use) : take<3, false, true>(fetch, use);
    if (left > 0) return left == 2 ? take<2, false, true>(fetch, use) : take<1, false, true>(fetch, use);
  }

 private:
  __device__ void load_words() {
    first_ = __ldcs(words_);
    second_ = __ldcs(words_ + warp_size);
    words_ += 2 * warp_size;
  }

  template <int Count, bool Wide, bool Last, class Fetch, class Use>
  __device__ void take(Fetch fetch, Use use) {
    Stored stored[Count];
    decltype(fetch(0)) fetched[Count];
#pragma unroll
    for (int k = 0; k < Count; ++k) stored[k] = load_streaming(values_ + k * warp_size);
#pragma unroll
    for (int k = 0; k < Count; ++k) {
      const std::uint32_t word = k < (Wide ? 1 : 2) ? first_ : second_;
      fetched[k] =
          fetch(Wide ? static_cast<int>(word) : header_.column_of(k % 2 == 0 ? word & 0xffffU : word >> 16U));
    }
    values_ += Count * warp_size;
    if constexpr (!Last) load_words();
    __syncwarp();  // Or the compiler would wait for some loads before it starts the others.
#pragma unroll
    for (int k = 0; k < Count; ++k) use(decode_from(stored[k], table_), fetched[k]);
  }

  Header header_;
  const T* table_;
  const std::uint32_t* words_;
  const Stored* values_;
  std::uint32_t first_ = 0;
  std::uint32_t second_ = 0;
};

/// By the whole warp. The last of a row's pieces to arrive gets true, and their total in a fixed order.
template <class T>
__device__ bool join_pieces(const BundleArrays<T>& arrays, int piece, T& sum) {
  const PieceRange all = arrays.siblings[piece];
  bool last = false;
  if (lane_index() == 0) {
    arrays.piece_sums[piece] = sum;
    __threadfence();
    last = atomicInc(arrays.arrivals + all.first, all.count - 1) + 1 == static_cast<unsigned>(all.count);
    if (last) __threadfence();
  }
  __syncwarp();
  if (!any_lane(last)) return false;
  sum = {};
#pragma unroll 4
  for (int k = lane_index(); k < all.count; k += warp_size)
    sum += load_as_vector(arrays.piece_sums + all.first + k, [](const auto* from) { return __ldcg(from); });
  sum = lanes_sum(sum);
  return true;
}

/// Returns this lane's share of |t|^2. It calls `meanwhile` once its first loads are on their way.
template <class Stored, bool Scatters, class T, class Meanwhile>
__device__ double run_bundle(const BundleArrays<T>& arrays, const T* table, Header header,
                             const RowOperation<T>& operation, const SweepScalars<T>& scalars,
                             const BundleOutputs<T>& outputs, Meanwhile meanwhile) {
  Reader<T, Stored> reader(arrays, table, header);
  const int piece = header.piece();
  const bool finishes = header.finishes();
  const int row = header.row() + (finishes ? lane_index() : 0);
  const T y = operation.y != nullptr ? load_streaming(operation.y + row) : T{};
  meanwhile();
  T sum{};
  if (!Scatters || operation.x != nullptr) {
    reader.take_all([&](int column) { return load_constant(operation.x + column); },
                    [&](T value, T x) { sum = multiply_add(value, x, sum); });
  }
  if (piece != Bundle::of_rows) {
    sum = lanes_sum(sum);
    if (!Scatters && piece >= 0 && !join_pieces(arrays, piece, sum)) return 0;
  }
  const RealOf<T> weight = operation.w_at(row);
  const T t = combine(scalars, sum, y);
  __syncwarp();  // Every lane has read y, over which t may go.
  const double square = finishes ? operation.keep(row, t, weight) : 0;
  if constexpr (Scatters) {
    // The entries are still in the cache.
    Reader<T, Stored>(arrays, table, header)
        .take_all([](int column) { return column; },
                  [&, factor = weight * t](T value, int column) {
                    if (!is_zero(value)) atomic_add(outputs.g + column, times(conjugate(value), factor));
                  });
  } else if (finishes && outputs.weighted != nullptr) {
    outputs.weighted[row] = weight * t;
  }
  return square;
}

template <class T, class Stored, bool Scatters>
__global__ void __launch_bounds__(default_threads, bundle_blocks<T>)
    bundles_kernel(BundleArrays<T> arrays, RowOperation<T> operation, BundleOutputs<T> outputs) {
  static_assert(most_codes <= default_threads);
  constexpr bool is_coded = std::is_same_v<Stored, ValueCode>;
  __shared__ T table[is_coded ? most_codes : 1];
  await_previous_kernel();
  const auto warps = static_cast<int>(grid_threads() / warp_size);
  const auto header_at = [&](int k) { return Header(arrays.bundles + min(k, arrays.count - 1)); };
  auto k = static_cast<int>(grid_thread() / warp_size);
  Header next = header_at(k);
  const SweepScalars<T> scalars = operation.read_scalars();
  if constexpr (is_coded) {
    if (thread_index() < arrays.codebook.size) table[thread_index()] = arrays.codebook.table[thread_index()];
    __syncthreads();
  }
  if (scalars.done) return;
  double square = 0;
#pragma unroll 1
  for (; k < arrays.count; k += warps) {
    square += run_bundle<Stored, Scatters>(arrays, table, next, operation, scalars, outputs,
                                           [&] { next = header_at(k + warps); });
  }
  if (outputs.squares != nullptr) store_block_square(outputs.squares, square);
}

template <class T, class Stored>
Entries<T> entries_of(const BundleArrays<T>& arrays) {
  const auto visit = [arrays] __device__(std::int64_t item, const EntrySink<T>& sink) {
    const Header header(arrays.bundles + item / warp_size);
    const int row = header.row() + (header.piece() == Bundle::of_rows ? lane_index() : 0);
    Reader<T, Stored>(arrays, arrays.codebook.table, header)
        .take_all([](int column) { return column; },
                  [&](T value, int column) { sink.add(row, column, value); });
  };
  return walk_entries<T>(arrays.rows, arrays.cols, std::int64_t{arrays.count} * warp_size, visit);
}

template <class T>
class BundleProduct final : public Product<T> {
 public:
  BundleProduct(Bundles<T> matrix, const ProductBlueprint<T>& blueprint)
      : matrix_(std::move(matrix)), y_(blueprint.scratch) {
    if (blueprint.serves_adjoint) y_.reserve(matrix_.arrays.rows, blueprint.memory);
  }

  LazyProduct<T> times(const T* x, const bool* done, cudaStream_t stream) override {
    matrix_.run(RowOperation<T>::plain(done, x, nullptr, y_.data()), {}, stream);
    return Partials<T>{.data = y_.data(), .length = matrix_.arrays.rows};
  }
  int form_rows(const RowOperation<T>& operation, T* weighted, double* squares,
                cudaStream_t stream) override {
    return matrix_.run(operation, {squares, weighted}, stream);
  }
  [[nodiscard]] Entries<T> entries() const override { return matrix_.entries(); }

 private:
  Bundles<T> matrix_;
  SharedScratch<T> y_;
};

template <class T>
class BundleScatter final : public OnePass<T> {
 public:
  BundleScatter(Bundles<T> matrix, Allocator& memory)
      : matrix_(std::move(matrix)), g_(memory.zeroed<T>(matrix_.arrays.cols)) {}

  [[nodiscard]] Entries<T> entries() const override { return matrix_.entries(); }

 protected:
  Gradient<T> run(const Pass<T>& pass, cudaStream_t stream) override {
    const int squares = matrix_.run(
        pass.operation, {.squares = pass.squares, .g = pass.wants_g ? g_.data() : nullptr}, stream);
    return {Partials<T>{.data = g_.data(), .length = matrix_.arrays.cols, .clear = true}, squares};
  }

 private:
  Bundles<T> matrix_;
  Buffer<T> g_;
};

}  // namespace

template <class T>
int Bundles<T>::run(const RowOperation<T>& operation, const BundleOutputs<T>& outputs,
                    cudaStream_t stream) const {
  const auto kernel = with_stored_type<T>(arrays.codebook.packing, [&]<class Stored>(Stored) {
    return outputs.g != nullptr ? bundles_kernel<T, Stored, true> : bundles_kernel<T, Stored, false>;
  });
  Launch shape = striding(kernel, std::int64_t{arrays.count} * warp_size);
  shape.blocks = std::min<std::int64_t>(shape.blocks, most_blocks / 2);
  launch(kernel, chained(shape), stream, arrays, operation, outputs);
  return static_cast<int>(shape.blocks);
}

template <class T>
Entries<T> Bundles<T>::entries() const {
  return with_stored_type<T>(arrays.codebook.packing,
                             [&]<class Stored>(Stored) { return entries_of<T, Stored>(arrays); });
}

template <class T>
std::unique_ptr<Product<T>> make_bundle_product(const ProductBlueprint<T>& blueprint) {
  auto matrix =
      build_bundles(*blueprint.csr, blueprint.inspection, bundle_shape(blueprint.csr->nnz, blueprint.device),
                    blueprint.forced ? infinity : most_bytes_of_a_product, blueprint.memory);
  return matrix ? std::make_unique<BundleProduct<T>>(std::move(*matrix), blueprint) : nullptr;
}

template <class T>
std::unique_ptr<Layout<T>> make_bundles_scatter(const Blueprint<T>& blueprint) {
  auto matrix = build_bundles(*blueprint.csr, blueprint.inspection, {},
                              blueprint.forced ? infinity : most_bytes_of_one_pass, blueprint.memory);
  return matrix ? std::make_unique<BundleScatter<T>>(std::move(*matrix), blueprint.memory) : nullptr;
}

#define WARPSOLVE_INSTANTIATE(T)                                                        \
  template struct Bundles<T>;                                                           \
  template std::unique_ptr<Product<T>> make_bundle_product(const ProductBlueprint<T>&); \
  template std::unique_ptr<Layout<T>> make_bundles_scatter(const Blueprint<T>&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
