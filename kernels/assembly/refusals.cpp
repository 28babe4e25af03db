#include "kernels/assembly/refusals.hpp"

#include "kernels/core/errors.hpp"

namespace warpsolve::detail::assembly {

void require_room(std::int64_t count, std::string_view things, double bytes, std::size_t capacity,
                  Memory where) {
  if (bytes <= static_cast<double>(capacity)) return;
  throw Error(ErrorKind::memory, fmt::format("{} {} need at least {:.1f} GB, and the {} has {:.1f} GB", count,
                                             things, 1e-9 * bytes, where == Memory::host ? "host" : "GPU",
                                             1e-9 * static_cast<double>(capacity)));
}

void refuse_index(std::string_view owner, std::string_view array, std::int64_t place, std::int64_t index,
                  std::int64_t extent, int base) {
  refuse("{}{}[{}] is {}: outside a dimension of {} counted from {}", owner, array, place, index, extent,
         base);
}

void refuse_offset(std::string_view owner, std::int64_t place, std::int64_t offset, std::int64_t entries,
                   int base) {
  refuse("{}offsets[{}] is {}; the offsets must run from {} to {} and never fall", owner, place, offset, base,
         entries + base);
}

void refuse_value(std::string_view owner, std::string_view array, std::int64_t place) {
  refuse("{}{}[{}] is not finite", owner, array, place);
}

void refuse_dense_value(std::int64_t place, std::int64_t cols) {
  refuse("dense[{}], at row {}, column {}, is not finite", place, place / cols, place % cols);
}

void refuse_scaled_value(std::string_view owner, std::int64_t place, double scale, ScalarType scalar) {
  refuse("{}values[{}] times {} overflows {}", owner, place, scale, to_string(scalar));
}

void refuse_unsorted(std::int64_t place) {
  refuse(
      "columns[{}] does not exceed the one before it in its row; from_triplets() sorts entries and sums "
      "repeats",
      place);
}

}  // namespace warpsolve::detail::assembly
