// Gustavson's algorithm, with a dense accumulator for each task. A task keeps its rows in pieces until all
// their lengths are known, which spares a pass to count them.
#include "kernels/cpu/sparse_product.hpp"

#include <algorithm>
#include <atomic>
#include <numeric>
#include <utility>
#include <vector>

#include "kernels/cpu/buffer.hpp"

namespace warpsolve::detail::cpu {
namespace {

constexpr int rows_per_piece = 512;

template <class T>
struct Piece {
  std::vector<int> columns;
  std::vector<T> values;
};

template <class T>
class Accumulator {
 public:
  explicit Accumulator(int cols) : sums_(cols, T{}), last_row_(cols, -1), columns_(cols + 1) {}

  /// Returns its length.
  int append_row(const CsrPointers<T> a, const CsrPointers<T> b, int row, Piece<T>& piece) {
    T* const sums = sums_.data();
    int* const last_row = last_row_.data();
    int* const columns = columns_.data();
    int length = 0;
    for (int k = a.offsets[row]; k < a.offsets[row + 1]; ++k) {
      const T factor = a.values[k];
      if (real_part(factor) == 0 && imaginary_part(factor) == 0) continue;
      for (int l = b.offsets[a.columns[k]], end = b.offsets[a.columns[k] + 1]; l < end; ++l) {
        const int column = b.columns[l];
        // Whether a column is new is too irregular to branch on.
        columns[length] = column;
        length += last_row[column] != row ? 1 : 0;
        last_row[column] = row;
        sums[column] = multiply_add(factor, b.values[l], sums[column]);
      }
    }
    const std::size_t start = piece.columns.size();
    piece.columns.resize(start + length);
    piece.values.resize(start + length);
    sort_into(columns, length, piece.columns.data() + start);
    for (std::size_t k = start; k < start + length; ++k)
      piece.values[k] = std::exchange(sums[piece.columns[k]], T{});
    return length;
  }

 private:
  /// A short row is sorted by counting, which is vectorised and has no branch to mispredict.
  static void sort_into(const int* from, int length, int* to) {
    constexpr int longest_counted = 96;
    if (length > longest_counted) {
      std::sort(to, std::copy_n(from, length, to));
      return;
    }
    for (int k = 0; k < length; ++k) {
      int rank = 0;
      for (int l = 0; l < length; ++l) rank += from[l] < from[k] ? 1 : 0;
      to[rank] = from[k];
    }
  }

  Array<T> sums_;
  Array<int> last_row_;
  Array<int> columns_;
};

}  // namespace

template <class T>
SharedCsr<T> product_of(Context& context, const CsrPointers<T>& a, const CsrPointers<T>& b,
                        std::int64_t most_entries) {
  Allocator& memory = context.allocator();
  auto offsets = memory.zeroed<int>(a.rows + 1);
  std::vector<Piece<T>> pieces(ceil_div(a.rows, rows_per_piece));
  const auto piece_count = static_cast<int>(pieces.size());
  // The accumulators together take about as much memory as the factors, at most.
  const std::int64_t room = (std::int64_t{a.nnz} + b.nnz) / (b.cols + 1);
  const auto tasks = static_cast<int>(
      std::clamp<std::int64_t>(std::min<std::int64_t>(room, piece_count), 1, context.pool().threads()));
  std::atomic<int> next{0};
  std::atomic<std::int64_t> entries{0};
  context.pool().run(tasks, [&](int /*task*/) {
    Accumulator<T> accumulator(b.cols);
    Piece<T> growing;
    for (int piece = next++; piece < piece_count && entries <= most_entries; piece = next++) {
      growing.columns.clear();
      growing.values.clear();
      const int first = piece * rows_per_piece;
      for (int row = first; row < a.rows && row - first < rows_per_piece; ++row)
        offsets.data()[row + 1] = accumulator.append_row(a, b, row, growing);
      entries += std::ssize(growing.columns);
      pieces[piece] = growing;
    }
  });
  if (entries > most_entries) return nullptr;

  std::partial_sum(offsets.data(), offsets.data() + offsets.size(), offsets.data());
  auto columns = memory.uninitialised<int>(entries);
  auto values = memory.uninitialised<T>(entries);
  context.pool().run(piece_count, [&](int piece) {
    const int start = offsets.data()[std::int64_t{piece} * rows_per_piece];
    const Piece<T> made = std::move(pieces[piece]);
    std::ranges::copy(made.columns, columns.data() + start);
    std::ranges::copy(made.values, values.data() + start);
  });
  return owning_csr(a.rows, b.cols, std::move(offsets), std::move(columns), std::move(values));
}

#define WARPSOLVE_INSTANTIATE(T) \
  template SharedCsr<T> product_of(Context&, const CsrPointers<T>&, const CsrPointers<T>&, std::int64_t);
WARPSOLVE_INSTANTIATE(double)
WARPSOLVE_INSTANTIATE(Complex<double>)

}  // namespace warpsolve::detail::cpu
