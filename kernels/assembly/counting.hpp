// Sort, then find the runs of equal keys.
#pragma once

#include "kernels/assembly/operations.hpp"
#include "kernels/assembly/refusals.hpp"

namespace warpsolve::detail::assembly {

/// Where each run starts, and then the number of keys.
template <class Machine>
ArrayOn<Machine, std::int64_t> run_starts(Machine& machine, const std::uint64_t* sorted, std::int64_t count) {
  return machine.select(
      count, [=] WARPSOLVE_IN_CONTEXT(std::int64_t k) { return k == 0 || sorted[k] != sorted[k - 1]; });
}

/// Unsigned keys that order as T does.
template <class T>
struct OrderedKey {
  using Bits = std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint64_t>;
  static constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);

  static WARPSOLVE_HD std::uint64_t of(T value) {
    const auto bits = __builtin_bit_cast(Bits, value);
    if constexpr (std::is_floating_point_v<T>) {
      if (std::isnan(value)) return ~Bits{0};
      return value < 0 ? ~bits : bits | sign;
    } else {
      return std::is_signed_v<T> ? bits ^ sign : bits;
    }
  }

  static WARPSOLVE_HD T value(std::uint64_t key) {
    auto bits = static_cast<Bits>(key);
    if constexpr (std::is_signed_v<T>) {
      bits = std::is_floating_point_v<T> && (bits & sign) == 0 ? ~bits : bits ^ sign;
    }
    return __builtin_bit_cast(T, bits);
  }
};

template <class Machine, class T>
ValueCounts<Machine::memory, T> count_values(Machine& machine, Operand<const T> values) {
  const auto count = static_cast<std::int64_t>(values.size);
  require_room(machine, count, "values to count", 16.0 * static_cast<double>(count));
  auto keys = machine.template array<std::uint64_t>(count);
  machine.for_each(count, [from = values.data, to = keys.data()] WARPSOLVE_IN_CONTEXT(std::int64_t k) {
    to[k] = OrderedKey<T>::of(from[k]);
  });
  machine.sort(keys, 8 * sizeof(T));
  const auto starts = run_starts(machine, keys.data(), count);
  const std::int64_t runs = std::ssize(starts) - 1;
  require_room(machine, runs, "distinct values",
               8.0 * static_cast<double>(count) + (16.0 + sizeof(T)) * static_cast<double>(runs));
  auto distinct = machine.template array<T>(runs);
  auto counts = machine.template array<std::int64_t>(runs);
  machine.for_each(runs, [sorted = keys.data(), start = starts.data(), value = distinct.data(),
                          length = counts.data()] WARPSOLVE_IN_CONTEXT(std::int64_t run) {
    value[run] = OrderedKey<T>::value(sorted[start[run]]);
    length[run] = start[run + 1] - start[run];
  });
  return {machine.result(std::move(distinct)), machine.result(std::move(counts))};
}

}  // namespace warpsolve::detail::assembly
