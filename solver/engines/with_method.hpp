// From a method known at run time to code compiled for it.
#pragma once

#include <type_traits>

#include "solver/methods/table.hpp"

namespace warpsolve::detail {

/// Returns use(std::integral_constant<Method, method>), for a method of the table.
template <std::size_t Row = 0>
auto with_method(Method method, auto use) {
  if constexpr (Row + 1 < method_table.size()) {
    if (method != method_table[Row].method) return with_method<Row + 1>(method, use);
  }
  return use(std::integral_constant<Method, method_table[Row].method>{});
}

}  // namespace warpsolve::detail
