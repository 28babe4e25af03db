// Deals the triplets to their rows, and leaves the rest to the code that prepares a solver's matrix.
#include "kernels/assembly/triplets.hpp"

#include "kernels/assembly/cpu/host.hpp"
#include "kernels/core/canonical.hpp"

namespace warpsolve::detail::assembly {

template <class T>
CsrMatrix<T> Host::from_triplets(const TripletArrays<T>& triplets) {
  const auto count = static_cast<std::int64_t>(triplets.values.size);
  const int base = triplets.index_base;
  require_room(*this, count, "triplets and their rows", csr_bytes<T>(triplets.rows, count));
  read_triplets(*this, triplets, [](auto...) {});
  CsrMatrix<T> sorted{triplets.rows, triplets.cols, zeros<std::int64_t>(triplets.rows + 1),
                      array<std::int32_t>(count), array<T>(count)};
  // Each row's cursor starts at its beginning, and stops where the next row's offset belongs.
  std::int64_t* cursors = sorted.offsets.data() + 1;
  for (std::int64_t k = 0; k < count; ++k) ++cursors[index_at(triplets.row_indices, k) - base];
  for (std::int64_t row = 0, sum = 0; row < triplets.rows; ++row) sum += std::exchange(cursors[row], sum);
  for (std::int64_t k = 0; k < count; ++k) {
    const std::int64_t to = cursors[index_at(triplets.row_indices, k) - base]++;
    sorted.columns[to] = static_cast<std::int32_t>(index_at(triplets.column_indices, k) - base);
    sorted.values[to] = triplets.values.data[k];
  }
  sort_and_sum(sorted, pool(), base);
  sorted.columns.shrink_to_fit();
  sorted.values.shrink_to_fit();
  return sorted;
}

#define WARPSOLVE_INSTANTIATE(T) template CsrMatrix<T> Host::from_triplets(const TripletArrays<T>&);
WARPSOLVE_FOR_EACH_SCALAR(WARPSOLVE_INSTANTIATE)

}  // namespace warpsolve::detail::assembly
