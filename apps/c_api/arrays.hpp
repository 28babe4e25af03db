// The checks on arrays that the compiler makes for a caller in C++.
#pragma once

#include <warpsolve/warpsolve.h>

#include <cstdint>
#include <vector>
#include <warpsolve/csr.hpp>
#include <warpsolve/problem.hpp>
#include <warpsolve/scalar.hpp>
#include <warpsolve/span.hpp>

namespace warpsolve::c_api {

ScalarType scalar_of(std::int32_t type, const char* name);
ScalarType real_scalar_of(std::int32_t type, const char* name);
Memory memory_of(std::int32_t memory, const char* name);

/// The reverse of those.
std::int32_t code_of(ScalarType scalar);
std::int32_t code_of(Memory memory);

/// `Data` is void or const void, or the scalar's own type.
detail::Operand<void> untyped_operand(const warpsolve_array& array, ScalarType scalar, const char* name);
template <class Data>
detail::Operand<Data> operand(const warpsolve_array& array, ScalarType scalar, const char* name) {
  const auto [data, size, memory] = untyped_operand(array, scalar, name);
  return {static_cast<Data*>(data), size, memory};
}

std::span<double> host_doubles(const warpsolve_array& array, const char* name);
std::vector<std::int64_t> host_integers(const warpsolve_array& array, const char* name);
detail::CsrArrays csr_arrays(const warpsolve_csr& matrix, ScalarType scalar);

}  // namespace warpsolve::c_api
