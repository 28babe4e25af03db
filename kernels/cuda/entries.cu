#include <bit>

#include "kernels/cuda/entries.cuh"

namespace warpsolve::detail::cuda {
namespace {

/// A warp to a row. Chunks of 1,024 entries are summed beforehand, so that a huge row holds nobody up.
constexpr RowShape summing_shape{.log_lanes = 5, .log_chunk = 10};

template <class Term>
__device__ double warp_total(int begin, int end, Term term) {
  double sum = 0;
  for (std::int64_t k = std::int64_t{begin} + lane_index(); k < end; k += warp_size) sum += term(k);
  return lanes_sum(sum);
}

template <class Term>
__global__ void chunks_kernel(int chunks, int log_chunk, Term term, double* sums) {
  for (auto chunk = static_cast<int>(grid_thread() / warp_size); chunk < chunks;
       chunk += static_cast<int>(grid_threads() / warp_size)) {
    const double sum = warp_total(chunk << log_chunk, (chunk + 1) << log_chunk, term);
    if (lane_index() == 0) sums[chunk] = sum;
  }
}

template <class Term>
__global__ void rows_kernel(const int* offsets, int rows, RowShape shape, Term term, const double* chunk_sums,
                            double* sums) {
  for (std::int64_t row = grid_thread() / warp_size; row < rows; row += grid_threads() / warp_size) {
    int begin = offsets[row];
    const int end = offsets[row + 1];
    double sum = 0;
    if (const auto [first, last] = shape.chunks_of(begin, end); last > first) {
      sum = warp_total(begin, first << shape.log_chunk, term) +
            warp_total(first, last, [=](std::int64_t chunk) { return chunk_sums[chunk]; });
      begin = last << shape.log_chunk;
    }
    sum += warp_total(begin, end, term);
    if (lane_index() == 0) sums[row] += sum;
  }
}

template <class T, class Term>
void add_rows(const CsrPointers<T>& csr, Term term, double* sums, Allocator& memory) {
  const int chunks = csr.nnz >> summing_shape.log_chunk;
  const auto chunk_sums = memory.uninitialised<double>(chunks);
  launch(chunks_kernel<Term>, striding(chunks_kernel<Term>, std::int64_t{chunks} * warp_size),
         memory.stream(), chunks, summing_shape.log_chunk, term, chunk_sums.data());
  launch(rows_kernel<Term>, striding(rows_kernel<Term>, std::int64_t{csr.rows} * warp_size), memory.stream(),
         csr.offsets, csr.rows, summing_shape, term, chunk_sums.data(), sums);
}

template <class T>
void walk(const Entries<T>& block, const EntrySink<T>& sink, cudaStream_t stream) {
  if (!block.csr) return block.walk(sink, stream);
  const CsrPointers<T> csr = block.csr->pointers();
  const auto visit = [csr] __device__(std::int64_t k, const EntrySink<T>& to) {
    to.add(search(0, csr.rows, [&](int row) { return csr.offsets[row + 1] > k; }), csr.columns[k],
           csr.values[k]);
  };
  walk_entries<T>(csr.rows, csr.cols, csr.nnz, visit).walk(sink, stream);
}

template <class T>
void walk_block(const Entries<T>& block, EntrySink<T> sink, cudaStream_t stream) {
  sink.first_row = block.first_row;
  walk(block, sink, stream);
}

/// `length` bounds the terms of a line.
FixedPointSums fixed_point_sums(double* largest, const Buffer<FixedPointSums::Word>& sums,
                                std::int64_t length, Allocator& memory) {
  memory.clear(largest, sums.size() * sizeof(double));
  return {largest, sums.data(), 63 - static_cast<int>(std::bit_width(static_cast<std::uint64_t>(length)))};
}

void write_totals(FixedPointSums lines, std::int64_t count, cudaStream_t stream) {
  for_each(count, stream, [lines] __device__(std::int64_t line) { lines.largest[line] = lines.total(line); });
}

// Sorting a row by counting takes the square of its length, and up to here less time than a radix sort.
constexpr int longest_counted_row = 128;

// One thread sorts a row this short as quickly, and in place.
constexpr int longest_inserted_row = 16;

int largest_of(const Buffer<int>& counts, Allocator& memory) {
  const auto found = memory.zeroed<int>(1);
  for_each(counts.size(), memory.stream(),
           [of = counts.data(), largest = found.data()] __device__(std::int64_t k) {
             if (of[k] > *static_cast<volatile int*>(largest)) atomicMax(largest, of[k]);
           });
  return memory.read(found.data());
}

template <class T>
void sort_by_insertion(const Buffer<int>& offsets, int* columns, T* values, cudaStream_t stream) {
  for_each(offsets.size() - 1, stream, [=, starts = offsets.data()] __device__(std::int64_t row) {
    for (int begin = starts[row], end = starts[row + 1], k = begin + 1; k < end; ++k) {
      const int column = columns[k];
      if (columns[k - 1] < column) continue;
      const T value = values[k];
      int place = k;
      for (; place > begin && columns[place - 1] > column; --place) {
        columns[place] = columns[place - 1];
        values[place] = values[place - 1];
      }
      columns[place] = column;
      values[place] = value;
    }
  });
}

/// The entries are already grouped by row.
template <class T>
SharedCsr<T> sort_short_rows(int cols, Buffer<int> offsets, const Triplets<T>& listed, Allocator& memory) {
  auto columns = memory.uninitialised<int>(listed.columns.size());
  auto values = memory.uninitialised<T>(columns.size());
  for_each(columns.size(), memory.stream(),
           [starts = offsets.data(), row_of = listed.rows.data(), column_of = listed.columns.data(),
            value_of = listed.values.data(), to_column = columns.data(),
            to_value = values.data()] __device__(std::int64_t k) {
             const int column = column_of[k];
             int place = starts[row_of[k]];
             for (int l = place, end = starts[row_of[k] + 1]; l < end; ++l)
               place += column_of[l] < column ? 1 : 0;
             to_column[place] = column;
             to_value[place] = value_of[k];
           });
  const auto rows = static_cast<int>(offsets.size() - 1);
  return owning_csr(rows, cols, std::move(offsets), std::move(columns), std::move(values));
}

}  // namespace

template <class T>
void add_row_magnitudes(const CsrPointers<T>& csr, double scale, double* sums, Allocator& memory) {
  const auto term = [values = csr.values, scale] __device__(std::int64_t k) {
    return hypot(scale * real_part(values[k]), scale * imaginary_part(values[k]));
  };
  add_rows(csr, term, sums, memory);
}

template <class T>
Entries<T> joined(int rows, int cols, std::vector<std::pair<Entries<T>, Renumbering>> parts) {
  const auto walk_all = [parts = std::move(parts)](const EntrySink<T>& whole, cudaStream_t stream) {
    for (const auto& [entries, renumbering] : parts) {
      EntrySink<T> sink = whole;
      sink.renumbering = renumbering;
      sink.renumbering.shift += whole.renumbering.shift;
      walk(entries, sink, stream);
    }
  };
  return {.walk = walk_all, .rows = rows, .cols = cols};
}

template <class T>
SharedCsr<T> as_csr(const Entries<T>& entries, Allocator& memory) {
  using Task = EntrySink<T>::Task;
  if (entries.csr) return entries.csr;
  auto offsets = memory.zeroed<int>(entries.rows + 1);
  entries.walk({Task::count, offsets.data()}, memory.stream());
  const int longest_row = largest_of(offsets, memory);
  const int nnz = exclusive_sum(offsets, memory);
  Triplets<T> listed{{}, memory.uninitialised<int>(nnz), memory.uninitialised<T>(nnz)};
  const auto next = memory.copy_of(offsets.data(), offsets.size());
  entries.walk({Task::list, next.data(), listed.columns.data(), listed.values.data()}, memory.stream());
  if (longest_row <= longest_inserted_row) {
    sort_by_insertion(offsets, listed.columns.data(), listed.values.data(), memory.stream());
    return owning_csr(entries.rows, entries.cols, std::move(offsets), std::move(listed.columns),
                      std::move(listed.values));
  }
  listed.rows = memory.uninitialised<int>(nnz);
  find_row_of_each_entry(offsets.data(), entries.rows, nnz, listed.rows.data(), memory.stream());
  if (longest_row > longest_counted_row)
    return sort_triplets(entries.rows, entries.cols, std::move(listed), memory);
  return sort_short_rows(entries.cols, std::move(offsets), listed, memory);
}

template <class T>
void sum_line_squares(std::span<const Entries<T>> blocks, const OperatorFacts& facts,
                      const LineSquares& wanted, Allocator& memory) {
  using Task = EntrySink<T>::Task;
  const auto row_sums = memory.zeroed<FixedPointSums::Word>(facts.rows);
  const auto column_sums = memory.zeroed<FixedPointSums::Word>(facts.cols);
  EntrySink<T> sink{.task = Task::largest_squares,
                    .squares = wanted,
                    .of_rows = fixed_point_sums(wanted.of_rows, row_sums, facts.cols, memory),
                    .of_columns = fixed_point_sums(wanted.of_columns, column_sums, facts.rows, memory)};
  for (const Entries<T>& block : blocks) walk_block(block, sink, memory.stream());
  sink.task = Task::sum_squares;
  for (const Entries<T>& block : blocks) walk_block(block, sink, memory.stream());
  write_totals(sink.of_rows, facts.rows, memory.stream());
  write_totals(sink.of_columns, facts.cols, memory.stream());
}

template <class T>
void copy_diagonal(std::span<const Entries<T>> blocks, const OperatorFacts& facts, T* diagonal,
                   Allocator& memory) {
  memory.clear(diagonal, facts.rows * sizeof(T));
  for (const Entries<T>& block : blocks)
    walk_block(block, {.task = EntrySink<T>::Task::diagonal, .values = diagonal}, memory.stream());
}

#define WARPSOLVE_INSTANTIATE(T)                                                                        \
  template Entries<T> joined(int, int, std::vector<std::pair<Entries<T>, Renumbering>>);                \
  template SharedCsr<T> as_csr(const Entries<T>&, Allocator&);                                          \
  template void sum_line_squares(std::span<const Entries<T>>, const OperatorFacts&, const LineSquares&, \
                                 Allocator&);                                                           \
  template void copy_diagonal(std::span<const Entries<T>>, const OperatorFacts&, T*, Allocator&);       \
  template void add_row_magnitudes(const CsrPointers<T>&, double, double*, Allocator&);
WARPSOLVE_FOR_EACH_NATIVE(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::cuda
