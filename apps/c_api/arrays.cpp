#include "apps/c_api/arrays.hpp"

#include <array>
#include <string_view>

#include "apps/c_api/boundary.hpp"

namespace warpsolve::c_api {
namespace {

struct ElementType {
  std::string_view name;
  std::size_t alignment;
};

const ElementType& element_type(std::int32_t type, const char* name) {
  static constexpr std::array<ElementType, 6> types{
      {{"float32", 4}, {"float64", 8}, {"complex64", 4}, {"complex128", 8}, {"int32", 4}, {"int64", 8}}};
  if (type < WARPSOLVE_FLOAT32 || type > WARPSOLVE_INT64) {
    throw Failure(WARPSOLVE_WRONG_TYPE,
                  fmt::format("the type of {} is {}, which is no type's code", name, type));
  }
  return types.at(type - WARPSOLVE_FLOAT32);
}

[[noreturn]] void refuse_type(std::int32_t type, const char* name, std::string_view wanted) {
  throw Failure(WARPSOLVE_WRONG_TYPE,
                fmt::format("the type of {} is {}, but must be {}: nothing is converted "
                            "silently",
                            name, element_type(type, name).name, wanted));
}

detail::Operand<void> located(const warpsolve_array& array, const char* name) {
  const std::size_t alignment = element_type(array.type, name).alignment;
  if (array.size < 0) refuse("the size of {} is {}; it must not be negative", name, array.size);
  if (array.size > 0 && array.data == nullptr) refuse("{} is a null pointer", name);
  if (array.size > 0 && reinterpret_cast<std::uintptr_t>(array.data) % alignment != 0)
    refuse("{} is not aligned to {} bytes", name, alignment);
  return {array.data, static_cast<std::size_t>(array.size), memory_of(array.memory, name)};
}

detail::IndexArray index_array(const warpsolve_array& array, const char* name) {
  if (array.type != WARPSOLVE_INT32 && array.type != WARPSOLVE_INT64)
    refuse_type(array.type, name, "int32 or int64");
  return {array.data, located(array, name).size, element_type(array.type, name).alignment};
}

void require_host(const warpsolve_array& array, const char* name) {
  if (array.memory != WARPSOLVE_HOST) refuse("{} must be in host memory", name);
}

}  // namespace

ScalarType scalar_of(std::int32_t type, const char* name) {
  switch (type) {
    case WARPSOLVE_FLOAT32:
      return ScalarType::float32;
    case WARPSOLVE_FLOAT64:
      return ScalarType::float64;
    case WARPSOLVE_COMPLEX64:
      return ScalarType::complex64;
    case WARPSOLVE_COMPLEX128:
      return ScalarType::complex128;
    default:
      refuse_type(type, name, "float32, float64, complex64 or complex128");
  }
}

ScalarType real_scalar_of(std::int32_t type, const char* name) {
  if (type != WARPSOLVE_FLOAT32 && type != WARPSOLVE_FLOAT64) refuse_type(type, name, "float32 or float64");
  return scalar_of(type, name);
}

Memory memory_of(std::int32_t memory, const char* name) {
  if (memory != WARPSOLVE_HOST && memory != WARPSOLVE_DEVICE)
    refuse("the memory of {} is {}; it must be WARPSOLVE_HOST or WARPSOLVE_DEVICE", name, memory);
  return memory == WARPSOLVE_HOST ? Memory::host : Memory::device;
}

std::int32_t code_of(ScalarType scalar) {
  std::int32_t type = WARPSOLVE_FLOAT32;
  while (scalar_of(type, "a result") != scalar) ++type;
  return type;
}

std::int32_t code_of(Memory memory) { return memory == Memory::host ? WARPSOLVE_HOST : WARPSOLVE_DEVICE; }

detail::Operand<void> untyped_operand(const warpsolve_array& array, ScalarType scalar, const char* name) {
  if (element_type(array.type, name).name != to_string(scalar))
    refuse_type(array.type, name, to_string(scalar));
  return located(array, name);
}

std::span<double> host_doubles(const warpsolve_array& array, const char* name) {
  const auto doubles = operand<double>(array, ScalarType::float64, name);
  require_host(array, name);
  return {doubles.data, doubles.size};
}

std::vector<std::int64_t> host_integers(const warpsolve_array& array, const char* name) {
  const std::size_t count = index_array(array, name).size;
  require_host(array, name);
  const auto copy = [&](const auto* first) { return std::vector<std::int64_t>(first, first + count); };
  return array.type == WARPSOLVE_INT32 ? copy(static_cast<const std::int32_t*>(array.data))
                                       : copy(static_cast<const std::int64_t*>(array.data));
}

detail::CsrArrays csr_arrays(const warpsolve_csr& matrix, ScalarType scalar) {
  const auto values = operand<const void>(matrix.values, scalar, "the array of values");
  if (matrix.offsets.memory != matrix.values.memory || matrix.columns.memory != matrix.values.memory)
    refuse("a matrix's three arrays must be all on the host or all on the device");
  return {.rows = matrix.rows,
          .cols = matrix.cols,
          .offsets = index_array(matrix.offsets, "the array of offsets"),
          .columns = index_array(matrix.columns, "the array of columns"),
          .values = values.data,
          .nnz = values.size,
          .index_base = matrix.index_base,
          .memory = values.memory};
}

}  // namespace warpsolve::c_api
