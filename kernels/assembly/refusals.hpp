// The faults that only a pass over the data can find. Their messages are formatted out of nvcc's sight.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <warpsolve/scalar.hpp>
#include <warpsolve/span.hpp>

namespace warpsolve::detail::assembly {

/// Throws a memory Error unless `bytes` fit in `capacity`. Linux grants more memory than it has and then
/// kills the process, so a failed allocation is no guard.
void require_room(std::int64_t count, std::string_view things, double bytes, std::size_t capacity,
                  Memory where);

template <class Machine>
void require_room(const Machine& machine, std::int64_t count, std::string_view things, double bytes) {
  require_room(count, things, bytes, machine.capacity(), Machine::memory);
}

/// `owner` is empty, or names the matrix and ends with a separator.
[[noreturn]] void refuse_index(std::string_view owner, std::string_view array, std::int64_t place,
                               std::int64_t index, std::int64_t extent, int base);
[[noreturn]] void refuse_offset(std::string_view owner, std::int64_t place, std::int64_t offset,
                                std::int64_t entries, int base);
[[noreturn]] void refuse_value(std::string_view owner, std::string_view array, std::int64_t place);
[[noreturn]] void refuse_dense_value(std::int64_t place, std::int64_t cols);
[[noreturn]] void refuse_scaled_value(std::string_view owner, std::int64_t place, double scale,
                                      ScalarType scalar);
[[noreturn]] void refuse_unsorted(std::int64_t place);

}  // namespace warpsolve::detail::assembly
