#include <bit>
#include <climits>

#include "kernels/cuda/device_csr.hpp"
#include "kernels/cuda/launch.cuh"

namespace warpsolve::detail::cuda {
namespace {

/// An index that does not fit becomes -1, which inspection refuses.
__global__ void narrow_kernel(const void* from, std::size_t width, std::int64_t count, std::int64_t origin,
                              int* to) {
  for (std::int64_t k = grid_thread(); k < count; k += grid_threads()) {
    const std::int64_t index =
        width == sizeof(int) ? static_cast<const int*>(from)[k] : static_cast<const std::int64_t*>(from)[k];
    to[k] = index < origin || index - origin > INT_MAX ? -1 : static_cast<int>(index - origin);
  }
}

const int* load_indices(const IndexArray& array, Memory where, std::int64_t first, std::int64_t count,
                        std::int64_t origin, Buffer<int>& storage, Allocator& memory) {
  const char* from = static_cast<const char*>(array.data) + first * array.width;
  const bool ready = array.width == sizeof(int) && origin == 0;
  if (ready && where == Memory::device) return reinterpret_cast<const int*>(from);
  storage = memory.uninitialised<int>(count);
  if (ready) {
    memory.copy(storage.data(), from, storage.bytes());
    return storage.data();
  }
  Buffer<char> staged;
  if (where == Memory::host) {
    staged = memory.copy_of(from, count * static_cast<std::int64_t>(array.width));
    from = staged.data();
  }
  launch(narrow_kernel, striding(narrow_kernel, count), memory.stream(), from, array.width, count, origin,
         storage.data());
  memory.wait();
  return storage.data();
}

/// A warp takes a run of entries, so long rows cost no more than short ones.
__global__ void row_of_each_entry_kernel(const int* offsets, int rows, int nnz, int* row_of) {
  constexpr int run = 8 * warp_size;
  for (std::int64_t begin = grid_thread() / warp_size * run; begin < nnz;
       begin += grid_threads() / warp_size * run) {
    const int end = static_cast<int>(min(begin + run, std::int64_t{nnz}));
    const int first = lower_bound(offsets, 0, rows, begin + 1);
    const int last = lower_bound(offsets, first, rows, end);
    for (int k = static_cast<int>(begin) + lane_index(); k < end; k += warp_size) {
      row_of[k] = lower_bound(offsets, first, last, k + 1) - 1;
    }
  }
}

template <class T>
Buffer<T> widened(const RealOf<T>* given, Memory where, int count, Allocator& memory) {
  const auto staged = where == Memory::host ? memory.copy_of(given, count) : Buffer<RealOf<T>>();
  auto values = memory.uninitialised<T>(count);
  for_each(count, memory.stream(),
           [from = where == Memory::host ? staged.data() : given,
            to = values.data()] __device__(std::int64_t k) { to[k] = make_scalar<T>(from[k], 0); });
  return values;
}

int bits_for(int largest) { return std::bit_width(static_cast<unsigned>(largest) | 1U); }

Buffer<int> offsets_of(const Buffer<int>& sorted_rows, int rows, Allocator& memory) {
  auto offsets = memory.uninitialised<int>(std::int64_t{rows} + 1);
  for_each(
      offsets.size(), memory.stream(),
      [sorted = sorted_rows.data(), nnz = static_cast<int>(sorted_rows.size()),
       to = offsets.data()] __device__(std::int64_t row) { to[row] = lower_bound(sorted, 0, nnz, row); });
  return offsets;
}

/// Takes `from`, so that its memory is free afterwards.
template <class U>
Buffer<U> reordered(Buffer<U> from, const Buffer<int>& order, Allocator& memory) {
  auto result = memory.uninitialised<U>(order.size());
  for_each(order.size(), memory.stream(),
           [source = from.data(), places = order.data(), to = result.data()] __device__(std::int64_t k) {
             to[k] = source[places[k]];
           });
  memory.wait();
  return result;
}

}  // namespace

Buffer<int> sorting_order(Buffer<int>& keys, int largest, Allocator& memory) {
  auto order = memory.uninitialised<int>(keys.size());
  for_each(order.size(), memory.stream(),
           [to = order.data()] __device__(std::int64_t k) { to[k] = static_cast<int>(k); });
  sort_pairs(keys, order, bits_for(largest), memory);
  return order;
}

void find_row_of_each_entry(const int* offsets, int rows, int nnz, int* row_of, cudaStream_t stream) {
  launch(row_of_each_entry_kernel, striding(row_of_each_entry_kernel, nnz), stream, offsets, rows, nnz,
         row_of);
}

template <class T>
SharedCsr<T> load_rows(const CsrArrays& arrays, const RowRange& range, Allocator& memory) {
  auto csr = std::make_shared<Csr<T>>();
  csr->rows = static_cast<int>(range.last_row - range.first_row);
  csr->cols = static_cast<int>(arrays.cols);
  csr->nnz = static_cast<int>(range.last_entry - range.first_entry);
  csr->offsets = load_indices(arrays.offsets, arrays.memory, range.first_row, csr->rows + 1,
                              range.first_entry + arrays.index_base, csr->own_offsets, memory);
  csr->columns = load_indices(arrays.columns, arrays.memory, range.first_entry, csr->nnz, arrays.index_base,
                              csr->own_columns, memory);
  const char* values = static_cast<const char*>(arrays.values) + range.first_entry * sizeof(T);
  if (arrays.real_values) {
    csr->own_values = widened<T>(static_cast<const RealOf<T>*>(arrays.values) + range.first_entry,
                                 arrays.memory, csr->nnz, memory);
    csr->values = csr->own_values.data();
  } else if (arrays.memory == Memory::device && reinterpret_cast<std::uintptr_t>(values) % alignof(T) == 0) {
    csr->values = reinterpret_cast<const T*>(values);
  } else {
    csr->own_values = memory.uninitialised<T>(csr->nnz);
    memory.copy(csr->own_values.data(), values, csr->own_values.bytes());
    csr->values = csr->own_values.data();
  }
  return csr;
}

template <class T>
SharedCsr<T> adjoint_of(const CsrPointers<T>& csr, Allocator& memory) {
  cudaStream_t stream = memory.stream();
  auto keys = memory.copy_of(csr.columns, csr.nnz);
  auto order = sorting_order(keys, csr.cols, memory);
  auto offsets = offsets_of(keys, csr.cols, memory);
  // The keys have served, so their memory takes each entry's row; and the order becomes the new columns.
  int* const row_of = keys.data();
  find_row_of_each_entry(csr.offsets, csr.rows, csr.nnz, row_of, stream);
  auto values = memory.uninitialised<T>(csr.nnz);
  for_each(csr.nnz, stream,
           [row_of, from = csr.values, places = order.data(), to = values.data()] __device__(std::int64_t k) {
             const int source = places[k];
             to[k] = conjugate(from[source]);
             places[k] = row_of[source];
           });
  memory.wait();
  return owning_csr(csr.cols, csr.rows, std::move(offsets), std::move(order), std::move(values));
}

template <class T>
SharedCsr<T> sort_triplets(int rows, int cols, Triplets<T> triplets, Allocator& memory) {
  auto keys = memory.copy_of(triplets.columns.data(), triplets.columns.size());
  auto order = sorting_order(keys, cols, memory);
  keys = reordered(std::move(triplets.rows), order, memory);
  sort_pairs(keys, order, bits_for(rows), memory);
  auto offsets = offsets_of(keys, rows, memory);
  keys = reordered(std::move(triplets.columns), order, memory);
  return owning_csr(rows, cols, std::move(offsets), std::move(keys),
                    reordered(std::move(triplets.values), order, memory));
}

template <class T>
bool is_hermitian(const CsrPointers<T>& csr, Allocator& memory) {
  if (csr.rows != csr.cols) return false;
  const auto differs = memory.zeroed<int>(1);
  for_each(csr.nnz, memory.stream(), [csr, found = differs.data()] __device__(std::int64_t k) {
    if (*static_cast<volatile int*>(found) != 0) return;
    const int mirror = csr.find(csr.columns[k], lower_bound(csr.offsets, 0, csr.rows, k + 1) - 1);
    if (mirror < 0 || !is_zero(conjugate(csr.values[mirror]) - csr.values[k])) atomicOr(found, 1);
  });
  return memory.read(differs.data()) == 0;
}

template <class T>
Zeros find_zeros(const CsrPointers<T>& csr, int count, Allocator& memory) {
  Zeros zeros{memory.uninitialised<int>(count), memory.uninitialised<int>(count)};
  const auto found = memory.zeroed<int>(1);
  for_each(csr.nnz, memory.stream(),
           [csr, next = found.data(), rows = zeros.rows.data(),
            columns = zeros.columns.data()] __device__(std::int64_t k) {
             if (!is_zero(csr.values[k])) return;
             const int place = atomicAdd(next, 1);
             rows[place] = lower_bound(csr.offsets, 0, csr.rows, k + 1) - 1;
             columns[place] = csr.columns[k];
           });
  return zeros;
}

template <class T>
SharedCsr<T> with_zeros(SharedCsr<T> csr, const Zeros& zeros, Allocator& memory) {
  if (zeros.rows.size() == 0) return csr;
  const CsrPointers<T> a = csr->pointers();
  const std::int64_t count = a.nnz + zeros.rows.size();
  Triplets<T> all{memory.uninitialised<int>(count), memory.uninitialised<int>(count),
                  memory.zeroed<T>(count)};
  find_row_of_each_entry(a.offsets, a.rows, a.nnz, all.rows.data(), memory.stream());
  memory.copy(all.rows.data() + a.nnz, zeros.rows.data(), zeros.rows.bytes());
  memory.copy(all.columns.data(), a.columns, a.nnz * sizeof(int));
  memory.copy(all.columns.data() + a.nnz, zeros.columns.data(), zeros.columns.bytes());
  memory.copy(all.values.data(), a.values, a.nnz * sizeof(T));
  csr.reset();
  return sort_triplets(a.rows, a.cols, std::move(all), memory);
}

#define WARPSOLVE_INSTANTIATE(T)                                                  \
  template bool is_hermitian(const CsrPointers<T>&, Allocator&);                  \
  template Zeros find_zeros(const CsrPointers<T>&, int, Allocator&);              \
  template SharedCsr<T> with_zeros(SharedCsr<T>, const Zeros&, Allocator&);       \
  template SharedCsr<T> load_rows(const CsrArrays&, const RowRange&, Allocator&); \
  template SharedCsr<T> sort_triplets(int, int, Triplets<T>, Allocator&);         \
  template SharedCsr<T> adjoint_of(const CsrPointers<T>&, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
